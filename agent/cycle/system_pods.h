/* The pods that stay on a node through a reboot: those of DaemonSets, and static ones. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

/* In records, a static pod is this and "NAMESPACE/NAME". A DaemonSet's pod is "NAMESPACE/DAEMONSET". */
#define STATIC_POD_PREFIX "static:"
#define CONTAINER_ID_KEPT 8

typedef struct SystemPod {
    char key[336];
    char name[320]; /* With its namespace. Empty if there is no such pod. */
    char node[256];
    char container[CONTAINER_ID_KEPT + 1]; /* The end of the first one's ID. */
    Usec created, started;                 /* The pod, and that container. */
    bool ready, terminating;
    bool unwanted; /* Its DaemonSet is gone, or has a pod on every node that should have one. */
} SystemPod;

typedef struct SystemPods {
    SystemPod *items;
    size_t count;
} SystemPods;

SystemPod *system_pods_find(const SystemPods *pods, const char *key);
/* Of two with one key, as in a DaemonSet's rollout, the current one is kept. */
void system_pods_add(SystemPods *pods, const SystemPod *pod);
void system_pods_clear(SystemPods *pods);

/* Adds those that are Ready to `expected`, from key to container, for as long as a record has room. */
void system_pods_expect(const SystemPods *pods, StrMap *expected);
