#include "cycle/table.h"

#include "cycle/chores/condition.h"
#include "cycle/chores/own_probation.h"
#include "cycle/chores/pending_reboot.h"
#include "cycle/chores/polls.h"
#include "cycle/chores/recovery.h"
#include "cycle/chores/renew_slot.h"
#include "cycle/chores/stalls.h"
#include "cycle/chores/tidy.h"
#include "cycle/gates.h"
#include "cycle/stages/baseline.h"
#include "cycle/stages/boot.h"
#include "cycle/stages/canary.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/cooling.h"
#include "cycle/stages/cordon.h"
#include "cycle/stages/count.h"
#include "cycle/stages/evict.h"
#include "cycle/stages/healing.h"
#include "cycle/stages/hooks.h"
#include "cycle/stages/others_probation.h"
#include "cycle/stages/record.h"
#include "cycle/stages/resting.h"
#include "cycle/stages/roll_back.h"
#include "cycle/stages/silence.h"
#include "cycle/stages/verdict.h"
#include "cycle/stages/workloads.h"
#include "kured/takeover.h"
#include "queue/coordinator.h"
#include "queue/own_ticket.h"
#include "queue/reclaim.h"
#include "queue/standby.h"
#include "queue/turn.h"

#define TO_START (GATES_TO_START | GATES_OF_OPERATOR | GATES_OF_SETTINGS)
#define TO_GO_ON (GATES_OF_CYCLE | GATES_OF_OPERATOR | GATES_OF_SETTINGS | GATES_OF_SLOT)
/* After the commit, neither a lost slot nor an operator ends the cycle. */
#define TO_REPEAT (GATES_OF_CYCLE | GATES_OF_SETTINGS | GATES_TO_REPEAT)

/* The last stage of each checkpoint makes the write, or awaits the boot, that leads to the next. */
/* clang-format off */
const Stage STAGES[] = {
    {"idle",                 AT_IDLE,         REASON_NONE,         0,         stay_idle},

    {"take slot",            AT_WAITING,      REASON_BLOCKED,      TO_START,  take_slot},

    {"count others",         AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  count_others, .lasting = true},
    {"await probation",      AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  await_probation},
    {"take the baseline",    AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  look_for_baseline},
    {"owe rollback hook",    AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  owe_rollback_hook},
    {"pre-drain hook",       AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  run_pre_drain_hook},
    {"record",               AT_SLOT_TAKEN,   REASON_BLOCKED,      TO_GO_ON,  record_cycle, undo_record},

    {"silence",              AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_silences},
    {"drain delay",          AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_drain_delay},
    {"check again",          AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  check_before_cordon},
    {"cordon",               AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  cordon, undo_cordon, .lasting = true},
    {"check blocking pods",  AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  check_blocking_pods},
    {"heed probation",       AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  heed_probation, .lasting = true},
    {"record a wait",        AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  record_wait, .lasting = true},
    {"record broken pods",   AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  record_broken_replicas, .lasting = true},
    {"give up on a replica", AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  give_up_on_replica, .lasting = true},
    {"check budgets",        AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  check_budgets, .lasting = true},
    {"wait for jobs",        AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_jobs, .lasting = true},
    {"evict",                AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  evict, .lasting = true},
    {"settle",               AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  settle},
    {"await replacements",   AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_replacements},
    {"await inhibitors",     AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_inhibitors},
    {"pre-reboot hook",      AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  run_pre_reboot_hook},
    {"look at probation",    AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  look_at_probation_again},
    {"announce",             AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  announce_reboot},
    {"await announcement",   AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  await_announcement},
    {"commit",               AT_RECORDED,     REASON_DRAINING,     TO_GO_ON,  commit},

    {"await boot",           AT_REQUESTED,    REASON_REBOOTING,    0,         await_boot},

    {"await kubelet",        AT_BOOTED,       REASON_RESTORING,    0,         await_kubelet, .lasting = true},
    {"compare kernel",       AT_BOOTED,       REASON_RESTORING,    0,         compare_kernel},
    {"verify hook",          AT_BOOTED,       REASON_RESTORING,    0,         run_verify_hook},
    {"uncordon",             AT_BOOTED,       REASON_RESTORING,    0,         restore_node},

    {"adopt verdict",        AT_RESTORED,     REASON_COOLING,      0,         adopt_verdict},
    {"rollback hook",        AT_RESTORED,     REASON_ROLLING_BACK, 0,         run_rollback_hook},
    {"await pods",           AT_RESTORED,     REASON_COOLING,      0,         await_pods},
    {"post-reboot hook",     AT_RESTORED,     REASON_COOLING,      0,         run_post_reboot_hook},
    {"await workloads",      AT_RESTORED,     REASON_COOLING,      0,         await_workloads},
    {"await healing",        AT_RESTORED,     REASON_COOLING,      0,         await_healing},
    {"keep watch",           AT_RESTORED,     REASON_COOLING,      0,         keep_watch, .lasting = true},
    {"soak",                 AT_RESTORED,     REASON_COOLING,      0,         soak, .lasting = true},
    {"release delay",        AT_RESTORED,     REASON_COOLING,      0,         await_release_delay, .lasting = true},
    {"judge",                AT_RESTORED,     REASON_COOLING,      0,         judge_health},
    {"rest of the delay",    AT_RESTORED,     REASON_COOLING,      0,         finish_release_delay},
    {"release",              AT_RESTORED,     REASON_COOLING,      0,         release_slot},

    /* A stage or a guard has ended the cycle. This leads to AT_RESTORED. */
    {"roll back",            AT_ROLLING_BACK, REASON_ROLLING_BACK, 0,         roll_back},

    /* The agent has restarted between the commit and the boot. This leads to AT_REQUESTED, whatever happens. */
    {"cordon again",         AT_COMMITTED,    REASON_REBOOTING,    TO_REPEAT, cordon, .lasting = true},
    {"evict again",          AT_COMMITTED,    REASON_REBOOTING,    TO_REPEAT, evict, .lasting = true},
    {"commit again",         AT_COMMITTED,    REASON_REBOOTING,    TO_REPEAT, commit},

    /* The agent has taken kured's place in mid-cycle. This leads to AT_RESTORED. */
    {"await kubelet",        AT_KUREDS_SLOT,  REASON_RESTORING,    0,         await_kubelet, .lasting = true},
    {"verify hook",          AT_KUREDS_SLOT,  REASON_RESTORING,    0,         run_verify_hook},
    {"uncordon for kured",   AT_KUREDS_SLOT,  REASON_RESTORING,    0,         finish_for_kured},

    {"rehearse",             AT_DRY_RUN,      REASON_BLOCKED,      TO_START,  rehearse},
    {"stand still",          AT_STANDSTILL,   REASON_BLOCKED,      0,         stand_still},
};

