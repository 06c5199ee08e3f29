#include "cycle/system_pods.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/limits.h"

SystemPod *system_pods_find(const SystemPods *pods, const char *key)
{
    FOR_EACH (pod, pods->items, pods->count)
        if (streq(pod->key, key))
            return pod;
    return NULL;
}

void system_pods_add(SystemPods *pods, const SystemPod *pod)
{
    SystemPod *old = system_pods_find(pods, pod->key);
    if (old && (old->terminating != pod->terminating ? old->terminating : pod->created > old->created))
        *old = *pod;
    if (!old && pods->count < SYSTEM_PODS_MAX)
        ARRAY_APPEND(pods->items, pods->count, *pod);
}

void system_pods_clear(SystemPods *pods)
{
    free(pods->items);
    *pods = (SystemPods){0};
}

static size_t stored_size(const char *key)
{
    return strlen(key) + CONTAINER_ID_KEPT + strlen("\"\":\"\",");
}

void system_pods_expect(const SystemPods *pods, StrMap *expected)
{
    size_t size = 0;
    FOR_EACH (pair, expected->pairs, expected->count)
        size += stored_size(pair->key);

    /* Static pods first, since etcd is one. */
    for (int is_static = 1; is_static >= 0; is_static--)
        FOR_EACH (pod, pods->items, pods->count) {
            size_t more = strmap_has(expected, pod->key) ? 0 : stored_size(pod->key);
            if (!pod->ready || pod->terminating || size + more > EXPECTED_PODS_SIZE_MAX ||
                (after_prefix(pod->key, STATIC_POD_PREFIX) != NULL) != is_static)
                continue;
            size += more;
            strmap_set(expected, pod->key, pod->container);
        }
}
