#include "drain/order.h"

#include "base/text.h"

static bool serves(const Webhook *webhook, const Resident *resident)
{
    return webhook->selector_text && resident->ready && resident->state != POD_EVICTED &&
           streq(resident->namespace, webhook->namespace) &&
           selector_matches(&webhook->selector, &resident->labels);
}

bool order_is_last_backend_of(const Worklist *worklist, const Resident *resident, const Webhook *webhook)
{
    if (!serves(webhook, resident))
        return false;
    FOR_EACH (other, worklist->pods, worklist->count)
        if (other != resident && !other->in_flight && serves(webhook, other))
            return false;
    return true;
}

bool order_is_last_backend(const Worklist *worklist, const Resident *resident)
{
    FOR_EACH (webhook, worklist->cluster.webhooks, worklist->cluster.webhook_count)
        if (order_is_last_backend_of(worklist, resident, webhook))
            return true;
    return false;
}

/* Longhorn lifts its budgets only after the other pods have left. And a forced drain ends whatever hangs, so
 * pods that were kept for it would only lose their grace period. */
static bool is_not_waited_for(const Worklist *worklist, const Resident *resident)
{
    if (worklist_is_forced(worklist))
        return resident->wait == WAIT_FOR_BUDGET || resident->refusal || resident->state == POD_EVICTED;
    return resident->wait == WAIT_FOR_BUDGET && resident_has_managed_budget(resident);
}

/* The first group that has to wait for the pod. */
static Group holds_up_from(const Worklist *worklist, const Resident *resident, Usec cluster_now)
{
    bool due = resident->state == POD_DUE;
    if (!resident_is_in_the_way(worklist, resident, cluster_now) || is_not_waited_for(worklist, resident))
        return GROUP_COUNT;
    if (due && resident->group == GROUP_REPLACED_FIRST)
        return GROUP_REPLICATED;
    if (resident->group < GROUP_DOWNTIME || (due && resident->wait) ||
        resident_is_stuck(resident, cluster_now))
        return GROUP_DOWNTIME;
    return due && resident->group == GROUP_WEBHOOK && !resident->in_flight ? GROUP_COUNT : GROUP_WEBHOOK;
}

/* A replacement that has to be beside another pod finds no place before that one has moved. */
static void bring_company_forward(Worklist *worklist, const Resident *resident)
{
    FOR_EACH (term, resident->constraints.together, resident->constraints.together_count)
        FOR_EACH (other, worklist->pods, worklist->count)
            if (other->workload && other->group == GROUP_DOWNTIME && resident_can_move(worklist, other) &&
                pod_term_matches(term, other->namespace, &other->labels))
                other->group = GROUP_REPLACED_FIRST;
}

void order_pods(Worklist *worklist, Usec cluster_now)
{
    Group held = GROUP_COUNT;
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (resident->state == POD_DUE && resident->group == GROUP_REPLACED_FIRST)
            bring_company_forward(worklist, resident);
    FOR_EACH (resident, worklist->pods, worklist->count) {
        if (resident->state == POD_DUE && !resident->wait && order_is_last_backend(worklist, resident))
            resident->group = GROUP_WEBHOOK;
        Group from = holds_up_from(worklist, resident, cluster_now);
        held = from < held ? from : held;
    }
    FOR_EACH (resident, worklist->pods, worklist->count) {
        if (resident->state != POD_DUE || resident->wait || resident->in_flight || !resident->home ||
            resident->finished || resident->deletion_time)
            continue;
        if (resident->group >= held) {
            resident->wait = WAIT_FOR_TURN;
        } else if (resident->group == GROUP_WEBHOOK) {
            /* One at a time, since each needs room of its own. */
            held = GROUP_WEBHOOK;
            resident->wait = resident->has_place ? WAIT_NONE : WAIT_FOR_SURVEY;
            worklist->cluster.wanted[INQUIRY_PLACE] = !resident->has_place;
            worklist->cluster.placing = resident->uid;
        }
    }
}
