#include "kube/paths.h"

#include "http/encoding.h"

char *kube_path(const char *group, const char *namespace, const char *resource, const char *name)
{
    Buffer path = {0};
    buffer_add_text(&path, group);
    if (namespace) {
        buffer_add_text(&path, "/namespaces/");
        buffer_add_percent_encoded(&path, namespace);
    }
    buffer_printf(&path, "/%s", resource);
    if (name) {
        buffer_add_text(&path, "/");
        buffer_add_percent_encoded(&path, name);
    }
    return buffer_take(&path);
}

char *kube_with(char *path, const char *key, const char *value)
{
    if (!value)
        return path;
    Buffer longer = {0};
    buffer_printf(&longer, "%s%s", path, strchr(path, '?') ? "" : "?");
    buffer_add_parameter(&longer, key, value);
    free(path);
    return buffer_take(&longer);
}

char *kube_pods_path(const char *node, const char *more_fields, const char *label_selector)
{
    CLEANUP(free)
    char *fields =
        xasprintf("spec.nodeName=%s%s%s", node, more_fields ? "," : "", more_fields ? more_fields : "");
    return kube_with(kube_with(kube_path("/api/v1", NULL, "pods", NULL), "fieldSelector", fields),
                     "labelSelector", label_selector);
}
