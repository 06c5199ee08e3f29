/* Every label and annotation that rota reads or writes, but the lock's, which is a flag. */
#pragma once

#define KEY_PREFIX "rota.reboot/"

/* On a Node, by its agent. */
#define KEY_CYCLE "rota.reboot/cycle"
#define KEY_CYCLE_RECORD "rota.reboot/undo"
#define KEY_KEPT "rota.reboot/kept"
#define KEY_HISTORY "rota.reboot/history"
#define KEY_PENDING_REBOOT "rota.reboot/notice"
#define KEY_PROBATION "rota.reboot/probation"
#define KEY_UNHEALTHY "rota.reboot/unhealthy"
#define KEY_TICKET "rota.reboot/ticket"
#define KEY_UPDATE "rota.reboot/update"
#define KEY_KURED_IN_PROGRESS "weave.works/kured-reboot-in-progress"
#define KEY_KURED_MOST_RECENT "weave.works/kured-most-recent-reboot-needed"
#define KEY_AUTOSCALER_KEEP "cluster-autoscaler.kubernetes.io/scale-down-disabled"
#define KEY_KARPENTER_KEEP "karpenter.sh/do-not-disrupt"
#define KEY_NO_LOAD_BALANCERS "node.kubernetes.io/exclude-from-external-load-balancers"

/* On a Node, by others. */
#define KEY_HOLD "rota.reboot/hold"
#define KEY_APPROVED "rota.reboot/approved"
#define KEY_REQUESTED "rota.reboot/requested"
#define KEY_MAINTENANCE "rota.reboot/maintenance"
#define KEY_EXCUSED "rota.reboot/excused"
#define KEY_PRIORITY "rota.reboot/priority"
#define KEY_CONTROL_PLANE "node-role.kubernetes.io/control-plane"

/* On the DaemonSet. */
#define KEY_AGENT "rota.reboot/agent"
#define KEY_LOCK_NAME "rota.reboot/lock"
#define KEY_PAUSED "rota.reboot/paused"
#define KEY_HELD_KERNELS "rota.reboot/held-kernels"
#define KEY_APPROVED_KERNELS "rota.reboot/approved-kernels"
#define KEY_HELD_UPDATES "rota.reboot/held-updates"
#define KEY_APPROVED_UPDATES "rota.reboot/approved-updates"
#define KEY_FAILED_NODES "rota.reboot/failed-nodes"
#define KEY_COORDINATOR "rota.reboot/coordinator"
#define KEY_CALL "rota.reboot/call"
#define KEY_STALLED "rota.reboot/stalled"

/* On a Pod, by its agent. */
#define KEY_SETTINGS "rota.reboot/settings"

/* On a Pod, by the chart. */
#define KEY_AGENT_OF "rota.reboot/agent-of"
#define KEY_UNINSTALL_HOOK "rota.reboot/uninstall-hook"

#define CONDITION_TYPE "RebootRequired"
/* The reason of the pause with which the chart's uninstall hook has the agents take their tickets off. */
#define PAUSED_TO_UNINSTALL "uninstalling"
