/* What the daemon does for the cycle, over a network that loses and delays things. */
#include "world.h"

/* The API server gives up on a request after a minute. */
#define LATE_BY_AT_MOST (60 * SECONDS)

/* A chance that ends when the faults do. */
static bool stormy(World *world, int per_thousand)
{
    return !world->healed_at && chance(world, per_thousand);
}

static Usec latency(World *world)
{
    return world->weather.slow && stormy(world, 150) ? between(world, 0, 7 * SECONDS)
                                                     : between(world, 200, 20 * MILLISECONDS);
}

static Event *for_agent(World *world, Usec delay, Machine *machine,
                        void (*happen)(World *, Machine *, Event *))
{
    Event *event = after(world, delay, machine, happen);
    event->life = machine->life;
    return event;
}

void agent_stop(Machine *machine)
{
    cycle_free(TAKE(machine->cycle));
    machine->life++;
    machine->follows_node = machine->follows_lock = machine->evicting = false;
    machine->node_seen = machine->lock_seen = 0;
    memset(machine->check_numbers, 0, sizeof(machine->check_numbers));
}

void agent_start(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (machine->cycle || machine->power == POWER_DOWN || machine->runs_kured)
        return;
    TRACE(world, machine, "agent starts");
    machine->settings = world->settings;
    machine->settings.node_id = machine->name;
    machine->cycle =
        cycle_new(&machine->settings, machine->boot_id.text, (uint64_t)between(world, 0, INT32_MAX));
    machine->life++;
    machine->local_offset = between(world, 1, 100 * DAYS) - world->now;
    machine->skew = between(world, -SKEW_MAX, SKEW_MAX);
    machine->wake_at = world->now;
}

void agent_crash(World *world, Machine *machine)
{
    TRACE(world, machine, "FAULT: agent crashes");
    world->totals->crashes++;
    agent_stop(machine);
    bool long_gone = !world->weather.calm && chance(world, 100);
    after(world, between(world, 0, long_gone ? 5 * MINUTES : 2 * SECONDS), machine, agent_start);
}

static void attach_node(Event *event, const Machine *machine)
{
    event->version = machine->node_version;
    if (!machine->registered)
        return;
    event->node = xcalloc(1, sizeof(*event->node));
    *event->node = node_copy(&machine->node);
}

static void attach_lock(Event *event, const World *world)
{
    event->version = world->lock_version;
    event->lock = xcalloc(1, sizeof(*event->lock));
    *event->lock = lock_copy(&world->lock);
}

/* The real watch drops what is older than what it has shown. In stale weather this one does not. */
static bool gets_through(World *world, uint64_t *seen, const Event *event, bool *ret_stale)
{
    *ret_stale = event->version < *seen;
    if (*ret_stale && !(world->weather.stale && stormy(world, 300)))
        return *ret_stale = false;
    *seen = event->version;
    return true;
}

static void hear_node(World *world, Machine *machine, Event *event)
{
    bool stale;
    if (gets_through(world, &machine->node_seen, event, &stale))
        cycle_saw_node(machine->cycle, event->node);
    if (stale)
        agent_watch_node(world, machine);
    machine->wake_at = world->now;
}

static void hear_lock(World *world, Machine *machine, Event *event)
{
    bool stale;
    if (gets_through(world, &machine->lock_seen, event, &stale))
        cycle_saw_lock(machine->cycle, event->lock);
    if (stale)
        agent_watch_lock(world, machine);
    machine->wake_at = world->now;
}

static void on_lock_event(World *world, Machine *machine, Event *event)
{
    if (machine->follows_lock)
        hear_lock(world, machine, event);
}

static Usec watch_latency(World *world)
{
    return world->weather.stale && stormy(world, 300) ? between(world, 0, 30 * SECONDS) : latency(world);
}

void agent_watch_node(World *world, Machine *machine)
{
    if (machine->follows_node)
        attach_node(for_agent(world, watch_latency(world), machine, hear_node), machine);
}

void agent_watch_lock(World *world, Machine *machine)
{
    if (!machine->follows_lock)
        return;
    world->totals->lock_events++;
    Usec delay = watch_latency(world) + between(world, 0, world->fan_out);
    attach_lock(for_agent(world, delay, machine, on_lock_event), world);
}

static void on_reply(World *world, Machine *machine, Event *event)
{
    if (event->lock) {
        hear_lock(world, machine, event);
        cycle_saw_fleet_size(machine->cycle, (int)world->count);
    } else if (event->version) {
        hear_node(world, machine, event);
    }
    if (event->kind == EFFECT_READ_NODE && event->outcome == OUTCOME_DONE && !machine->follows_node) {
        machine->follows_node = true;
        agent_watch_node(world, machine);
    }
    if (event->outcome != OUTCOME_DONE) {
        machine->truth.failed_call_before = machine->truth.failed_call_at;
        machine->truth.failed_call_at = world->now;
    }
    cycle_effect_done(machine->cycle, event->outcome, "the request failed");
    machine->wake_at = world->now;
}

