#include "cycle/table.h"

#include "cycle/chores/condition.h"
#include "cycle/chores/coordinator.h"
#include "cycle/chores/own_probation.h"
#include "cycle/chores/own_ticket.h"
#include "cycle/chores/own_trial.h"
#include "cycle/chores/pending_reboot.h"
#include "cycle/chores/pending_update.h"
#include "cycle/chores/polls.h"
#include "cycle/chores/reclaim.h"
#include "cycle/chores/recovery.h"
#include "cycle/chores/renew_slot.h"
#include "cycle/chores/stalls.h"
#include "cycle/chores/standby.h"
#include "cycle/chores/tidy.h"
#include "cycle/core/gates.h"
#include "cycle/core/update.h"
#include "cycle/stages/baseline.h"
#include "cycle/stages/boot.h"
#include "cycle/stages/canary.h"
#include "cycle/stages/cooling.h"
#include "cycle/stages/cordon.h"
#include "cycle/stages/count.h"
#include "cycle/stages/evict.h"
#include "cycle/stages/healing.h"
#include "cycle/stages/hooks.h"
#include "cycle/stages/install.h"
#include "cycle/stages/kured.h"
#include "cycle/stages/maintenance.h"
#include "cycle/stages/other_tools.h"
#include "cycle/stages/others_probation.h"
#include "cycle/stages/reboot.h"
#include "cycle/stages/record.h"
#include "cycle/stages/resting.h"
#include "cycle/stages/restoration.h"
#include "cycle/stages/roll_back.h"
#include "cycle/stages/silence.h"
#include "cycle/stages/trial.h"
#include "cycle/stages/turn.h"
#include "cycle/stages/verdict.h"
#include "cycle/stages/workloads.h"

#define TO_START (GATES_TO_START | GATES_OF_OPERATOR | GATES_OF_SETTINGS)
#define TO_GO_ON (GATES_OF_CYCLE | GATES_OF_OPERATOR | GATES_OF_SETTINGS | GATES_OF_SLOT)
/* After the commit, neither a lost slot nor an operator ends the cycle. */
#define TO_REPEAT (GATES_OF_CYCLE | GATES_OF_SETTINGS | GATES_TO_REPEAT)

static Checkpoint locate_reboot(const Facts *facts)
{
    Usec cycle = facts->node.record.cycle;
    /* Any boot counts, so a node that lost its power in mid-drain is restored too. */
    if (!id_equal(&facts->node.record.boot_id, &facts->boot_id))
        return revert_need(facts) == ANSWER_YES ? AT_GOING_BACK : AT_BOOTED;
    if (has_reached(facts, cycle, AT_ROLLING_BACK))
        return AT_ROLLING_BACK;
    if (facts->requests.made == cycle || has_reached(facts, cycle, AT_REQUESTED))
        return AT_REQUESTED;
    return facts->requests.inherited == cycle ? AT_COMMITTED : AT_RECORDED;
}

static Checkpoint locate_update(const Facts *facts)
{
    const Node *node = &facts->node;
    const CycleRecord *record = &node->record;
    if (!record->install_began)
        return has_reached(facts, record->cycle, AT_ROLLING_BACK) ? AT_ROLLING_BACK : AT_RECORDED;
    if (has_reached(facts, record->cycle, AT_NOT_INSTALLED))
        return AT_NOT_INSTALLED;
    if (!record->installed)
        return node_has_failed_in_cycle(node) ? AT_INSTALL_FAILED : AT_INSTALLING;
    /* A verify hook that has failed has opened the verdict. */
    if (id_equal(&record->boot_id, &facts->boot_id) &&
        (has_reached(facts, record->cycle, AT_NOT_REBOOTING) || node->history.health.cycle == record->cycle))
        return AT_NOT_REBOOTING;
    Checkpoint as_reboot = locate_reboot(facts);
    return as_reboot == AT_RECORDED || as_reboot == AT_ROLLING_BACK ? AT_INSTALLED : as_reboot;
}

static Checkpoint locate_maintenance(const Facts *facts)
{
    if (node_is_in_maintenance(&facts->node))
        return node_is_handed_back(&facts->node) ? AT_HANDED_BACK : AT_IN_MAINTENANCE;
    return has_reached(facts, facts->node.record.cycle, AT_ROLLING_BACK) ? AT_ROLLING_BACK : AT_RECORDED;
}

