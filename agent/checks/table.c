#include "checks/table.h"

#include "checks/permissions.h"

const CheckProbe CHECK_PROBES[CHECK_COUNT] = {
    [CHECK_SENTINEL] = {probe_sentinel},
    [CHECK_ROLES] = {probe_roles},
    [CHECK_REBOOT_METHOD] = {probe_reboot_method, "reboot method",
                             "it works, as far as can be told without a reboot"},
    [CHECK_INHIBITORS] = {probe_inhibitors, "inhibitors", "none blocks a shutdown", .may_say_no = true},
    [CHECK_BLOCKING_PODS] = {probe_blocking_pods, "blocking pods", "none is on this node",
                             .may_say_no = true},
    [CHECK_ALERTS] = {probe_alerts, "Prometheus", "it answers, and no alert blocks", .may_say_no = true},
    [CHECK_QUERIES] = {probe_queries, "queries", "none has a result", .may_say_no = true},
    [CHECK_PERMISSIONS] = {probe_permissions, "permissions",
                           "the service account has all that the agent needs",
                           .thorough = probe_all_permissions},
    [CHECK_PRE_DRAIN_HOOK] = {probe_pre_drain_hook},
    [CHECK_PRE_REBOOT_HOOK] = {probe_pre_reboot_hook},
    [CHECK_DAEMONS] = {probe_daemons},
    [CHECK_POST_REBOOT_HOOK] = {probe_post_reboot_hook},
};