static Outcome show_peers(World *world, Machine *machine, const Effect *effect)
{
    Outcome outcome = effect->subject ? OUTCOME_MISSING : OUTCOME_DONE;
    FOR_EACH (peer, world->machines, world->count) {
        bool wanted = effect->subject ? streq(effect->subject, peer->name)
                                      : effect->all_nodes || strmap_has(&peer->node.labels, KEY_CYCLE);
        if (peer->registered && wanted) {
            cycle_saw_peer(machine->cycle, &peer->node, world->now + machine->skew);
            outcome = OUTCOME_DONE;
        }
    }
    return outcome;
}

/* A request reaches the API server even if its sender has died. */
static void on_request(World *world, Machine *machine, Event *event)
{
    const Effect *effect = event->effect;
    bool answered = !event->unanswered && event->sender == machine->life;
    bool about_peers = effect->kind == EFFECT_READ_HOLDER || effect->kind == EFFECT_LIST_NODES;
    Outcome outcome = !about_peers ? api_apply(world, machine, effect)
                      : answered   ? show_peers(world, machine, effect)
                                   : OUTCOME_UNKNOWN;
    world->totals->lock_conflicts += effect->kind == EFFECT_WRITE_LOCK && outcome == OUTCOME_CONFLICT;
    if (effect->kind == EFFECT_WRITE_LOCK && outcome == OUTCOME_DONE)
        machine->truth.predecessor_wrote_last = event->sender != machine->life && machine->cycle;
    if (effect->patch.record_edit == EDIT_SET && effect->patch.record.cordon == CORDON_NONE &&
        outcome == OUTCOME_DONE)
        machine->truth.may_end = event->sender != machine->life && machine->cycle;
    if (!answered)
        return;

    Event *reply = for_agent(world, latency(world), machine, on_reply);
    reply->kind = effect->kind;
    reply->outcome = outcome;
    if (stormy(world, world->weather.lost)) {
        TRACE(world, machine, "FAULT: the reply is lost");
        world->totals->faults++;
        /* libcurl may send a write again, and then hears of a conflict with itself. */
        reply->outcome =
            effect->kind >= EFFECT_WRITE_LOCK && chance(world, 300) ? OUTCOME_CONFLICT : OUTCOME_UNKNOWN;
    } else if (outcome == OUTCOME_DONE &&
               (effect->kind == EFFECT_READ_LOCK || effect->kind == EFFECT_WRITE_LOCK)) {
        attach_lock(reply, world);
    } else if (outcome != OUTCOME_CONFLICT && !about_peers) {
        attach_node(reply, machine);
    }
    if (stormy(world, world->weather.meddling))
        fault_strike(world, machine);
    if (machine->cycle && stormy(world, world->weather.crash / 2))
        agent_crash(world, machine);
}

static void send_request(World *world, Machine *machine, const Effect *effect)
{
    bool late = stormy(world, world->weather.late), lost = stormy(world, world->weather.lost / 2);
    if (late || lost) {
        TRACE(world, machine, "FAULT: the request is %s", lost ? "lost" : "delayed");
        world->totals->faults++;
        for_agent(world, between(world, 0, 15 * SECONDS), machine, on_reply)->outcome = OUTCOME_UNKNOWN;
    }
    if (lost)
        return;

    Event *request =
        after(world, late ? between(world, 0, LATE_BY_AT_MOST) : latency(world), machine, on_request);
    request->sender = machine->life;
    request->unanswered = late;
    request->effect = effect_copy(effect);
}

static void request_reboot(World *world, Machine *machine)
{
    Event *reply = for_agent(world, between(world, 200, 20 * MILLISECONDS), machine, on_reply);
    reply->kind = EFFECT_REBOOT;
    reply->outcome = machine_ask_reboot(world, machine) ? OUTCOME_DONE : OUTCOME_REFUSED;
    if (stormy(world, world->weather.lost * 3))
        reply->outcome = OUTCOME_UNKNOWN;
}

static Verdict yes_if(bool condition)
{
    return condition ? VERDICT_YES : VERDICT_NO;
}

