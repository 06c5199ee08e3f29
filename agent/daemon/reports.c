#include "daemon/reports.h"

#include "notify/template.h"

#define AT(level) .levels = (1U << (level))
#define ALWAYS .levels = ~0U

static const struct {
    const char *reason;
    bool warning;
    unsigned levels; /* A bit for each NotifyLevel at which it is a notification too. */
} EVENTS[EVENT_COUNT] = {
    [EVENT_CYCLE_STARTED] = {"CycleStarted"},
    [EVENT_DRAINING] = {"Draining", AT(NOTIFY_ALL)},
    [EVENT_INSTALLING] = {"Installing", AT(NOTIFY_ALL)},
    [EVENT_REBOOTING] = {"Rebooting", AT(NOTIFY_ALL)},
    [EVENT_RESTORED] = {"Restored", AT(NOTIFY_ALL)},
    /* The next one tells of it. */
    [EVENT_RESTORED_ON_OLD_KERNEL] = {"Restored"},
    [EVENT_RESTORED_WITHOUT_REBOOT] = {"Restored", AT(NOTIFY_ALL)},
    [EVENT_REVERTED] = {"Reverted", .warning = true, ALWAYS},
    [EVENT_CANNOT_REVERT] = {"CannotRevert", .warning = true, ALWAYS},
    [EVENT_MAINTENANCE] = {"Maintenance", AT(NOTIFY_ALL)},
    [EVENT_HANDED_BACK] = {"Restored", AT(NOTIFY_ALL)},
    [EVENT_SLOT_FREED] = {"LockReleased"},
    [EVENT_CANCELLED] = {"RolledBack", .warning = true, ALWAYS},
    [EVENT_FAILED] = {"RolledBack", .warning = true, ALWAYS},
    [EVENT_REBOOT_LOOP] = {"RebootLoop", .warning = true, ALWAYS},
    [EVENT_HALTED] = {"Halted", .warning = true, ALWAYS},
    [EVENT_STALLED] = {"Stalled", .warning = true, ALWAYS},
    [EVENT_SLOT_RECLAIMED] = {"SlotReclaimed", .warning = true},
    [EVENT_LABEL_REFUSED] = {"LabelRefused", .warning = true, ALWAYS},
    [EVENT_UNHEALTHY] = {"Unhealthy", .warning = true, ALWAYS},
    /* It takes a warning back. */
    [EVENT_RECOVERED] = {"Recovered", ALWAYS},
    [EVENT_WORKLOAD_NOT_BACK] = {"WorkloadNotBack", .warning = true, ALWAYS},
    [EVENT_DRAIN_BLOCKED] = {"DrainBlocked", .warning = true, ALWAYS},
    [EVENT_CYCLE_ENDED] = {"CycleEnded"},
    [EVENT_SILENCE_FAILED] = {"SilenceFailed", .warning = true},
    [EVENT_ROLLOUT_STARTED] = {"RolloutStarted", AT(NOTIFY_SUMMARY)},
    [EVENT_ROLLOUT_ENDED] = {"RolloutEnded", AT(NOTIFY_SUMMARY)},
};

static char *notification(const Daemon *daemon, const CycleEvent *event)
{
    const Settings *settings = daemon->site.settings;
    if (event->kind == EVENT_DRAINING)
        return template_expand(settings->template_drain, event->node);
    if (event->kind == EVENT_REBOOTING)
        return template_expand(settings->template_reboot, event->node);
    /* The template says "uncordoned", which a node that was cordoned before is not. */
    if (event->kind == EVENT_RESTORED && !cycle_facts(daemon->cycle)->node.unschedulable)
        return template_expand(settings->template_uncordon, event->node);
    if (event->kind == EVENT_ROLLOUT_STARTED || event->kind == EVENT_ROLLOUT_ENDED)
        return xstrdup(event->message);
    return xasprintf("Node %s: %s", event->node, event->message);
}

static void report_event(Daemon *daemon, const CycleEvent *event)
{
    const char *reason = EVENTS[event->kind].reason;
    bool warning = EVENTS[event->kind].warning;
    daemon->tallies.events[event->kind]++;
    log_write(warning ? LEVEL_WARNING : LEVEL_INFO,
              (LogField[]){{"event", reason}, {"node", event->node}, {0}}, "%s", event->message);
    kube_events_post(daemon->events, &(KubeEvent){.node = event->node,
                                                  .node_uid = event->node_uid.text,
                                                  .warning = warning,
                                                  .action = "Reboot",
                                                  .reason = reason,
                                                  .note = event->message});
    if (EVENTS[event->kind].levels & 1U << daemon->site.settings->notify_level) {
        CLEANUP(free) char *text = notification(daemon, event);
        notifier_send(daemon->notifier, text);
    }
}

static void report_status(Daemon *daemon, const Status *status)
{
    Phase phase = reason_phase(status->reason);
    Tallies *tallies = &daemon->tallies;
    if (phase != tallies->phase) {
        Usec now = clock_monotonic();
        tallies->time_in[tallies->phase] += now - tallies->phase_since;
        tallies->phase = phase;
        tallies->phase_since = now;
    }
    daemon->logged = *status;
    log_write(reason_is_warning(status->reason) ? LEVEL_WARNING : LEVEL_INFO,
              (LogField[]){{"phase", phase_name(phase)}, {"reason", reason_name(status->reason)}, {0}}, "%s",
              status->message);
}

void report_changes(Daemon *daemon)
{
    for (CycleEvent event; cycle_take_event(daemon->cycle, &event);)
        report_event(daemon, &event);

    const Status *status = &cycle_facts(daemon->cycle)->status;
    if (!status_equal(status, &daemon->logged))
        report_status(daemon, status);
}

void report_trouble(Trouble *trouble, const char *attempt, const char *problem)
{
    Trouble now = {0};
    if (problem)
        TEXT_FORMAT(now.text, "cannot %s: %s", attempt, problem);
    if (streq(now.text, trouble->text))
        return;
    if (problem)
        log_warning("%s; trying again", now.text);
    else
        log_info("can %s again", attempt);
    *trouble = now;
}
