#include "doctor/doctor.h"

#include <stdio.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"
#include "calendar/calendar.h"
#include "checks/sentinel.h"
#include "checks/silences.h"
#include "checks/table.h"
#include "checks/updates.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "drain/drain.h"
#include "host/boot.h"
#include "notify/notify.h"
#include "options/options.h"
#include "options/settings_record.h"
#include "probes/alerts.h"

typedef struct Doctor {
    Site site;
    int problems;
    bool answered;
    ProbeResult result;
} Doctor;

PRINTF(4) static void report(Doctor *doctor, bool fine, const char *subject, const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    doctor->problems += !fine;
    printf("%-8s %-14s %s\n", fine ? "fine" : "PROBLEM", subject, line);
    fflush(stdout);
}

static void on_answer(ProbeResult *result, void *userdata)
{
    Doctor *doctor = userdata;
    doctor->result = *result;
    doctor->answered = true;
}

static Answer ask_now(Doctor *doctor, Question *question)
{
    doctor->answered = false;
    probe_start(&doctor->site, question, on_answer, doctor);
    loop_run_until(&doctor->answered);
    return doctor->result.answer;
}

static void examine_sentinel(Doctor *doctor)
{
    Answer answer = ask_now(doctor, probe_sentinel);
    report(doctor, answer != ANSWER_ERROR, "sentinel", "%s",
           answer == ANSWER_YES  ? "a reboot is needed"
           : answer == ANSWER_NO ? "no reboot is needed"
                                 : doctor->result.detail);
}

static void examine_checks(Doctor *doctor)
{
    for (Check check = FIRST_PREFLIGHT; check <= LAST_PREFLIGHT; check++) {
        const CheckProbe *probe = &CHECK_PROBES[check];
        if (!check_applies(doctor->site.settings, check)) {
            report(doctor, true, probe->subject, "not in use");
            continue;
        }
        Answer answer = ask_now(doctor, probe->thorough ? probe->thorough : probe->question);
        bool waits = answer == ANSWER_NO && probe->may_say_no;
        report(doctor, answer == ANSWER_YES || waits, probe->subject, "%s%s",
               waits ? "a reboot would wait: " : "",
               answer == ANSWER_YES ? probe->when_open : doctor->result.detail);
    }
}

/* The check of alerts names only the first few, and assumes that each will end. This finds those that never
 * do. If Prometheus does not answer, examine_checks has reported that. */
static void examine_standing_alerts(Doctor *doctor)
{
    if (doctor->site.settings->prometheus && ask_now(doctor, probe_standing_alerts) == ANSWER_NO)
        report(doctor, false, "alerts", "%s", doctor->result.detail);
}

static void examine_alertmanager(Doctor *doctor)
{
    if (!doctor->site.settings->alertmanager.url)
        return;
    bool fine = ask_now(doctor, probe_alertmanager) == ANSWER_YES;
    report(doctor, fine, "Alertmanager", "%s%s",
           fine ? "it lists its silences" : "cannot list its silences: ", doctor->result.detail);
}

static void examine_health_checks(Doctor *doctor)
{
    if (!check_applies(doctor->site.settings, CHECK_OBJECTS))
        return;
    bool fine = ask_now(doctor, CHECK_PROBES[CHECK_OBJECTS].question) == ANSWER_YES;
    const char *detail = doctor->result.detail;
    report(doctor, fine, "health checks", "%s%s",
           !fine       ? ""
           : detail[0] ? "these are installed, and are waited for: "
                       : "none of their resources is installed",
           detail);
}

static void examine_updates(Doctor *doctor)
{
    if (!installs_updates(doctor->site.settings))
        return;
    Answer answer = ask_now(doctor, probe_self_updating);
    report(doctor, answer == ANSWER_YES, "updates", "%s%s",
           answer == ANSWER_YES  ? "no timer of the host installs by itself"
           : answer == ANSWER_NO ? "the host still installs by itself, under running pods; turn this off: "
                                 : "",
           doctor->result.detail);
}

static void on_drain_surveyed(Answer answer, const char *detail, void *userdata)
{
    ProbeResult result = {.answer = answer};
    TEXT_COPY(result.detail, detail);
    on_answer(&result, userdata);
}

static void examine_drain(Doctor *doctor)
{
    if (!check_applies(doctor->site.settings, CHECK_DRAINED))
        return;
    Drain *drain = drain_new(doctor->site.settings, doctor->site.kube, NULL, NULL);
    doctor->answered = false;
    drain_verify(drain, on_drain_surveyed, doctor);
    loop_run_until(&doctor->answered);
    const DrainReport *found = drain_report(drain);
    if (found->impossible || doctor->result.answer == ANSWER_ERROR)
        report(doctor, false, "drain", "%s%s", found->impossible ? "it could not finish: " : "",
               found->detail);
    else
        report(doctor, true, "drain", "%s", found->refused ? found->detail : "no budget is in its way");
    drain_free(drain);
}

static void examine_node(Doctor *doctor)
{
    Error err;
    CLEANUP(free) char *boot_id = NULL;
    CLEAR(node_clear) Node node = {0};
    if (boot_id_read(&boot_id, &err) < 0 ||
        read_node(doctor->site.kube, doctor->site.settings->node_id, &node, &err) < 0)
        report(doctor, false, "node", "%s; check --node-id", err.text);
    else if (!streq(boot_id, node.boot_id.text))
        report(doctor, false, "node",
               "Node %s reports another boot ID than this machine has; check --node-id and the kubelet",
               node.name);
    else
        report(doctor, true, "node", "this machine is Node %s", node.name);
    if (node.update.problem[0] && installs_updates(doctor->site.settings))
        report(doctor, false, "updates", "the last check has failed: %s", node.update.problem);
}

