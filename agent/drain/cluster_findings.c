#include "drain/cluster_findings.h"

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "cycle/core/node_faults.h"
#include "drain/outlook.h"

void findings_begin_inquiry(Worklist *worklist, Inquiry inquiry)
{
    Cluster *cluster = &worklist->cluster;
    /* No pod may be judged by half of a list. */
    cluster->covered[inquiry] = 0;
    if (inquiry == INQUIRY_WEBHOOKS)
        cluster_forget_webhooks(cluster);
    if (inquiry == INQUIRY_NODES)
        cluster->cycle_count = 0;
}

void findings_end_inquiry(Worklist *worklist, Inquiry inquiry, unsigned arrivals)
{
    Cluster *cluster = &worklist->cluster;
    cluster->covered[inquiry] = arrivals;
    cluster->wanted[inquiry] = false;
    free(TAKE(cluster->problem));
    if (inquiry == INQUIRY_NODES && worklist->terms.cycle)
        ARRAY_APPEND(cluster->cycles, cluster->cycle_count, (Span){worklist->terms.cycle, NEVER});
    if (inquiry == INQUIRY_VOLUMES)
        FOR_EACH (resident, worklist->pods, worklist->count)
            resident->pinned |=
                claims_are_among(&cluster->local_claims, resident->namespace, &resident->claims) ||
                worklist_holds_volume_of(worklist, resident->namespace, &resident->claims, resident);
}

/* The agent writes to its Node and to the lock, it evicts, and a backend's own replacement is a pod. */
static bool intercepts_the_cycle(const cJSON *webhook)
{
    static const char *const RESOURCES[] = {
        "*",          "*/*",  "*/status",      "nodes",  "nodes/*",     "nodes/status",
        "daemonsets", "pods", "pods/eviction", "pods/*", "daemonsets/*"};
    const cJSON *rule, *resource;
    cJSON_ArrayForEach (rule, json_member(webhook, "rules")) {
        bool built_in = false;
        cJSON_ArrayForEach (resource, json_member(rule, "apiGroups"))
            built_in |= cJSON_IsString(resource) &&
                        text_index((const char *[]){"", "apps", "*"}, 3, resource->valuestring) >= 0;
        cJSON_ArrayForEach (resource, json_member(rule, "resources"))
            if (built_in && cJSON_IsString(resource) &&
                text_index(RESOURCES, ARRAY_SIZE(RESOURCES), resource->valuestring) >= 0)
                return true;
    }
    return false;
}

static bool has_webhook(const Cluster *cluster, const char *namespace, const char *service)
{
    FOR_EACH (webhook, cluster->webhooks, cluster->webhook_count)
        if (streq(webhook->namespace, namespace) && streq(webhook->service, service))
            return true;
    return false;
}

void findings_add_webhook_configuration(Worklist *worklist, const cJSON *json)
{
    Cluster *cluster = &worklist->cluster;
    const cJSON *webhook;
    cJSON_ArrayForEach (webhook, json_member(json, "webhooks")) {
        const char *namespace = json_string(webhook, "clientConfig.service.namespace");
        const char *service = json_string(webhook, "clientConfig.service.name");
        if (service && worklist_find_namespace(worklist, namespace) && intercepts_the_cycle(webhook) &&
            !streq(json_string(webhook, "failurePolicy"), "Ignore") &&
            !has_webhook(cluster, namespace, service))
            ARRAY_APPEND(cluster->webhooks, cluster->webhook_count,
                         (Webhook){xstrdup(namespace), xstrdup(service)});
    }
}

void findings_add_service(Webhook *webhook, const cJSON *json)
{
    Buffer text = {0};
    selector_add_labels(&webhook->selector, json_at(json, "spec.selector"));
    FOR_EACH (label, webhook->selector.items, webhook->selector.count)
        buffer_printf(&text, "%s%s=%s", text.length ? "," : "", label->key, label->values.items[0]);
    webhook->selector_text = text.length ? buffer_take(&text) : NULL;
}

void findings_add_attachments(Worklist *worklist, const cJSON *node)
{
    const cJSON *volume;
    strlist_clear(&worklist->cluster.attached);
    cJSON_ArrayForEach (volume, json_at(node, "status.volumesAttached"))
        strlist_add(&worklist->cluster.attached, json_string_or(volume, "name", ""));
}

/* Access modes alone prove nothing, since only an attachment enforces them. */
static bool is_exclusive(const Cluster *cluster, const cJSON *volume)
{
    const cJSON *mode;
    cJSON_ArrayForEach (mode, json_at(volume, "spec.accessModes"))
        if (!after_prefix(cJSON_GetStringValue(mode), "ReadWriteOnce"))
            return false;
    CLEANUP(free)
    char *name = xasprintf("kubernetes.io/csi/%s^%s", json_string_or(volume, "spec.csi.driver", ""),
                           json_string_or(volume, "spec.csi.volumeHandle", ""));
    return strlist_has(&cluster->attached, name);
}

void findings_add_volume(Worklist *worklist, const cJSON *json)
{
    CLEAR(node_affinity_clear)
    NodeAffinity affinity = node_affinity_decode(json_at(json, "spec.nodeAffinity.required"));
    CLEANUP(free) char *claim = volume_claim(json);
    if (claim && node_affinity_names(&affinity, worklist->settings->node_id, worklist_hostname(worklist)) &&
        !strlist_has(&worklist->cluster.local_claims, claim))
        strlist_add(&worklist->cluster.local_claims, claim);
    if (claim && is_exclusive(&worklist->cluster, json) &&
        !strlist_has(&worklist->cluster.exclusive_claims, claim))
        strlist_add(&worklist->cluster.exclusive_claims, claim);
}