/* clang-format off */
/* If several call for a cycle, the last gets it. */
const PurposeRow PURPOSES[PURPOSE_COUNT] = {
    [PURPOSE_REBOOT]      = {reboot_need,      locate_reboot},
    [PURPOSE_UPDATE]      = {update_need,      locate_update},
    [PURPOSE_REVERT]      = {revert_need,      locate_reboot,      give_up_on_stopping_pods},
    [PURPOSE_MAINTENANCE] = {maintenance_need, locate_maintenance, insist_on_drain},
};

/* A checkpoint is done when its last stage's write, or the boot, shows in the records. docs/architecture.md draws
 * this table. */
const Transition TRANSITIONS[] = {
    /* from           on done        on cancel        on fail */
    {AT_IDLE,         AT_WAITING,    AT_IDLE,         AT_IDLE},
    {AT_WAITING,      AT_SLOT_TAKEN, AT_WAITING,      AT_WAITING},
    {AT_SLOT_TAKEN,   AT_RECORDED,   AT_RESTORED,     AT_RESTORED},

    {AT_RECORDED,     AT_REQUESTED,  AT_ROLLING_BACK, AT_ROLLING_BACK, FOR_BOOTS},
    {AT_COMMITTED,    AT_REQUESTED,  AT_REQUESTED,    AT_REQUESTED,    MAY_BOOT},
    {AT_REQUESTED,    AT_BOOTED,     AT_ROLLING_BACK, AT_ROLLING_BACK, FOR_BOOTS},
    {AT_BOOTED,       AT_RESTORED,   AT_BOOTED,       AT_BOOTED,       MAY_BOOT},
    {AT_GOING_BACK,   AT_BOOTED,     AT_GOING_BACK,   AT_GOING_BACK,   MAY_BRING_KERNEL},

    {AT_RECORDED,       AT_INSTALLING, AT_ROLLING_BACK,   AT_ROLLING_BACK,   FOR_UPDATE},
    /* A failure that has changed the host fails the verdict instead, which leads to AT_INSTALL_FAILED. */
    {AT_INSTALLING,     AT_INSTALLED,  AT_NOT_INSTALLED,  AT_NOT_INSTALLED,  FOR_UPDATE},
    {AT_NOT_INSTALLED,  AT_RESTORED,   AT_NOT_INSTALLED,  AT_NOT_INSTALLED,  FOR_UPDATE},
    {AT_INSTALL_FAILED, AT_RESTORED,   AT_INSTALL_FAILED, AT_INSTALL_FAILED, FOR_UPDATE},
    {AT_INSTALLED,      AT_REQUESTED,  AT_NOT_REBOOTING,  AT_NOT_REBOOTING,  FOR_UPDATE},
    {AT_REQUESTED,      AT_BOOTED,     AT_NOT_REBOOTING,  AT_NOT_REBOOTING,  FOR_UPDATE},
    {AT_NOT_REBOOTING,  AT_RESTORED,   AT_NOT_REBOOTING,  AT_NOT_REBOOTING,  FOR_UPDATE},

    {AT_RECORDED,       AT_IN_MAINTENANCE, AT_ROLLING_BACK,   AT_ROLLING_BACK,   FOR_MAINTENANCE},
    {AT_IN_MAINTENANCE, AT_HANDED_BACK,    AT_IN_MAINTENANCE, AT_IN_MAINTENANCE, FOR_MAINTENANCE},
    {AT_HANDED_BACK,    AT_RESTORED,       AT_HANDED_BACK,    AT_HANDED_BACK,    FOR_MAINTENANCE},

    {AT_ROLLING_BACK, AT_RESTORED,   AT_ROLLING_BACK, AT_ROLLING_BACK},
    {AT_KUREDS_SLOT,  AT_RESTORED,   AT_KUREDS_SLOT,  AT_KUREDS_SLOT},
    {AT_RESTORED,     AT_IDLE,       AT_RESTORED,     AT_RESTORED},
};

