/* Rebooting: the reboot may have been asked for. Only a boot, a refusal or the timeout ends this. */
#include "cycle/phases.h"

#define REQUESTS_MAX 3
/* A command can fail because the shutdown that it began has cut it off. SIGTERM then follows at once. */
#define FAILED_COMMAND_GRACE (5 * SECONDS)

/* A restart may have come between the commit and the request. The mark stands in for the slot here. */
static void ask_again(Cycle *c)
{
    const CycleRecord *record = &c->node.record;
    bool forced;
    if (c->request.earlier < REQUESTS_MAX && !c->settings->dry_run && cycle_need(c) != VERDICT_NO &&
        window_is_open(c) && !cycle_record_has_expired(record, c->now.cluster)) {
        if (node_is_drained(c, &forced))
            commit_reboot(c, forced);
    } else {
        c->step.evict = false;
    }
}

void await_reboot(Cycle *c)
{
    const Settings *settings = c->settings;
    Request *request = &c->request;
    const Retry *reply = &c->retries[ACTION_REBOOT];

    /* The refusal of a later request says nothing about an earlier one. */
    if (request->asked && request->earlier == 0 && reply->outcome == OUTCOME_REFUSED) {
        Usec grace = settings->reboot_method == REBOOT_COMMAND ? FAILED_COMMAND_GRACE : 0;
        if (local_time_reached(c, stage_reached(c, &request->refused) + grace))
            abandon_reboot(c, "the reboot was refused: %s", reply->detail);
        return;
    }
    if (cluster_time_reached(c, c->node.record.since + settings->reboot_timeout) &&
        local_time_reached(c, request->asked ? request->asked + settings->reboot_timeout : 0)) {
        abandon_reboot(c, "the node did not reboot within %s", duration_text(settings->reboot_timeout).text);
        return;
    }

    if (request->asked && reply->outcome != OUTCOME_DONE)
        say(c, REASON_REBOOTING, "waiting for the reboot, which may or may not have been accepted: %s",
            reply->detail);
    else
        say(c, REASON_REBOOTING, REBOOTING_MESSAGE);

    /* Others count this node by its label. */
    NodePatch *patch;
    if (!strmap_has(&c->node.labels, KEY_CYCLE) && (patch = begin_node_write(c, ACTION_WRITE_NODE)))
        node_patch_set_record(patch, cycle_record_copy(&c->node.record));
    if (!request->asked)
        ask_again(c);
}
