/* Telling people: the log, Events and notifications. */
#include "daemon/internal.h"
#include "notify/template.h"

static const struct {
    const char *reason;
    bool warning, notifies;
} EVENTS[EVENT_COUNT] = {
    [EVENT_CYCLE_STARTED] = {"CycleStarted"},
    [EVENT_DRAINING] = {"Draining", .notifies = true},
    [EVENT_REBOOTING] = {"Rebooting", .notifies = true},
    [EVENT_RESTORED] = {"Restored", .notifies = true},
    [EVENT_LOCK_RELEASED] = {"LockReleased"},
    [EVENT_CANCELLED] = {"RolledBack", .warning = true, .notifies = true},
    [EVENT_FAILED] = {"RolledBack", .warning = true, .notifies = true},
    [EVENT_REBOOT_LOOP] = {"RebootLoop", .warning = true, .notifies = true},
    [EVENT_HALTED] = {"Halted", .warning = true, .notifies = true},
    [EVENT_STALLED] = {"Stalled", .warning = true, .notifies = true},
    [EVENT_SLOT_RECLAIMED] = {"SlotReclaimed", .warning = true},
};

static char *notification(const Daemon *daemon, const CycleEvent *news)
{
    const Settings *settings = daemon->site.settings;
    if (news->kind == EVENT_DRAINING)
        return template_expand(settings->template_drain, news->node);
    if (news->kind == EVENT_REBOOTING)
        return template_expand(settings->template_reboot, news->node);
    /* The template says "uncordoned", which a node that was cordoned before is not. */
    if (news->kind == EVENT_RESTORED && !cycle_node(daemon->cycle)->unschedulable)
        return template_expand(settings->template_uncordon, news->node);
    return xasprintf("Node %s: %s", news->node, news->message);
}

static void report_event(Daemon *daemon, const CycleEvent *news)
{
    const char *reason = EVENTS[news->kind].reason;
    bool warning = EVENTS[news->kind].warning;
    daemon->tallies.news[news->kind]++;
    log_write(warning ? LEVEL_WARNING : LEVEL_INFO,
              (LogField[]){{"event", reason}, {"node", news->node}, {0}}, "%s", news->message);
    kube_events_post(daemon->events, &(KubeEvent){.node = news->node,
                                                  .node_uid = news->node_uid.text,
                                                  .warning = warning,
                                                  .action = "Reboot",
                                                  .reason = reason,
                                                  .note = news->message});
    if (EVENTS[news->kind].notifies) {
        CLEANUP(free) char *text = notification(daemon, news);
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
    for (CycleEvent news; cycle_take_event(daemon->cycle, &news);)
        report_event(daemon, &news);

    const Status *status = cycle_status(daemon->cycle);
    if (status->reason != daemon->logged.reason || !streq(status->message, daemon->logged.message))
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
