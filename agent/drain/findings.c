#include "drain/findings.h"

#include "base/text.h"

static void set_covered(Resident *resident, Budget *budget, bool covered)
{
    Budget **budgets = resident->budgets;
    if (covered == (budgets[0] == budget || budgets[1] == budget))
        return;
    if (covered) {
        budgets[budgets[0] != NULL] = budget;
        return;
    }
    budgets[0] = budgets[budgets[0] == budget];
    budgets[1] = NULL;
    resident->retry_at = resident->refusal ? 0 : resident->retry_at;
}

static void remove_budget(Worklist *worklist, Namespace *namespace, Budget *budget)
{
    FOR_EACH (resident, worklist->pods, worklist->count)
        set_covered(resident, budget, false);
    namespace_remove_budget(namespace, budget);
}

void findings_begin(Namespace *namespace, Usec cluster_now)
{
    namespace->listed_at = cluster_now;
    namespace->outdated = namespace->current = false;
    FOR_EACH (budget, namespace->budgets, namespace->budget_count)
        (*budget)->listed = false;
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        workload_begin_list(*workload);
}

void findings_end(Worklist *worklist, Namespace *namespace, unsigned arrivals)
{
    for (size_t i = namespace->budget_count; i-- > 0;)
        if (!namespace->budgets[i]->listed)
            remove_budget(worklist, namespace, namespace->budgets[i]);
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        workload_end_list(*workload);
    namespace->surveyed = arrivals;
    free(TAKE(namespace->problem));
}

void findings_add_budget(Worklist *worklist, Namespace *namespace, const Budget *budget,
                         const Selector *selector)
{
    Budget *known = namespace_find_budget(namespace, budget->name);
    int covered = 0, in_flight = 0;
    FOR_EACH (resident, worklist->pods, worklist->count) {
        bool covers =
            selector && resident->home == namespace && selector_matches(selector, &resident->labels);
        if (!covers) {
            if (known)
                set_covered(resident, known, false);
            continue;
        }
        known = known ? known : namespace_add_budget(namespace, budget->name);
        set_covered(resident, known, true);
        covered++;
        in_flight += resident->recounted = resident->in_flight;
        /* If it was this budget that refused, it is used as soon as it allows. */
        if (resident->refusal && budget->status.allowed > known->status.allowed)
            resident->retry_at = 0;
    }
    if (known && covered == 0)
        remove_budget(worklist, namespace, known);
    else if (known)
        *known = (Budget){known->name,    budget->managed, budget->lets_unready_go,
                          budget->status, in_flight,       .listed = true};
}

void findings_add_workload(const Worklist *worklist, Namespace *namespace, WorkloadKind kind,
                           const cJSON *json)
{
    Workload *workload = namespace_find_workload(namespace, kind, NULL, json_string(json, "metadata.name"));
    if (!workload)
        return;
    /* Once a cycle, even if somebody takes the annotation away. */
    bool restarted = workload->spec.restarted_at && workload->spec.restarted_at == worklist->terms.cycle;
    workload->spec = workload_decode(json);
    if (restarted)
        workload->spec.restarted_at = worklist->terms.cycle;
    selector_clear(&workload->selector);
    workload->selector = selector_decode(json_at(json, "spec.selector"));
}

void findings_add_claim(const Worklist *worklist, Namespace *namespace, const cJSON *json)
{
    const char *name = json_string_or(json, "metadata.name", "");
    const cJSON *mode;
    bool many_write = false, one_writes = false;
    cJSON_ArrayForEach (mode, json_at(json, "spec.accessModes")) {
        many_write |= streq(cJSON_GetStringValue(mode), "ReadWriteMany");
        one_writes |= after_prefix(cJSON_GetStringValue(mode), "ReadWriteOnce") != NULL;
    }
    /* A disk that may be either read by many or written by one is, as a rule, written. */
    bool shared = many_write || !one_writes;
    if (!shared || strlist_has(&namespace->shared_claims, name))
        return;
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (resident->home == namespace && strlist_has(&resident->claims, name)) {
            strlist_add(&namespace->shared_claims, name);
            return;
        }
}

void findings_add_replica(const Worklist *worklist, Namespace *namespace, const Pod *pod, bool gone)
{
    Workload *workload =
        namespace_find_workload(namespace, pod->workload_kind, pod->workload_kind_name, pod->workload);
    if (!workload || !workload->guarded)
        return;
    if (gone || pod->finished) {
        workload_remove_replica(workload, pod->uid);
        return;
    }
    Replica replica = replica_of(pod);
    if (!replica.node) {
        CLEAR(constraints_clear) Constraints constraints = constraints_decode(pod->spec, pod->namespace);
        replica.pinned =
            constraints_name(&constraints, worklist->settings->node_id, worklist_hostname(worklist));
    }
    workload_put_replica(workload, replica);
}

/* One that lists values, with a key that is in use if it can be. */
static const Requirement *best_requirement(const Workload *workload, const StrList *keys)
{
    const Requirement *best = NULL;
    FOR_EACH (requirement, workload->selector.items, workload->selector.count)
        if (requirement->test == LABEL_IN && requirement->key[0] &&
            (!best || strlist_has(keys, requirement->key)))
            best = requirement;
    return best;
}

static char *selector_for_key(const Namespace *namespace, const StrList *keys, const char *key)
{
    CLEAR(strlist_clear) StrList values = {0};
    FOR_EACH (workload, namespace->workloads, namespace->workload_count) {
        const Requirement *requirement = (*workload)->guarded ? best_requirement(*workload, keys) : NULL;
        if (!requirement || !streq(requirement->key, key))
            continue;
        FOR_EACH (value, requirement->values.items, requirement->values.count)
            if (values.count <= SELECTOR_VALUES_MAX && !strlist_has(&values, *value))
                strlist_add(&values, *value);
    }
    if (values.count == 0 || values.count > SELECTOR_VALUES_MAX)
        return values.count == 0 ? NULL : xstrdup(key);
    Buffer text = {0};
    buffer_printf(&text, "%s in ", key);
    FOR_EACH (value, values.items, values.count)
        buffer_printf(&text, "%c%s", value == values.items ? '(' : ',', *value);
    buffer_add_text(&text, ")");
    return buffer_take(&text);
}

StrList findings_replica_selectors(const Namespace *namespace)
{
    CLEAR(strlist_clear) StrList keys = {0};
    StrList selectors = {0};
    FOR_EACH (workload, namespace->workloads, namespace->workload_count) {
        const Requirement *requirement = best_requirement(*workload, &keys);
        if ((*workload)->guarded && !requirement) {
            strlist_add(&selectors, "");
            return selectors;
        }
        if ((*workload)->guarded && !strlist_has(&keys, requirement->key))
            strlist_add(&keys, requirement->key);
    }
    FOR_EACH (key, keys.items, keys.count) {
        CLEANUP(free) char *selector = selector_for_key(namespace, &keys, *key);
        if (selector)
            strlist_add(&selectors, selector);
    }
    return selectors;
}
