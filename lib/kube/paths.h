/* Paths in the API, with every name and selector escaped. The caller frees them. */
#pragma once

#include "base/memory.h"

/* cluster-autoscaler keeps this ConfigMap, even while no Node shows a sign of it. */
#define AUTOSCALER_STATUS "cluster-autoscaler-status"
#define AUTOSCALER_STATUS_PATH "/api/v1/namespaces/kube-system/configmaps/" AUTOSCALER_STATUS

/* `namespace` and `name` may be NULL, for all of them. `group` is as in "/apis/apps/v1". */
char *kube_path(const char *group, const char *namespace, const char *resource, const char *name);
/* Adds a query parameter to `path`, which it takes, unless `value` is NULL. */
char *kube_with(char *path, const char *key, const char *value);

static inline char *kube_node_path(const char *name)
{
    return kube_path("/api/v1", NULL, "nodes", name);
}

static inline char *kube_daemonset_path(const char *namespace, const char *name)
{
    return kube_path("/apis/apps/v1", namespace, "daemonsets", name);
}

/* The pods on a node. `more_fields` continues the field selector, and both may be NULL. */
char *kube_pods_path(const char *node, const char *more_fields, const char *label_selector);