const CheckpointRow CHECKPOINTS[CHECKPOINT_COUNT] = {
    [AT_IDLE]         = {"idle",         OUTSIDE_CYCLE,          0,         REASON_NONE},
    [AT_WAITING]      = {"waiting",      OUTSIDE_CYCLE | QUEUED, TO_START,  REASON_BLOCKED},
    [AT_SLOT_TAKEN]   = {"slot taken",   PREPARING,              TO_GO_ON,  REASON_BLOCKED},
    [AT_RECORDED]     = {"recorded",     TAKEN_OUT | DRAINING,   TO_GO_ON,  REASON_DRAINING},
    [AT_ROLLING_BACK] = {"rolling back", UNDOING,                0,         REASON_ROLLING_BACK},
    [AT_RESTORED]     = {"restored",     ENDING,                 0,         REASON_COOLING},

    [AT_REQUESTED]    = {"requested",    TAKEN_OUT,              0,         REASON_REBOOTING},
    /* Whatever holds a second request up, the first may take effect at any moment. */
    [AT_COMMITTED]    = {"committed",    TAKEN_OUT,              TO_REPEAT, REASON_REBOOTING, REBOOTING_MESSAGE},
    [AT_BOOTED]       = {"booted",       RETURNING,              0,         REASON_RESTORING},
    [AT_GOING_BACK]   = {"going back",   RETURNING,              GATES_TO_GO_BACK, REASON_RESTORING},

    [AT_INSTALLING]     = {"installing",     TAKEN_OUT,          0,         REASON_INSTALLING},
    [AT_NOT_INSTALLED]  = {"not installed",  UNDOING,            0,         REASON_ROLLING_BACK},
    [AT_INSTALL_FAILED] = {"install failed", RETURNING,          0,         REASON_UNHEALTHY},
    [AT_INSTALLED]      = {"installed",      TAKEN_OUT,          0,         REASON_INSTALLING},
    [AT_NOT_REBOOTING]  = {"not rebooting",  RETURNING,          0,         REASON_RESTORING},

    [AT_IN_MAINTENANCE] = {"in maintenance", TAKEN_OUT,          0,         REASON_MAINTENANCE},
    [AT_HANDED_BACK]    = {"handed back",    RETURNING,          0,         REASON_RESTORING},

    [AT_KUREDS_SLOT]  = {"kured's slot", TAKING_OVER,            0,         REASON_RESTORING},
    [AT_DRY_RUN]      = {"dry run",      OUTSIDE_CYCLE,          TO_START,  REASON_BLOCKED},
    [AT_STANDSTILL]   = {"standstill",   STANDING_STILL,         0,         REASON_BLOCKED},
};

