#include "cycle/core/slots.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/standing.h"

/* For a new entry, and for one that kured has rewritten without rota's part. */
static void add_own_part(Slot *slot, const Facts *facts, const Settings *settings)
{
    const Node *node = &facts->node;
    slot->rota = RECORD_OK;
    slot->boot_id = facts->boot_id;
    slot->node_uid = node->uid;
    slot->pool = id_from(settings->pool);
    slot->tier = own_slot_spec(facts, settings).tier;
    slot->release_delay =
        settings->pool ? (int)usec_min(settings->lock_release_delay / SECONDS, INT32_MAX) : 0;
    str_replace(&slot->zone, zone_of(settings, node));
}

Result write_own_slot(const Facts *facts, const Settings *settings, Usec cycle, Phase phase)
{
    Result result = write_lock(facts);
    Lock *lock = &result.effect->lock;
    const Slot *old = lock_find(lock, settings->node_id, cycle);
    Slot slot = old ? slot_copy(old)
                    : (Slot){.node = xstrdup(settings->node_id),
                             .created = cycle,
                             .ttl = settings->lock_ttl,
                             .unschedulable = facts->node.unschedulable};
    if (slot.rota != RECORD_OK)
        add_own_part(&slot, facts, settings);
    /* The node has moved, and only this makes it count in both pools. */
    if (slot.pool.text[0] && !streq(slot.pool.text, settings->pool))
        slot.pool = (Id){0};
    free(TAKE(slot.text));
    /* An install has stopped the TTL, and its end has started that anew. */
    const Health *health = &facts->node.history.health;
    if (slot.phase == PHASE_INSTALLING && phase == PHASE_COOLING && health->cycle == cycle && health->expires)
        slot.ttl = health->expires - cycle;
    slot.phase = phase;
    slot.ttl = phase_outlasts_ttl(phase) ? 0 : slot.ttl;
    slot.leaving = holder_is_leaving(&facts->node, &slot, facts->cluster_now);
    slot.updated = old ? facts->cluster_now : 0;
    slot.canary = node_is_canary(&facts->node, cycle);
    if (purpose_of_middle(phase) && purpose_has_row(facts->purpose, MAY_BRING_KERNEL)) {
        slot.update = expected_update(facts);
        Id expected = expected_kernel(facts);
        slot.new_kernel = id_equal(&expected, &facts->node.kernel) ? (Id){0} : expected;
    }
    lock_put(lock, slot);
    return result;
}

Result note_removal(const Facts *facts, const Node *holder, const Slot *slot)
{
    bool leaving = holder_is_leaving(holder, slot, facts->cluster_now);
    if (slot->rota != RECORD_OK || slot->phase == PHASE_DRAINING || slot->leaving == leaving)
        return done();
    Result result = write_lock(facts);
    Slot marked = slot_copy(slot);
    free(TAKE(marked.text));
    marked.leaving = leaving;
    lock_put(&result.effect->lock, marked);
    return result;
}

static const Failure *failed_canary(const Failures *failed)
{
    FOR_EACH (failure, failed->items, failed->count)
        if (failure->canary)
            return failure;
    return NULL;
}

void describe_halt(const Settings *settings, const Lock *lock, char message[MESSAGE_SIZE])
{
    const Failures *failed = &lock->failed;
    char names[MESSAGE_SIZE / 4] = "", cause[MESSAGE_SIZE * 2 / 3];
    FOR_EACH (failure, failed->items, failed->count)
        TEXT_LIST_ADD(names, failure->node);
    if (!record_is_usable(failed->state))
        TEXT_FORMAT(cause, "the count of failed nodes %s", record_problem(failed->state));
    else if (failed->count == 0)
        TEXT_COPY(cause, "too many nodes have failed");
    else if (failed_canary(failed))
        TEXT_FORMAT(cause, "the canary %s has failed: %s", failed_canary(failed)->node,
                    failure_cause(failed_canary(failed)));
    else
        TEXT_FORMAT(cause, "more nodes than --max-failed-nodes have failed: %s (%s: %s)", names,
                    failed->items->node, failure_cause(failed->items));
    text_format(message, MESSAGE_SIZE,
                "the rollout is halted, because %s; to resume, run \"kubectl rota resume\" or remove the "
                "annotation %s from the DaemonSet %s/%s",
                cause, KEY_FAILED_NODES, settings->ds_namespace, settings->ds_name);
}

/* `deed` is as in "halted the rollout, with". Without a halt, only the kernel is held. */
static void hold_cause_of(Lock *lock, const Failure *failure, const char *deed, bool halted)
{
    char reason[300];
    TEXT_FORMAT(reason, "it has %s node %s", deed, failure->node);
    const Id *const kernels[] = {&failure->expected_kernel, &failure->kernel_after};
    FOR_EACH (kernel, kernels, ARRAY_SIZE(kernels))
        if (failure_is_of_kernel(failure, *kernel))
            lock_hold(lock, KERNELS, (*kernel)->text, reason);
    if (halted)
        lock_hold(lock, UPDATES, failure->update.text, reason);
}

void count_as_failed(Result *result, const Facts *facts, const Settings *settings, const Failures *nodes)
{
    Lock *lock = &result->effect->lock;
    bool was_halted = lock_halts(lock, settings->max_failed_nodes);
    FOR_EACH (failure, nodes->items, nodes->count) {
        /* This node's own failure is reported once its history has it. */
        if (!streq(failure->node, facts->node.name) && !failures_find(&lock->failed, &failure->uid))
            events_add(&result->events, EVENT_UNHEALTHY,
                       &(Node){.name = (char *)failure->node, .uid = failure->uid},
                       "the node has failed its %s: %s",
                       STORED_PURPOSES[failure->update.text[0] ? PURPOSE_UPDATE : PURPOSE_REBOOT].name,
                       failure_cause(failure));
        failures_put(&lock->failed, failure);
        if (failure->on_trial || was_halted)
            hold_cause_of(lock, failure, failure->on_trial ? "failed its trial on" : "failed on", was_halted);
    }
    if (was_halted || !(failed_canary(nodes) || lock_halts(lock, settings->max_failed_nodes)))
        return;
    char message[MESSAGE_SIZE];
    lock->failed.halted_at = facts->cluster_now;
    FOR_EACH (failure, lock->failed.items, lock->failed.count)
        hold_cause_of(lock, failure, "halted the rollout, with", true);
    describe_halt(settings, lock, message);
    events_add(&result->events, EVENT_HALTED, &facts->node, "%s", message);
}
