#include "records/baseline.h"

#include "base/text.h"

void baseline_add_name(StrList *names, const char *name)
{
    if (names->count < BASELINE_NAMES_MAX && !strlist_has(names, name))
        strlist_add(names, name);
}

void baseline_add_system_pod(Baseline *baseline, const char *key, Digest container)
{
    const char *static_pod = after_prefix(key, STATIC_POD_PREFIX);
    if (static_pod)
        baseline_add_name(&baseline->static_pods, static_pod);
    else
        digests_add(&baseline->daemonsets, DIGEST_OF(key), BASELINE_DIGESTS_MAX);
    if (container)
        digests_add(&baseline->containers, container, BASELINE_DIGESTS_MAX);
}

bool baseline_has_system_pod(const Baseline *baseline, const char *key)
{
    const char *static_pod = after_prefix(key, STATIC_POD_PREFIX);
    if (static_pod ? strlist_has(&baseline->static_pods, static_pod)
                   : digests_have(&baseline->daemonsets, DIGEST_OF(key)))
        return true;
    bool full =
        static_pod ? baseline->static_pods.count >= BASELINE_NAMES_MAX : baseline->daemonsets.incomplete;
    return full && !digests_have(&baseline->unhealthy, DIGEST_OF(key));
}

Baseline baseline_of_pods(const StrMap *pods)
{
    Baseline baseline = {.revisions.incomplete = pods->count > 0};
    FOR_EACH (pod, pods->pairs, pods->count)
        baseline_add_system_pod(&baseline, pod->key,
                                is_empty(pod->value) ? 0 : DIGEST_OF(pod->key, pod->value));
    return baseline;
}

Baseline baseline_decode(RecordReader *record)
{
    RecordReader reader = record_part(record, "baseline");
    if (!reader.root) {
        CLEAR(strmap_clear) StrMap pods = record_map(record, "pods");
        return baseline_of_pods(&pods);
    }
    Baseline baseline = {
        .taken = record_time(&reader, "taken"),
        .taints = record_list(&reader, "taints"),
        .resources = record_list(&reader, "resources"),
        .daemonsets = record_digests(&reader, "daemonSets"),
        .static_pods = record_list(&reader, "staticPods"),
        .revisions = record_digests(&reader, "revisions"),
        .containers = record_digests(&reader, "containers"),
        .unhealthy = record_digests(&reader, "unhealthy"),
        .evicted = record_digests(&reader, "evicted"),
        .displaced = record_digests(&reader, "displaced"),
        .namespaces = record_list(&reader, "namespaces"),
    };
    record_require(record, reader.state == RECORD_OK);
    return baseline;
}

bool baseline_is_empty(const Baseline *baseline)
{
    return !baseline->taken && baseline->daemonsets.count == 0 && baseline->static_pods.count == 0;
}

void baseline_encode(cJSON *record, const Baseline *baseline)
{
    if (baseline_is_empty(baseline))
        return;
    cJSON *json = json_ensure_object(record, "baseline");
    record_add_time(json, "taken", baseline->taken);
    record_add_list(json, "taints", &baseline->taints);
    record_add_list(json, "resources", &baseline->resources);
    record_add_digests(json, "daemonSets", &baseline->daemonsets);
    record_add_list(json, "staticPods", &baseline->static_pods);
    record_add_digests(json, "revisions", &baseline->revisions);
    record_add_digests(json, "containers", &baseline->containers);
    record_add_digests(json, "unhealthy", &baseline->unhealthy);
    record_add_digests(json, "evicted", &baseline->evicted);
    record_add_digests(json, "displaced", &baseline->displaced);
    record_add_list(json, "namespaces", &baseline->namespaces);
}

Baseline baseline_copy(const Baseline *baseline)
{
    return (Baseline){
        .taken = baseline->taken,
        .taints = strlist_copy(&baseline->taints),
        .resources = strlist_copy(&baseline->resources),
        .daemonsets = digests_copy(&baseline->daemonsets),
        .static_pods = strlist_copy(&baseline->static_pods),
        .revisions = digests_copy(&baseline->revisions),
        .containers = digests_copy(&baseline->containers),
        .unhealthy = digests_copy(&baseline->unhealthy),
        .evicted = digests_copy(&baseline->evicted),
        .displaced = digests_copy(&baseline->displaced),
        .namespaces = strlist_copy(&baseline->namespaces),
    };
}

void baseline_shorten(Baseline *baseline)
{
    digests_clear(&baseline->containers);
    digests_clear(&baseline->displaced);
    strlist_clear(&baseline->namespaces);
    if (!baseline->daemonsets.incomplete && baseline->static_pods.count < BASELINE_NAMES_MAX)
        digests_clear(&baseline->unhealthy);
}

void baseline_clear(Baseline *baseline)
{
    baseline_shorten(baseline);
    strlist_clear(&baseline->taints);
    strlist_clear(&baseline->resources);
    digests_clear(&baseline->daemonsets);
    strlist_clear(&baseline->static_pods);
    digests_clear(&baseline->revisions);
    digests_clear(&baseline->unhealthy);
    digests_clear(&baseline->evicted);
    *baseline = (Baseline){0};
}