const Stage STAGES[] = {
    {"idle",                 AT_IDLE,         stay_idle},

    {"take slot",            AT_WAITING,      take_slot},

    {"count others",         AT_SLOT_TAKEN,   count_others, .lasting = true},
    {"await probation",      AT_SLOT_TAKEN,   await_probation},
    {"spare this node",      AT_SLOT_TAKEN,   spare_this_node, .lasting = true},
    {"confirm the update",   AT_SLOT_TAKEN,   confirm_update, FOR_UPDATE},
    {"take the Lease",       AT_SLOT_TAKEN,   take_lease},
    {"take the baseline",    AT_SLOT_TAKEN,   look_for_baseline},
    {"owe rollback hook",    AT_SLOT_TAKEN,   owe_rollback_hook},
    {"pre-drain hook",       AT_SLOT_TAKEN,   run_pre_drain_hook},
    {"record",               AT_SLOT_TAKEN,   record_cycle, .undo = undo_record},

    {"silence",              AT_RECORDED,     await_silences},
    {"drain delay",          AT_RECORDED,     await_drain_delay},
    {"check the host again", AT_RECORDED,     check_host_before_cordon, MAY_BOOT},
    {"check the pods again", AT_RECORDED,     check_pods_before_cordon},
    {"yield to other tools", AT_RECORDED,     yield_to_other_tools, .lasting = true},
    {"cordon",               AT_RECORDED,     cordon, .undo = undo_cordon, .lasting = true},
    {"check blocking pods",  AT_RECORDED,     check_blocking_pods},
    {"heed probation",       AT_RECORDED,     heed_probation, .lasting = true},
    {"record a wait",        AT_RECORDED,     record_wait, .lasting = true},
    {"record broken pods",   AT_RECORDED,     record_broken_replicas, .lasting = true},
    {"give up on a replica", AT_RECORDED,     give_up_on_replica, .lasting = true},
    {"check budgets",        AT_RECORDED,     check_budgets, .lasting = true},
    {"wait for jobs",        AT_RECORDED,     await_jobs, .lasting = true},
    {"evict",                AT_RECORDED,     evict, .lasting = true},
    {"settle",               AT_RECORDED,     settle},
    {"await replacements",   AT_RECORDED,     await_replacements},
    {"await inhibitors",     AT_RECORDED,     await_inhibitors, MAY_BOOT},
    {"pre-reboot hook",      AT_RECORDED,     run_pre_reboot_hook},
    {"look at the kernels",  AT_RECORDED,     look_at_kernels, FOR_REBOOT},
    {"open a trial",         AT_RECORDED,     open_trial, FOR_REBOOT},
    {"arm the trial",        AT_RECORDED,     arm_trial, FOR_REBOOT},
    {"pin the old kernel",   AT_RECORDED,     pin_previous_kernel, FOR_REVERT},
    {"look at probation",    AT_RECORDED,     look_at_probation_again},
    {"announce",             AT_RECORDED,     announce_reboot, FOR_BOOTS},
    {"await announcement",   AT_RECORDED,     await_announcement, FOR_BOOTS},
    {"commit and request",   AT_RECORDED,     request_reboot, FOR_BOOTS},
    {"list the pods again",  AT_RECORDED,     list_pods_for_commit, FOR_MAINTENANCE | FOR_UPDATE},
    {"commit and hand over", AT_RECORDED,     hand_over, FOR_MAINTENANCE},
    {"commit to install",    AT_RECORDED,     commit_to_install, FOR_UPDATE, .undo = undo_install},

    {"keep the cordon",      AT_INSTALLING,   keep_cordoned, .lasting = true},
    {"install",              AT_INSTALLING,   install},

    {"roll back",            AT_NOT_INSTALLED, roll_back},

    {"stay out",             AT_INSTALL_FAILED, stay_out_after_failure},

    {"ask the sentinel",     AT_INSTALLED,    require_need_for_reboot, .lasting = true},
    {"cordon again",         AT_INSTALLED,    cordon, .lasting = true},
    {"evict again",          AT_INSTALLED,    evict, .lasting = true},
    {"await inhibitors",     AT_INSTALLED,    await_inhibitors},
    {"look at the kernels",  AT_INSTALLED,    look_at_kernels},
    {"heed held kernels",    AT_INSTALLED,    heed_kernel_holds, .lasting = true},
    {"open a trial",         AT_INSTALLED,    open_trial},
    {"arm the trial",        AT_INSTALLED,    arm_trial},
    {"announce",             AT_INSTALLED,    announce_reboot},
    {"await announcement",   AT_INSTALLED,    await_announcement},
    {"commit and request",   AT_INSTALLED,    request_reboot_after_install},

    {"await kubelet",        AT_NOT_REBOOTING, await_kubelet, .lasting = true},
    {"verify hook",          AT_NOT_REBOOTING, run_verify_hook},
    {"uncordon",             AT_NOT_REBOOTING, restore_after_install},

    {"await boot",           AT_REQUESTED,    await_boot},

    {"await kubelet",        AT_BOOTED,       await_kubelet, .lasting = true},
    {"await the trial",      AT_BOOTED,       await_trial, .lasting = true},
    {"compare kernel",       AT_BOOTED,       compare_kernel, MAY_BRING_KERNEL},
    {"verify hook",          AT_BOOTED,       run_verify_hook},
    {"uncordon",             AT_BOOTED,       restore_after_boot},

    {"go back",              AT_GOING_BACK,   go_back_while_cordoned},

    {"stay in maintenance",  AT_IN_MAINTENANCE, stay_in_maintenance},

    {"await kubelet",        AT_HANDED_BACK,  await_kubelet, .lasting = true},
    {"await a shutdown",     AT_HANDED_BACK,  await_shutdown},
    {"verify hook",          AT_HANDED_BACK,  run_verify_hook},
    {"uncordon",             AT_HANDED_BACK,  restore_after_maintenance},

    {"await the trial",      AT_RESTORED,     await_trial, .lasting = true},
    {"adopt verdict",        AT_RESTORED,     adopt_verdict},
    {"rollback hook",        AT_RESTORED,     run_rollback_hook, .reason = REASON_ROLLING_BACK},
    {"await pods",           AT_RESTORED,     await_pods},
    {"post-reboot hook",     AT_RESTORED,     run_post_reboot_hook},
    {"verify the update",    AT_RESTORED,     verify_update},
    {"await workloads",      AT_RESTORED,     await_workloads},
    {"await healing",        AT_RESTORED,     await_healing},
    {"keep watch",           AT_RESTORED,     keep_watch, .lasting = true},
    {"soak",                 AT_RESTORED,     soak, .lasting = true},
    {"release delay",        AT_RESTORED,     await_release_delay, .lasting = true},
    {"judge",                AT_RESTORED,     judge_health},
    {"rest of the delay",    AT_RESTORED,     finish_release_delay},
    {"free the slot",        AT_RESTORED,     free_slot},

    {"roll back",            AT_ROLLING_BACK, roll_back},

    {"cordon again",         AT_COMMITTED,    cordon, .lasting = true},
    {"evict again",          AT_COMMITTED,    evict, .lasting = true},
    {"request again",        AT_COMMITTED,    request_reboot_again},

    {"await kubelet",        AT_KUREDS_SLOT,  await_kubelet, .lasting = true},
    {"verify hook",          AT_KUREDS_SLOT,  run_verify_hook},
    {"uncordon for kured",   AT_KUREDS_SLOT,  finish_for_kured},

    {"rehearse",             AT_DRY_RUN,      rehearse},
    {"stand still",          AT_STANDSTILL,   stand_still},
};

