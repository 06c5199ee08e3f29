#include "forecast/occupancy.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"

static uint64_t hash_json(uint64_t hash, const cJSON *json)
{
    CLEANUP(free) char *text = json ? json_print(json) : NULL;
    return text_hash(hash, text ? text : "-");
}

static int compare_claim(const void *claim, const void *volume)
{
    return strcmp(claim, ((const Volume *)volume)->claim);
}

void occupancy_add_volume(Occupancy *occupancy, const cJSON *json)
{
    const cJSON *required = json_at(json, "spec.nodeAffinity.required");
    char *claim = required ? volume_claim(json) : NULL;
    if (claim)
        ARRAY_INSERT(occupancy->volumes, occupancy->volume_count,
                     ARRAY_POSITION(occupancy->volumes, occupancy->volume_count, claim, compare_claim),
                     (Volume){claim, node_affinity_decode(required), hash_json(TEXT_HASH_START, required)});
}

const Volume *occupancy_find_volume(const Occupancy *occupancy, const char *namespace, const char *claim)
{
    CLEANUP(free) char *key = xasprintf("%s/%s", namespace, claim);
    size_t at = ARRAY_POSITION(occupancy->volumes, occupancy->volume_count, key, compare_claim);
    return at < occupancy->volume_count && streq(occupancy->volumes[at].claim, key) ? &occupancy->volumes[at]
                                                                                    : NULL;
}

static bool is_made_anew(const Pod *pod)
{
    return pod->workload_kind && pod->restarts_always;
}

static StrMap shared_labels(const Pod *pod)
{
    StrMap labels = json_strmap(pod->labels);
    strmap_remove(&labels, "statefulset.kubernetes.io/pod-name");
    strmap_remove(&labels, "apps.kubernetes.io/pod-index");
    return labels;
}

static uint64_t key_of(const Shape *shape, const Pod *pod)
{
    uint64_t hash = text_hash(TEXT_HASH_START, pod->controller_uid ? pod->controller_uid : pod->namespace);
    char text[MESSAGE_SIZE];
    FOR_EACH (label, shape->labels.pairs, shape->labels.count)
        hash = text_hash(text_hash(hash, label->key), label->value ? label->value : "");
    FOR_EACH (amount, shape->requests.items, shape->requests.count) {
        TEXT_FORMAT(text, " %s=%" PRId64, amount->resource, amount->thousandths);
        hash = text_hash(hash, text);
    }
    FOR_EACH (volume, shape->volumes, shape->volume_count)
        hash = hash * 31 + (*volume)->key;
    hash = hash_json(hash, json_member(pod->spec, "priority"));
    /* Each pod of a DaemonSet names its own node, which matters only to a pod that moves. */
    if (!is_made_anew(pod))
        return hash_json(hash, json_at(pod->spec, "affinity.podAntiAffinity"));
    hash = hash_json(hash_json(hash, json_member(pod->spec, "nodeSelector")),
                     json_member(pod->spec, "affinity"));
    return hash_json(hash, json_member(pod->spec, "tolerations"));
}

static bool has_other_rules(const cJSON *spec)
{
    const cJSON *item, *port;
    bool found = json_at(spec, "affinity.podAffinity") || json_member(spec, "resourceClaims");
    cJSON_ArrayForEach (item, json_member(spec, "topologySpreadConstraints"))
        found |= streq(json_string(item, "whenUnsatisfiable"), "DoNotSchedule");
    cJSON_ArrayForEach (item, json_member(spec, "containers"))
        cJSON_ArrayForEach (port, json_member(item, "ports"))
            found |= json_int(port, "hostPort", 0) > 0;
    return found;
}

static void shape_free(Shape *shape)
{
    free(shape->namespace);
    free(shape->workload);
    strmap_clear(&shape->labels);
    constraints_clear(&shape->constraints);
    resources_clear(&shape->requests);
    free(shape->volumes);
    free(shape->budget);
    free(shape->members);
    free(shape->rivals);
    free(shape);
}

static int compare_key(const void *key, const void *shape)
{
    uint64_t left = *(const uint64_t *)key, right = (*(Shape *const *)shape)->key;
    return (left > right) - (left < right);
}

