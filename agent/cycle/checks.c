#include "cycle/checks.h"

bool check_applies(const Settings *settings, Check check)
{
    switch (check) {
    case CHECK_BLOCKING_PODS:
        return settings->blocking_pod_selectors.count > 0;
    case CHECK_ALERTS:
        return settings->prometheus;
    case CHECK_QUERIES:
        return settings->blocking_queries.count > 0;
    case CHECK_PRE_DRAIN_HOOK:
        return hook_is_set(&settings->pre_drain_hook);
    case CHECK_DRAINED:
        return !settings->skip_drain;
    case CHECK_PRE_REBOOT_HOOK:
        return hook_is_set(&settings->pre_reboot_hook);
    case CHECK_DAEMONS:
        return settings->daemonset_ready_timeout > 0;
    case CHECK_POST_REBOOT_HOOK:
        return hook_is_set(&settings->post_reboot_hook);
    default:
        return true;
    }
}