/* In the order in which their effects get their turn. */
const Chore CHORES[] = {
    {"poll the host",             poll_host,             EVEN_WHILE_BUSY},
    {"look for other releases",   find_other_releases,   BEFORE_STAGES},
    {"keep the cycle's label",    keep_cycle_label,      BEFORE_STAGES},
    {"set the remaining labels",  set_labels_due,        BEFORE_STAGES},
    {"end the count of reboots",  forget_reboot_loop,    BEFORE_STAGES},
    {"follow the pods",           follow_own_pods,       BEFORE_STAGES},
    {"serve the probation",       serve_probation,       BEFORE_STAGES},
    {"mark the node's health",    mark_health,           BEFORE_STAGES},
    {"watch for recovery",        watch_for_recovery,    BEFORE_STAGES},
    {"leave the failed nodes",    leave_failed_nodes,    BEFORE_STAGES},
    {"show the pending reboot",   update_pending_reboot, BEFORE_STAGES},
    {"keep the silences",         keep_silences,         BEFORE_STAGES},
    {"keep the ticket",           keep_ticket,           BEFORE_STAGES},
    {"renew the slot",            renew_slot,            AFTER_STAGES},
    {"judge those on probation",  judge_probation,       AFTER_STAGES},
    {"coordinate",                coordinate,            AFTER_STAGES},
    {"check on the coordinator",  check_on_coordinator,  AFTER_STAGES},
    {"look after the holders",    look_after_holders,    AFTER_STAGES},
    {"report a stall",            report_own_stall,      AFTER_STAGES},
    {"find the API server",       find_api_server,       AFTER_STAGES},
    {"publish the status",        publish_status,        AFTER_STATUS},
};
/* clang-format on */

const size_t STAGE_COUNT = ARRAY_SIZE(STAGES);
const size_t CHORE_COUNT = ARRAY_SIZE(CHORES);

void undo_cycle(const Node *node, NodePatch *patch)
{
    for (size_t row = STAGE_COUNT; row-- > 0;)
        if (STAGES[row].undo)
            STAGES[row].undo(node, patch);
}