static Verdict evaluate(World *world, Machine *machine, Check check)
{
    StrMap daemons = {0};
    switch (check) {
    case CHECK_SENTINEL:
        if (!machine->sentinel && !machine->sentinel_broken)
            machine->truth.reboots_for_this_sentinel = 0;
        return machine->sentinel_broken ? VERDICT_ERROR : yes_if(machine->sentinel);
    case CHECK_INHIBITORS:
        return yes_if(!machine->inhibited);
    case CHECK_BLOCKING_PODS:
    case CHECK_QUERIES:
        return yes_if(!machine->alert);
    case CHECK_PRE_DRAIN_HOOK:
    case CHECK_PRE_REBOOT_HOOK:
    case CHECK_POST_REBOOT_HOOK:
        return yes_if(!machine->hook_fails);
    case CHECK_DRAINED:
        if (machine->pods > 0)
            agent_pods_changed(world, machine);
        return stormy(world, world->weather.lost) ? VERDICT_ERROR : yes_if(machine->pods == 0);
    case CHECK_DAEMONS:
        if (chance(world, 700)) {
            strmap_set(&daemons, "kube-system/cni", machine->boot_id.text);
            machine->daemons_ready_at = world->now;
        }
        cycle_saw_daemons(machine->cycle, &daemons);
        return VERDICT_YES;
    default:
        return VERDICT_YES;
    }
}

static void on_answer(World *world, Machine *machine, Event *event)
{
    if (machine->check_numbers[event->check] != event->number)
        return;
    machine->check_numbers[event->check] = 0;
    world->totals->queries += event->check == CHECK_QUERIES;
    Verdict verdict = evaluate(world, machine, event->check);
    if (verdict == VERDICT_YES)
        machine->passed_at[event->check] = world->now;
    cycle_answer(machine->cycle, event->check, verdict, verdict == VERDICT_YES ? "" : "a check said no");
    machine->wake_at = world->now;
    if (event->check != CHECK_SENTINEL && stormy(world, world->weather.meddling / 3))
        fault_strike(world, machine);
}

static void on_drain(World *world, Machine *machine, Event *event)
{
    if (!machine->evicting || event->number != machine->drain_number)
        return;
    if (machine->pods > 0 && !machine->budget_blocks) {
        machine->pods--;
        machine->evicted++;
    }
    DrainReport report = {.empty = machine->pods == 0,
                          .refused = machine->pods > 0 && machine->budget_blocks,
                          .progress = machine->evicted};
    if (!report.empty)
        memcpy(report.detail, "a pod is left", sizeof("a pod is left"));
    cycle_saw_drain(machine->cycle, &report);
    machine->wake_at = world->now;
    if (!report.empty)
        for_agent(world, report.refused ? 15 * SECONDS : between(world, 0, 2 * SECONDS), machine, on_drain)
            ->number = event->number;
}

void agent_pods_changed(World *world, Machine *machine)
{
    if (machine->evicting)
        for_agent(world, watch_latency(world), machine, on_drain)->number = ++machine->drain_number;
}

static void report(World *world, Machine *machine)
{
    for (CycleEvent event; cycle_take_event(machine->cycle, &event);) {
        world->totals->events[event.kind]++;
        TRACE(world, machine, "event about %s: %s", event.node, event.message);
    }
    const Status *status = &cycle_facts(machine->cycle)->status;
    if (status->reason != machine->traced_reason)
        TRACE(world, machine, "%s: %s", reason_name(status->reason), status->message);
    machine->traced_reason = status->reason;
}

void agent_step(World *world, Machine *machine)
{
    world->totals->steps++;
    const Step *step =
        cycle_step(machine->cycle, (Instant){world->now + machine->local_offset, world->now + machine->skew});
    machine->wake_at = step->wake_at == NEVER ? NEVER : step->wake_at - machine->local_offset;
    if (machine->wake_at <= world->now)
        breach(world, machine, "P5: the agent spins");
    report(world, machine);

    for (Check check = 0; check < CHECK_COUNT; check++) {
        if (step->check_numbers[check] && step->check_numbers[check] != machine->check_numbers[check]) {
            Event *answer = for_agent(world, latency(world), machine, on_answer);
            answer->check = check;
            answer->number = step->check_numbers[check];
        }
        machine->check_numbers[check] = step->check_numbers[check];
    }
    if (step->follow_lock != machine->follows_lock) {
        machine->follows_lock = step->follow_lock;
        agent_watch_lock(world, machine);
    }
    if (step->evict != machine->evicting) {
        machine->evicting = step->evict;
        agent_pods_changed(world, machine);
    }
    if (!step->effect)
        return;

    bool crashes =
        stormy(world, step->effect->kind == EFFECT_REBOOT ? 10 * world->weather.crash : world->weather.crash);
    if (!crashes || chance(world, 500)) {
        if (step->effect->kind == EFFECT_REBOOT)
            request_reboot(world, machine);
        else
            send_request(world, machine, step->effect);
    }
    if (crashes)
        agent_crash(world, machine);
}