static void examine_lock(Doctor *doctor)
{
    const Settings *settings = doctor->site.settings;
    Session session = {.kube = doctor->site.kube,
                       .lock_located = true,
                       .given = {.ds_name = settings->ds_name,
                                 .ds_namespace = settings->ds_namespace,
                                 .lock_annotation = settings->lock_annotation}};
    Error err;
    CLEAR(lock_clear) Lock lock = {0};
    char holders[400] = "";
    int r = read_lock(&session, &lock, &err);
    cJSON_Delete(session.daemonset);
    if (r < 0) {
        report(doctor, false, "lock", "%s; check --ds-name and --ds-namespace", err.text);
        return;
    }
    FOR_EACH (slot, lock.slots, lock.count)
        TEXT_LIST_ADD(holders, slot->node);

    Steering pause = lock_pause(&lock, kube_now(doctor->site.kube));
    if (lock.unreadable)
        report(doctor, false, "lock",
               "it cannot be read; correct or remove the annotation %s on the DaemonSet",
               settings->lock_annotation);
    else if (lock_halts(&lock, settings->max_failed_nodes))
        report(doctor, false, "lock",
               "the rollout is halted; see \"kubectl rota status\", then run \"kubectl rota resume\"");
    else
        report(doctor, true, "lock", "%s%s%s", lock.count > 0 ? "held by " : "free", holders,
               pause.set ? steering_text("; the fleet is paused", pause).text : "");
}

static void examine_window(Doctor *doctor)
{
    const Calendar *calendar = doctor->site.settings->calendar;
    Usec now = kube_now(doctor->site.kube), change = calendar_next_change(calendar, now);
    bool open = calendar_is_open(calendar, now);
    if (change != NEVER)
        report(doctor, true, "window", "%s until %s", open ? "open" : "closed",
               calendar_time_text(calendar, change).text);
    else
        report(doctor, open, "window", "%s",
               open ? "always open" : "it never opens again; check --reboot-days, --window and --freeze");
}

static void examine_notification_urls(Doctor *doctor)
{
    const NotifyTargets *targets = doctor->site.settings->notify_targets;
    if (targets)
        FOR_EACH (line, targets->retired.items, targets->retired.count)
            report(doctor, false, "notification", "%s", *line);
}

static void on_notified(void *userdata)
{
    Doctor *doctor = userdata;
    doctor->answered = true;
}

static void examine_notifications(Doctor *doctor)
{
    const Settings *settings = doctor->site.settings;
    if (!settings->notify_targets) {
        report(doctor, false, "notification", "there is nowhere to send one; set --notify-url");
        return;
    }
    Notifier *notifier = notifier_new(doctor->site.http, settings->notify_targets, on_notified, doctor);
    CLEANUP(free)
    char *message = xasprintf("This is a test notification from rota on node %s", settings->node_id);
    notifier_send(notifier, message);
    doctor->answered = notifier_is_idle(notifier);
    loop_run_until(&doctor->answered);
    const char *failure = notifier_last_failure(notifier);
    report(doctor, !failure, "notification", "%s", failure ? failure : "a test notification was delivered");
    notifier_free(notifier);
}

static int find_settings(const StrList *flags, Settings **ret, Error *err)
{
    if (flags->count == 0)
        return settings_read_own(ret, err) < 0
                   ? error_wrap(
                         err,
                         "run this in the agent's pod, by \"kubectl exec\", or give it the agent's flags")
                   : 0;
    int r = settings_parse((int)flags->count, flags->items, environ, ret, err);
    return r > 0 || (r == 0 && is_empty((*ret)->node_id))
               ? error_set(err, -EINVAL, "--node-id or KURED_NODE_ID must name this node")
               : r;
}

static void on_interrupt([[maybe_unused]] void *userdata)
{
    _exit(EXIT_FAILURE);
}

int command_doctor(int argc, char **argv)
{
    bool notify = false;
    CLEAR(strlist_clear) StrList flags = {0};
    for (int i = 0; i < argc; i++) {
        if (streq(argv[i], "--notify"))
            notify = true;
        else
            strlist_add(&flags, argv[i]);
    }

    Error err;
    CLEANUP(settings_free) Settings *settings = NULL;
    CLEANUP(http_client_free) HttpClient *http = http_client_new();
    CLEANUP(kube_free) Kube *kube = NULL;
    if (find_settings(&flags, &settings, &err) < 0 || kube_new_in_cluster(http, &kube, &err) < 0) {
        fprintf(stderr, "rota: %s\n", err.text);
        return EXIT_USAGE;
    }
    loop_on_termination(on_interrupt, NULL);

    Doctor doctor = {.site = {settings, http, kube}};
    examine_sentinel(&doctor);
    examine_checks(&doctor);
    examine_standing_alerts(&doctor);
    examine_alertmanager(&doctor);
    examine_health_checks(&doctor);
    examine_updates(&doctor);
    examine_drain(&doctor);
    examine_node(&doctor);
    examine_lock(&doctor);
    examine_window(&doctor);
    examine_notification_urls(&doctor);
    if (notify)
        examine_notifications(&doctor);
    return doctor.problems > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
