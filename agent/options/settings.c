#include "options/settings.h"

#include "calendar/calendar.h"
#include "notify/targets.h"
#include "prometheus/prometheus.h"

void settings_free(Settings *settings)
{
    if (!settings)
        return;
    free(settings->node_id);
    free(settings->cluster_name);
    free(settings->sentinel_file);
    strlist_clear(&settings->sentinel_command);
    strlist_clear(&settings->update_check_command);
    strlist_clear(&settings->update_command);
    free(settings->ds_name);
    free(settings->ds_namespace);
    free(settings->lock_annotation);
    free(settings->pool);
    free(settings->topology_key);
    calendar_free(settings->calendar);
    strlist_clear(&settings->blocking_pod_selectors);
    prometheus_free(settings->prometheus);
    strlist_clear(&settings->blocking_queries);
    free(settings->liveness_query);
    free(settings->drain_pod_selector);
    strlist_clear(&settings->drain_wait_selectors);
    strlist_clear(&settings->reboot_command);
    health_checks_clear(&settings->health_checks);
    FOR_EACH (hook, settings->hooks, HOOK_COUNT) {
        free(hook->url);
        strlist_clear(&hook->command);
    }
    strmap_clear(&settings->pre_reboot_labels);
    strmap_clear(&settings->post_reboot_labels);
    free(settings->prefer_no_schedule_taint);
    notify_targets_free(settings->notify_targets);
    free(settings->template_drain);
    free(settings->template_reboot);
    free(settings->template_uncordon);
    endpoint_clear(&settings->alertmanager);
    strlist_clear(&settings->silences);
    free(settings->metrics_host);
    FOR_EACH (flag, settings->given, settings->given_count)
        strlist_clear(&flag->values);
    free(settings->given);
    strlist_clear(&settings->warnings);
    free(settings);
}