NodeTraits lasting_traits(const cJSON *json, const Node *node)
{
    NodeTraits traits = node_traits_decode(json);
    bool in_cycle = node_is_in_cycle(node);
    const Baseline *before = in_cycle ? &node->record.baseline : &node->history.health.baseline;
    bool rebooted = in_cycle || node_is_on_probation(node) || node->history.health.verdict == HEALTH_PENDING;
    if (!rebooted || !before->taken)
        return traits;
    for (size_t i = traits.taint_count; i-- > 0;) {
        CLEANUP(free) char *taint = xasprintf("%s:%s", traits.taints[i].key, traits.taints[i].effect);
        if (taint_is_a_fault(taint) && !strlist_has(&before->taints, taint))
            node_traits_remove_taint(&traits, &traits.taints[i]);
    }
    return traits;
}

bool node_will_take_pods(const Node *node)
{
    return node_is_in_cycle(node) ? node->record.cordon != CORDON_THEIRS
                                  : node->ready && !node->unschedulable;
}

static bool has_key_of_autoscaler(const StrMap *map)
{
    static const char *const PARTS[] = {"karpenter.", "cluster-autoscaler.kubernetes.io/",
                                        "ClusterAutoscaler"};
    FOR_EACH (pair, map->pairs, map->count)
        FOR_EACH (part, PARTS, ARRAY_SIZE(PARTS))
            /* A cycle sets these two, whether there is an autoscaler or not. */
            if (strstr(pair->key, *part) && !streq(pair->key, KEY_AUTOSCALER_KEEP) &&
                !streq(pair->key, KEY_KARPENTER_KEEP))
                return true;
    return false;
}

bool node_shows_autoscaler(const Node *node)
{
    return has_key_of_autoscaler(&node->labels) || has_key_of_autoscaler(&node->annotations) ||
           has_key_of_autoscaler(&node->taints);
}

static void note_cycles(Worklist *worklist, const Node *node, Usec now)
{
    Cluster *cluster = &worklist->cluster;
    const History *history = &node->history;
    Usec since = usec_min(worklist->terms.needed_since, now - ROLLOUT_REMEMBERED_FOR);
    if (node->record.cycle)
        ARRAY_APPEND(cluster->cycles, cluster->cycle_count, (Span){node->record.cycle, NEVER});
    /* The account has room for few rollbacks, so those that it has dropped count with the time between them.
     */
    Span dropped = {history->first_try, history->cycle};
    FOR_EACH (cycle, history->past.items, history->past.count) {
        bool cools = !cycle->ended && cycle->started == history->cycle && history_is_unfinished(history);
        Usec until = cools ? NEVER : usec_max(cycle->ended, cycle->restored);
        /* After a rollback, an evicted pod may still be stopping, and is made anew only then. */
        if (cycle->verdict == HEALTH_NONE && !cools)
            until += replica_timeout(worklist->settings);
        if (until >= since)
            ARRAY_APPEND(cluster->cycles, cluster->cycle_count, (Span){cycle->started, until});
        if (cycle->started >= dropped.from)
            dropped.until = usec_min(dropped.until, cycle->started);
    }
    if (dropped.from && dropped.until > dropped.from && dropped.until >= since)
        ARRAY_APPEND(cluster->cycles, cluster->cycle_count, dropped);
    if (history->broken_in >= since)
        FOR_EACH (replica, history->broken.items, history->broken.count)
            cluster_note_broken(cluster, *replica, history->broken_in);
}

/* Anti-affinity with itself keeps a new pod out of the old one's zone too. */
static bool is_far_enough(const Worklist *worklist, const Resident *resident, const NodeTraits *traits)
{
    FOR_EACH (term, resident->constraints.apart, resident->constraints.apart_count) {
        const char *ours = strmap_get(&worklist->terms.labels, term->topology_key);
        if (ours && streq(ours, strmap_get(&traits->labels, term->topology_key)) &&
            pod_term_matches(term, resident->namespace, &resident->labels))
            return false;
    }
    return true;
}

void findings_add_node(Worklist *worklist, const Node *node, const NodeTraits *traits, Usec now)
{
    note_cycles(worklist, node, now);
    worklist->cluster.has_autoscaler = worklist->cluster.has_autoscaler || node_shows_autoscaler(node);
    if (streq(node->name, worklist->settings->node_id))
        return;
    FOR_EACH (resident, worklist->pods, worklist->count) {
        if (!resident->workload || resident->has_surge_node ||
            !constraints_select(&resident->constraints, traits) ||
            !constraints_tolerate(&resident->constraints, traits))
            continue;
        resident->has_other_node = true;
        resident->has_surge_node = node_will_take_pods(node) && is_far_enough(worklist, resident, traits);
    }
}

void findings_add_holder(Worklist *worklist, const char *name, const Node *node, Usec now)
{
    FOR_EACH (holder, worklist->cluster.holders, worklist->cluster.holder_count) {
        if (holder->back || !streq(holder->slot.node, name))
            continue;
        holder->seen_at = now;
        holder->draining = node && node->record.phase == PHASE_DRAINING;
        holder->back = !node || (!node_is_in_cycle(node) && node->history.cycle == holder->slot.created);
        if (holder->back)
            worklist_outdate(worklist);
    }
}

void findings_add_place(Worklist *worklist, const Id *uid, bool found)
{
    Resident *resident = worklist_find(worklist, uid->text);
    if (!resident || resident->state != POD_DUE)
        return;
    resident->has_place = found;
    if (found)
        return;
    log_info(
        "leaving pod %s/%s on the node: it is the last backend of a fail-closed webhook, and no other node "
        "has a place for it",
        resident->namespace, resident->name);
    resident->state = POD_STAYS;
}
