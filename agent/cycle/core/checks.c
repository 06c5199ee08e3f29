#include "cycle/core/checks.h"

bool check_applies(const Settings *settings, Check check)
{
    switch (check) {
    case CHECK_POOL:
        return settings->pool || settings->concurrency.percent;
    case CHECK_BLOCKING_PODS:
        return settings->blocking_pod_selectors.count > 0;
    case CHECK_ALERTS:
        return settings->prometheus;
    case CHECK_QUERIES:
        return settings->blocking_queries.count > 0;
    case CHECK_BOOT_LOADER:
        return settings->trial_boot;
    case CHECK_UPDATES:
    case CHECK_PATCHED:
        return installs_updates(settings);
    case CHECK_DRAINED:
        return !settings->skip_drain || settings->drain_wait_selectors.count > 0;
    case CHECK_OWN_PODS:
        return settings->daemonset_ready_timeout > 0;
    case CHECK_OBJECTS:
        return settings->daemonset_ready_timeout > 0 && settings->health_checks.count > 0;
    case CHECK_SILENCED:
    case CHECK_UNSILENCED:
        return settings->alertmanager.url;
    default:
        return !check_is_hook(check) || hook_is_set(&settings->hooks[check - CHECK_FIRST_HOOK]);
    }
}
