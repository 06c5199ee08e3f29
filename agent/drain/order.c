#include "drain/order.h"

#include "base/text.h"

static bool serves(const Webhook *webhook, const PlannedPod *planned)
{
    return webhook->selector_text && planned->ready && planned->state != POD_EVICTED &&
           streq(planned->namespace, webhook->namespace) &&
           selector_matches(&webhook->selector, &planned->labels);
}

bool order_is_last_backend_of(const DrainPlan *plan, const PlannedPod *planned, const Webhook *webhook)
{
    bool is_last = serves(webhook, planned);
    FOR_EACH (other, plan->pods, is_last ? plan->count : 0)
        is_last &= other == planned || other->in_flight || !serves(webhook, other);
    return is_last;
}

bool order_is_last_backend(const DrainPlan *plan, const PlannedPod *planned)
{
    FOR_EACH (webhook, plan->cluster.webhooks, plan->cluster.webhook_count)
        if (order_is_last_backend_of(plan, planned, webhook))
            return true;
    return false;
}

/* Longhorn lifts its budgets only after the other pods have left. And a forced drain ends whatever hangs, so
 * pods that were kept for it would only lose their grace period. */
static bool is_not_waited_for(const DrainPlan *plan, const PlannedPod *planned)
{
    if (plan_is_forced(plan))
        return planned->wait == WAIT_FOR_BUDGET || planned->refusal || planned->state == POD_EVICTED;
    return planned->wait == WAIT_FOR_BUDGET && planned_has_managed_budget(planned);
}

/* The first group that has to wait for the pod. */
static Group holds_up_from(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    bool due = planned->state == POD_DUE;
    if (!planned_is_in_the_way(plan, planned, cluster_now) || is_not_waited_for(plan, planned))
        return GROUP_COUNT;
    if (due && planned->group == GROUP_REPLACED_FIRST)
        return GROUP_REPLICATED;
    if (planned->group < GROUP_DOWNTIME || (due && planned->wait) || planned_is_stuck(planned, cluster_now))
        return GROUP_DOWNTIME;
    return due && planned->group == GROUP_WEBHOOK && !planned->in_flight ? GROUP_COUNT : GROUP_WEBHOOK;
}

/* A replacement that has to be beside another pod finds no place before that one has moved. */
static void bring_company_forward(DrainPlan *plan, const PlannedPod *planned)
{
    FOR_EACH (term, planned->constraints.together, planned->constraints.together_count)
        FOR_EACH (other, plan->pods, plan->count)
            if (other->workload && other->group == GROUP_DOWNTIME && planned_can_move(plan, other) &&
                pod_term_matches(term, other->namespace, &other->labels))
                other->group = GROUP_REPLACED_FIRST;
}

void order_pods(DrainPlan *plan, Usec cluster_now)
{
    Group held = GROUP_COUNT;
    FOR_EACH (planned, plan->pods, plan->count)
        if (planned->state == POD_DUE && planned->group == GROUP_REPLACED_FIRST)
            bring_company_forward(plan, planned);
    FOR_EACH (planned, plan->pods, plan->count) {
        if (planned->state == POD_DUE && !planned->wait && order_is_last_backend(plan, planned))
            planned->group = GROUP_WEBHOOK;
        Group from = holds_up_from(plan, planned, cluster_now);
        held = from < held ? from : held;
    }
    FOR_EACH (planned, plan->pods, plan->count) {
        if (planned->state != POD_DUE || planned->wait || planned->in_flight || !planned->home ||
            planned->finished || planned->deletion_time)
            continue;
        if (planned->group >= held) {
            planned->wait = WAIT_FOR_TURN;
        } else if (planned->group == GROUP_WEBHOOK) {
            /* One at a time, since each needs room of its own. */
            held = GROUP_WEBHOOK;
            planned->wait = planned->has_place ? WAIT_NONE : WAIT_FOR_SURVEY;
            plan->cluster.wanted[INQUIRY_PLACE] = !planned->has_place;
            plan->cluster.placing = planned->uid;
        }
    }
}
