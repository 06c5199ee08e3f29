#include "daemon/routes.h"

#include "cycle/core/rollout.h"
#include "cycle/core/standing.h"
#include "metrics/exposition.h"

static double seconds(Usec time)
{
    return (double)time / SECONDS;
}

static void gauge(Exposition *out, const char *name, const char *help, double value)
{
    exposition_begin(out, name, "gauge", help);
    exposition_sample(out, NULL, NULL, value);
}

static void write_node_state(Exposition *out, const Daemon *daemon)
{
    const Node *node = &cycle_facts(daemon->cycle)->node;
    bool required = reboot_need(cycle_facts(daemon->cycle)) == ANSWER_YES;
    gauge(out, "kured_reboot_required", "Whether the node needs a reboot.", required);
    gauge(out, "rota_reboot_required_since_timestamp_seconds", "Since when the node needs a reboot, or 0.",
          required && node->condition.required == ANSWER_YES ? seconds(node->condition.required_since) : 0);
    gauge(out, "rota_last_reboot_timestamp_seconds", "When the node came back from its last cycle, or 0.",
          seconds(node->history.last_reboot));
    gauge(out, "rota_maintenance_since_timestamp_seconds", "When the node's maintenance cycle began, or 0.",
          node->record.purpose == PURPOSE_MAINTENANCE ? seconds(node->record.cycle) : 0);
    gauge(out, "rota_unhealthy", "Whether the node has failed its last reboot and has not recovered.",
          node->history.health.verdict == HEALTH_FAILED);

    exposition_begin(out, "rota_verdict", "gauge", "The verdict on the node's last reboot.");
    const char *own = history_verdict_name(&node->history);
    for (HealthVerdict verdict = HEALTH_PENDING; verdict <= HEALTH_ACCEPTED; verdict++)
        exposition_sample(out, "verdict", health_verdict_name(verdict),
                          streq(own, health_verdict_name(verdict)));
    exposition_sample(out, "verdict", VERDICT_REVERTED, streq(own, VERDICT_REVERTED));

    exposition_begin(out, "rota_blocked", "gauge", "What keeps the node from a reboot.");
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_blocks(reason))
            exposition_sample(out, "reason", reason_name(reason),
                              reason == cycle_facts(daemon->cycle)->status.reason);

    exposition_begin(out, "rota_check_failed", "gauge", "A check that fails, so that no reboot could work.");
    exposition_sample(out, "check", "sentinel", check_fails(cycle_facts(daemon->cycle), CHECK_SENTINEL));
    exposition_sample(out, "check", "trial-boot", check_fails(cycle_facts(daemon->cycle), CHECK_BOOT_LOADER));
    exposition_sample(out, "check", "reboot-method",
                      check_fails(cycle_facts(daemon->cycle), CHECK_REBOOT_METHOD));
    exposition_sample(out, "check", "permissions", check_fails(cycle_facts(daemon->cycle), CHECK_ROLES));
    exposition_sample(out, "check", "updates", cycle_facts(daemon->cycle)->update.problem[0] != '\0');
}

static void write_updates(Exposition *out, const PendingUpdate *update)
{
    if (!update->checked)
        return;
    gauge(out, "rota_update_check_timestamp_seconds", "When the last check for updates ended.",
          seconds(update->checked));
    if (!pending_update_is_known(update))
        return;
    gauge(out, "rota_pending_updates", "The packages that the node has yet to install.", update->count);
    gauge(out, "rota_updates_pending_since_timestamp_seconds",
          "Since when the node has had something to install, or 0.", seconds(update->since));
}

/* Only the coordinator knows of all the nodes. */
static void write_rollout(Exposition *out, const Facts *facts, Usec now)
{
    if (!is_coordinator(facts) || !facts->queue.complete)
        return;
    const Rollout *rollout = &facts->lock.coordinator.rollout;
    CLEAR(order_clear) Order order = order_of(&facts->queue, &facts->lock, now);
    Usec oldest = now;
    int holders = 0;
    FOR_EACH (place, order.places, order.count)
        oldest = usec_min(oldest, place->entry->ticket.since);
    FOR_EACH (slot, facts->lock.slots, facts->lock.count)
        holders += !slot_is_manual(slot);

    gauge(out, "rota_oldest_waiting_seconds",
          "How long the node that has waited longest has needed its reboot.", seconds(now - oldest));
    gauge(out, "rota_rollout_started_timestamp_seconds", "When the rollout under way started, or 0.",
          seconds(rollout->started));
    exposition_begin(out, "rota_rollout_nodes", "gauge", "The nodes of the rollout, by how far they are.");
    exposition_sample(out, "state", "waiting", (double)order.count);
    exposition_sample(out, "state", "in-cycle", holders);
    exposition_sample(out, "state", "passed", rollout->passed);
    exposition_sample(out, "state", "failed", rollout->started ? rollout_failed_count(&facts->lock) : 0);
}