/* In the order in which their effects get their turn. */
const Chore CHORES[] = {
    {"poll the host",             poll_host,             EVEN_WHILE_BUSY},
    {"look for other releases",   find_other_releases,   BEFORE_STAGES},
    {"keep the cycle's label",    keep_cycle_label,      BEFORE_STAGES},
    {"set the remaining labels",  set_labels_due,        BEFORE_STAGES},
    {"end the count of reboots",  forget_reboot_loop,    BEFORE_STAGES},
    {"admit autoscalers again",   admit_autoscalers,     BEFORE_STAGES},
    {"note a removal",            note_own_removal,      BEFORE_STAGES},
    {"follow the trial boot",     follow_trial,          BEFORE_STAGES},
    {"follow the pods",           follow_own_pods,       BEFORE_STAGES},
    {"serve the probation",       serve_probation,       BEFORE_STAGES},
    {"mark the node's health",    mark_health,           BEFORE_STAGES},
    {"watch for recovery",        watch_for_recovery,    BEFORE_STAGES},
    {"leave the failed nodes",    leave_failed_nodes,    BEFORE_STAGES},
    {"look for updates",          look_for_updates,      BEFORE_STAGES},
    {"show the pending reboot",   update_pending_reboot, BEFORE_STAGES},
    {"keep the silences",         keep_silences,         BEFORE_STAGES},
    {"keep the Lease",            keep_lease,            BEFORE_STAGES},
    {"keep the ticket",           keep_ticket,           BEFORE_STAGES, .queues = true},
    {"renew the slot",            renew_slot,            AFTER_STAGES},
    {"judge those on probation",  judge_probation,       AFTER_STAGES},
    {"coordinate",                coordinate,            AFTER_STAGES, .queues = true},
    {"check on the coordinator",  check_on_coordinator,  AFTER_STAGES, .queues = true},
    {"look after the holders",    look_after_holders,    AFTER_STAGES},
    {"report a stall",            report_own_stall,      AFTER_STAGES},
    {"find the API server",       find_api_server,       AFTER_STAGES},
    {"publish the status",        publish_status,        AFTER_STATUS},
};
/* clang-format on */

const size_t TRANSITION_COUNT = ARRAY_SIZE(TRANSITIONS);
const size_t STAGE_COUNT = ARRAY_SIZE(STAGES);
const size_t CHORE_COUNT = ARRAY_SIZE(CHORES);

Checkpoint successor(Purpose purpose, Checkpoint from, ResultKind ending)
{
    FOR_EACH (row, TRANSITIONS, TRANSITION_COUNT)
        if (row->from == from && purpose_has_row(purpose, row->only))
            return ending == DONE ? row->on_done : ending == CANCEL ? row->on_cancel : row->on_fail;
    return from;
}

void undo_cycle(const Node *node, NodePatch *patch)
{
    for (size_t row = STAGE_COUNT; row-- > 0;)
        if (STAGES[row].undo)
            STAGES[row].undo(node, patch);
}
