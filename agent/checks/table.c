#include "checks/table.h"

#include "checks/hooks.h"
#include "checks/objects.h"
#include "checks/permissions.h"
#include "checks/pod_lists.h"
#include "checks/pods.h"
#include "checks/pool.h"
#include "checks/reboot.h"
#include "checks/sentinel.h"
#include "checks/sentinel_files.h"
#include "checks/sentinel_kernel.h"
#include "checks/silences.h"
#include "checks/trial_boot.h"
#include "checks/updates.h"
#include "probes/alerts.h"
#include "probes/lease.h"
#include "probes/tools.h"

const CheckProbe CHECK_PROBES[CHECK_COUNT] = {
    [CHECK_SENTINEL] = {probe_sentinel},
    [CHECK_ROLES] = {probe_all_permissions},
    [CHECK_REBOOT_METHOD] = {probe_reboot_method, "reboot method",
                             "it works, as far as can be told without a reboot"},
    [CHECK_POOL] = {probe_pool, "pool", "this is the node's only agent under the lock"},
    [CHECK_INHIBITORS] = {probe_inhibitors, "inhibitors", "none blocks a shutdown", .may_say_no = true},
    [CHECK_BLOCKING_PODS] = {probe_blocking_pods, "blocking pods", "none is on this node",
                             .may_say_no = true},
    [CHECK_ALERTS] = {probe_alerts, "Prometheus", "it answers, and no alert blocks", .may_say_no = true},
    [CHECK_QUERIES] = {probe_queries, "queries", "none has a result", .may_say_no = true},
    [CHECK_BOOT_LOADER] = {probe_boot_loader, "trial boot", "the boot loader can boot a kernel once"},
    [CHECK_PERMISSIONS] = {probe_cluster_permissions, "permissions",
                           "the service account has all that the agent needs",
                           .thorough = probe_all_permissions},
    [CHECK_OTHER_TOOLS] = {probe_other_tools, "other tools", "none has a pod or a Lease on this node",
                           .may_say_no = true},
    [CHECK_NO_REBOOT_QUEUED] = {probe_no_reboot_queued},
    [CHECK_OWN_PODS] = {probe_own_pods},
    [CHECK_PEERS_PODS] = {probe_pods_on_nodes},
    [CHECK_PROBATION_PODS] = {probe_pods_on_nodes},
    [CHECK_DISPLACED_PODS] = {probe_displaced_pods},
    [CHECK_CONTROLLERS] = {probe_controllers},
    [CHECK_OBJECTS] = {probe_objects},
    [CHECK_SILENCED] = {probe_open_silences},
    [CHECK_UNSILENCED] = {probe_end_silences},
    [CHECK_LEASED] = {probe_take_lease},
    [CHECK_UNLEASED] = {probe_return_lease},
    [CHECK_TRIAL_ARMED] = {probe_trial_step},
    [CHECK_TRIAL_RENEWED] = {probe_renew_trial_timer},
    [CHECK_TRIAL_PINNED] = {probe_trial_step},
    [CHECK_TRIAL_CLEARED] = {probe_trial_step},
    [CHECK_UPDATES] = {probe_updates},
    [CHECK_INSTALLED] = {probe_install},
    [CHECK_PATCHED] = {probe_patched},
};

Probe *probe_start_check(const Site *site, Check check, Subjects subjects, ProbeFn *done, void *userdata)
{
    Probe *probe = probe_new(site, done, userdata);
    probe->subjects = subjects;
    probe->index = check_is_hook(check) ? check - CHECK_FIRST_HOOK : 0;
    (check_is_hook(check) ? probe_hook : CHECK_PROBES[check].question)(probe);
    return probe;
}

bool probes_enter_host(const Settings *settings)
{
    FOR_EACH (hook, settings->hooks, HOOK_COUNT)
        if (hook->command.count > 0)
            return true;
    return settings->reboot_method == REBOOT_COMMAND || settings->sentinel_command.count > 0 ||
           (settings->sentinel_presets & PRESET_RHEL) || sentinel_files_enter_host(settings) ||
           sentinel_kernel_enters_host(settings);
}