static void write_phases(Exposition *out, const Daemon *daemon)
{
    const Tallies *tallies = &daemon->tallies;
    Usec current = clock_monotonic() - tallies->phase_since;
    exposition_begin(out, "rota_phase", "gauge", "The phase of the cycle that the node is in.");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        exposition_sample(out, "phase", phase_name(phase), phase == tallies->phase);

    exposition_begin(out, "rota_phase_seconds_total", "counter", "Time spent in each phase.");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        exposition_sample(out, "phase", phase_name(phase),
                          seconds(tallies->time_in[phase] + (phase == tallies->phase ? current : 0)));

    Usec since = kube_now(daemon->site.kube) - current;
    gauge(out, "rota_phase_since_timestamp_seconds", "When this agent entered its phase.",
          seconds(since - since % SECONDS));
}

static void write_counts(Exposition *out, const Daemon *daemon)
{
    static const char *const FAULTS[KUBE_FAULT_COUNT] = {"transport", "throttled", "server", "denied",
                                                         "conflict"};
    const uint64_t *events = daemon->tallies.events;
    exposition_begin(out, "rota_cycles_total", "counter", "Cycles that ended, by result.");
    exposition_sample(out, "result", "rebooted", (double)events[EVENT_RESTORED]);
    exposition_sample(out, "result", "updated", (double)events[EVENT_RESTORED_WITHOUT_REBOOT]);
    exposition_sample(out, "result", "reverted", (double)events[EVENT_REVERTED]);
    exposition_sample(out, "result", "maintained", (double)events[EVENT_HANDED_BACK]);
    exposition_sample(out, "result", "cancelled", (double)events[EVENT_CANCELLED]);
    exposition_sample(out, "result", "failed", (double)events[EVENT_FAILED]);

    exposition_begin(out, "rota_api_errors_total", "counter", "Requests to the API server that failed.");
    for (KubeFault fault = 0; fault < KUBE_FAULT_COUNT; fault++)
        exposition_sample(out, "kind", FAULTS[fault], (double)kube_fault_count(daemon->site.kube, fault));
}

static unsigned metrics(Buffer *body, void *userdata)
{
    const Daemon *daemon = userdata;
    Exposition out = {.out = body, .common_label = "node", .common_value = daemon->site.settings->node_id};
    write_node_state(&out, daemon);
    write_updates(&out, &cycle_facts(daemon->cycle)->update);
    write_rollout(&out, cycle_facts(daemon->cycle), kube_now(daemon->site.kube));
    write_phases(&out, daemon);
    write_counts(&out, daemon);
    exposition_begin(&out, "rota_build_info", "gauge", "The agent's version.");
    exposition_sample(&out, "version", ROTA_VERSION, 1);
    return 200;
}

/* That the loop answers is all. A restart would not bring an API server back. */
static unsigned health(Buffer *body, [[maybe_unused]] void *userdata)
{
    buffer_add_text(body, "ok\n");
    return 200;
}

static unsigned readiness(Buffer *body, void *userdata)
{
    const Daemon *daemon = userdata;
    /* A pod that is never Ready keeps a rolling update from spreading the mistake. */
    if (cycle_facts(daemon->cycle)->mistake[0]) {
        buffer_printf(body, "%s\n", cycle_facts(daemon->cycle)->mistake);
        return 503;
    }
    /* Past its commit, a cycle has no use for the lock until it ends. */
    if (daemon->node_read && (daemon->lock_read || node_is_in_cycle(&cycle_facts(daemon->cycle)->node)))
        return health(body, NULL);
    const char *trouble = daemon->troubles[daemon->node_read ? EFFECT_READ_LOCK : EFFECT_READ_NODE].text;
    buffer_printf(body, "%s\n", trouble[0] ? trouble : "starting");
    return 503;
}

const HttpRoute ROUTES[] = {
    {"/metrics", EXPOSITION_CONTENT_TYPE, metrics},
    {"/healthz", "text/plain; charset=utf-8", health},
    {"/readyz", "text/plain; charset=utf-8", readiness},
    {0},
};