static Shape *shape_of(Occupancy *occupancy, const Pod *pod)
{
    Shape *shape = xcalloc(1, sizeof(*shape));
    *shape = (Shape){.labels = shared_labels(pod), .requests = resources_requested(pod->spec)};
    CLEAR(strlist_clear) StrList claims = pod_claims(pod);
    FOR_EACH (claim, claims.items, claims.count) {
        const Volume *volume = occupancy_find_volume(occupancy, pod->namespace, *claim);
        if (volume)
            ARRAY_APPEND(shape->volumes, shape->volume_count, volume);
    }
    shape->key = key_of(shape, pod);
    size_t at = ARRAY_POSITION(occupancy->shapes, occupancy->shape_count, &shape->key, compare_key);
    if (at < occupancy->shape_count && occupancy->shapes[at]->key == shape->key) {
        shape_free(shape);
        return occupancy->shapes[at];
    }

    shape->namespace = xstrdup(pod->namespace);
    if (is_made_anew(pod))
        shape->workload = xasprintf("%s %s/%s", pod->workload_kind_name, pod->namespace, pod->workload);
    shape->constraints = constraints_decode(pod->spec, pod->namespace);
    shape->has_other_rules = has_other_rules(pod->spec);
    shape->priority = json_int(pod->spec, "priority", 0);
    shape->preempts = !streq(json_string(pod->spec, "preemptionPolicy"), "Never");
    shape->unforeseeable =
        shape->constraints.ignores_cordon ||
        !streq(json_string_or(pod->spec, "schedulerName", "default-scheduler"), "default-scheduler");
    return *ARRAY_INSERT(occupancy->shapes, occupancy->shape_count, at, shape);
}

void occupancy_add_pod(Occupancy *occupancy, const Pod *pod)
{
    Turn *turn = forecast_find(occupancy->forecast, pod->node);
    if (pod->finished || pod->deletion_time)
        return;
    occupancy->has_pending_pods |= is_empty(pod->node);
    if (!turn)
        return;
    Shape *shape = shape_of(occupancy, pod);
    index_add(&occupancy->by_uid, text_hash(TEXT_HASH_START, pod->uid), occupancy->count);
    ARRAY_APPEND(shape->members, shape->member_count, occupancy->count);
    ARRAY_APPEND(occupancy->occupants, occupancy->count, (Occupant){xstrdup(pod->name), shape, turn});
}

void occupancy_end_pods(Occupancy *occupancy)
{
    index_sort(&occupancy->by_uid);
}

void occupancy_add_eviction(Occupancy *occupancy, const Worklist *worklist, const Resident *resident)
{
    Index found = index_find(&occupancy->by_uid, text_hash(TEXT_HASH_START, resident->uid.text));
    const Workload *workload = resident->workload;
    const Budget *budget = resident->budgets[0];
    if (found.count == 0 || (workload && workload->spec.names_node))
        return;
    Occupant *occupant = &occupancy->occupants[found.entries->number];
    Shape *shape = occupant->shape;
    occupant->moves = true;
    shape->replicas = workload ? workload_size(workload) : 0;
    if (budget && budget->status.counted && !resident_has_managed_budget(resident) &&
        !worklist_is_forced(worklist) && resident->ready) {
        str_replace(&shape->budget, budget->name);
        shape->spare = (int)usec_max(budget->status.expected, shape->replicas) - budget->status.desired;
    }
}

void occupancy_find_rivals(const Occupancy *occupancy, Shape *shape)
{
    if (shape->rivals_known)
        return;
    FOR_EACH (each, occupancy->shapes, occupancy->shape_count) {
        const Shape *other = *each;
        FOR_EACH (term, shape->constraints.apart, shape->constraints.apart_count)
            if (pod_term_matches(term, other->namespace, &other->labels))
                ARRAY_APPEND(shape->rivals, shape->rival_count, (Rival){other, term->topology_key});
        FOR_EACH (term, other->constraints.apart, other->constraints.apart_count)
            if (other != shape && pod_term_matches(term, shape->namespace, &shape->labels))
                ARRAY_APPEND(shape->rivals, shape->rival_count, (Rival){other, term->topology_key});
    }
    shape->rivals_known = true;
}

void occupancy_clear(Occupancy *occupancy)
{
    FOR_EACH (volume, occupancy->volumes, occupancy->volume_count) {
        free(volume->claim);
        node_affinity_clear(&volume->affinity);
    }
    free(occupancy->volumes);
    FOR_EACH (shape, occupancy->shapes, occupancy->shape_count)
        shape_free(*shape);
    free(occupancy->shapes);
    FOR_EACH (occupant, occupancy->occupants, occupancy->count)
        free(occupant->name);
    free(occupancy->occupants);
    index_clear(&occupancy->by_uid);
}
