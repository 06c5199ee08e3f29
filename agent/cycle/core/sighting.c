#include "cycle/core/sighting.h"

#include "base/array.h"
#include "cycle/core/limits.h"

bool sighting_add_pod(Sighting *sighting, const SeenPod *pod)
{
    if (sighting->pod_count >= SEEN_PODS_MAX)
        return false;
    SeenPod *added = ARRAY_APPEND(sighting->pods, sighting->pod_count, *pod);
    added->name = xstrdup(pod->name);
    added->key = xstrdup(pod->key);
    added->node = xstrdup(pod->node);
    added->owner = DIGEST_OF(pod->key);
    return true;
}

bool sighting_add_object(Sighting *sighting, const SeenObject *object)
{
    if (sighting->object_count >= SEEN_OBJECTS_MAX)
        return false;
    ARRAY_APPEND(sighting->objects, sighting->object_count, *object)->text = xstrdup(object->text);
    return true;
}

const SeenObject *sighting_find_object(const Sighting *sighting, Digest digest)
{
    FOR_EACH (object, sighting->objects, sighting->object_count)
        if (object->digest == digest)
            return object;
    return NULL;
}

bool sighting_has_pod_of(const Sighting *sighting, Digest owner)
{
    FOR_EACH (pod, sighting->pods, sighting->pod_count)
        if (pod->owner == owner && !pod->terminating)
            return true;
    return false;
}

void sighting_clear(Sighting *sighting)
{
    FOR_EACH (pod, sighting->pods, sighting->pod_count) {
        free(pod->name);
        free(pod->key);
        free(pod->node);
    }
    FOR_EACH (object, sighting->objects, sighting->object_count)
        free(object->text);
    free(sighting->pods);
    free(sighting->objects);
    strlist_clear(&sighting->kernels);
    strlist_clear(&sighting->packages);
    pools_clear(&sighting->pools);
    strmap_clear(&sighting->tools);
    *sighting = (Sighting){0};
}

void subjects_clear(Subjects *subjects)
{
    strlist_clear(&subjects->names);
    digests_clear(&subjects->owners);
}

static const SeenPod *find_pod(const Sighting *sighting, Digest uid)
{
    FOR_EACH (pod, sighting->pods, sighting->pod_count)
        if (pod->uid == uid)
            return pod;
    return NULL;
}

Usec steady_after(int crashes, Usec timeout)
{
    return usec_min(usec_doubled(STEADY_AFTER_FIRST, crashes - 1, STEADY_AFTER_MOST), timeout / 2);
}

void sighting_follow(Sighting *sighting, const Sighting *earlier, const Digests *before_boot, Usec now,
                     Usec timeout)
{
    FOR_EACH (pod, sighting->pods, sighting->pod_count) {
        const SeenPod *old = find_pod(earlier, pod->uid);
        pod->was_ready =
            (old && old->was_ready) || (pod->ready && !digests_have(before_boot, pod->container));
        bool crashed = old && old->was_ready && pod->restarts > old->restarts;
        pod->crashes = old ? old->crashes + crashed : 0;
        pod->crashed = crashed ? now : old ? old->crashed : 0;
        bool unsteady =
            !pod->ready || (pod->crashed && now < pod->crashed + steady_after(pod->crashes, timeout));
        /* It may have become steady with no list to show that. And the wait for a node is not that node's
         * doing. */
        bool steadied = old && old->ready && now >= old->crashed + steady_after(old->crashes, timeout);
        bool goes_on = old && old->unsteady_since && !steadied && !old->node[0] == !pod->node[0];
        pod->unsteady_since = !unsteady ? 0 : goes_on ? old->unsteady_since : now;
    }
}
