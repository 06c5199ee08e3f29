/* What the daemon does for the cycle, over a network that loses and delays things. */
#include "world.h"

#include "cycle/table.h"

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

Event *for_agent(World *world, Usec delay, Agent *agent, void (*happen)(World *, Machine *, Event *))
{
    Event *event = after(world, delay, agent->machine, happen);
    event->agent = agent;
    event->life = agent->life;
    return event;
}

static void agent_stop(Agent *agent)
{
    drain_end(agent);
    cycle_free(TAKE(agent->cycle));
    agent->life++;
    agent->follows_node = agent->follows_lock = agent->follows_pods = agent->evicting = false;
    agent->calls_only = agent->follows_tickets = agent->tickets_listed = false;
    agent->node_seen = agent->lock_seen = 0;
    memset(agent->check_numbers, 0, sizeof(agent->check_numbers));
}

void agents_stop(Machine *machine)
{
    FOR_EACH (agent, machine->agents, RELEASES)
        agent_stop(agent);
}

void agents_start(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    FOR_EACH (agent, machine->agents, RELEASES) {
        if (!agent->machine || agent->cycle || machine->power == POWER_DOWN || machine->runs_kured ||
            machine->cut_off)
            continue;
        TRACE(world, machine, "the agent of %s starts%s", agent->release->name,
              agent->dry_run ? ", dry" : "");
        agent->settings = world->settings;
        agent->settings.node_id = machine->name;
        agent->settings.ds_name = agent->release->name;
        agent->settings.dry_run = agent->dry_run;
        agent->settings.pool = machine->pool;
        agent->settings.concurrency = pool_concurrency(world, machine->pool);
        agent->cycle =
            cycle_new(&agent->settings, machine->boot_id.text, (uint64_t)between(world, 0, INT32_MAX));
        agent->life++;
        agent->local_offset =
            machine->boot > 1 ? 2 * SECONDS - machine->booted_at : between(world, 1, 100 * DAYS) - world->now;
        agent->skew = between(world, -SKEW_MAX, SKEW_MAX);
        agent->wake_at = world->now;
        agent->writes = (Rate){0};
    }
}

void agent_crash(World *world, Agent *agent)
{
    TRACE(world, agent->machine, "FAULT: the agent of %s crashes", agent->release->name);
    world->totals->crashes++;
    agent->machine->truth.crashed_at = world->now;
    agent_stop(agent);
    bool long_gone = !world->weather.calm && !world->weather.harmless && chance(world, 100);
    after(world, between(world, 0, long_gone ? 5 * MINUTES : 2 * SECONDS), agent->machine, agents_start);
}

void attach_node(Event *event, const Machine *machine)
{
    event->version = machine->node_version;
    if (!machine->registered)
        return;
    event->node = xcalloc(1, sizeof(*event->node));
    *event->node = node_copy(&machine->node);
}

static void attach_lock(Event *event, const Release *release)
{
    event->version = release->lock_version;
    event->lock = xcalloc(1, sizeof(*event->lock));
    *event->lock = lock_copy(&release->lock);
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
    Agent *agent = event->agent;
    if (gets_through(world, &agent->node_seen, event, &stale))
        cycle_saw_node(agent->cycle, event->node);
    if (stale)
        agents_watch_node(world, machine);
    agent->wake_at = world->now;
}

static void hear_lock(World *world, Event *event)
{
    bool stale;
    Agent *agent = event->agent;
    if (gets_through(world, &agent->lock_seen, event, &stale))
        cycle_saw_lock(agent->cycle, event->lock);
    if (stale)
        agent_watch_lock(world, agent);
    agent->wake_at = world->now;
}

static void on_lock_event(World *world, [[maybe_unused]] Machine *machine, Event *event)
{
    if (event->agent->follows_lock)
        hear_lock(world, event);
}

Usec watch_latency(World *world)
{
    return world->weather.stale && stormy(world, 300) ? between(world, 0, 30 * SECONDS) : latency(world);
}

void agents_watch_node(World *world, Machine *machine)
{
    FOR_EACH (agent, machine->agents, RELEASES)
        if (agent->follows_node)
            attach_node(for_agent(world, watch_latency(world), agent, hear_node), machine);
}

void agent_watch_lock(World *world, Agent *agent)
{
    const char *label = agent->follows_lock ? agent->release->lock.coordinator.label.text : NULL;
    if (!label || (agent->calls_only && !streq(label, CALL_ALL) &&
                   !streq(label, call_token(agent->machine->name).text)))
        return;
    Usec delay = usec_max(watch_latency(world), agent->follows_tickets ? agent->deaf_until - world->now : 0);
    attach_lock(for_agent(world, delay, agent, on_lock_event), agent->release);
}

static void on_reply(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    if (event->lock)
        hear_lock(world, event);
    else if (event->version)
        hear_node(world, machine, event);
    if (event->kind == EFFECT_READ_NODE && event->outcome == OUTCOME_DONE && !agent->follows_node) {
        agent->follows_node = true;
        agents_watch_node(world, machine);
    }
    if (event->outcome != OUTCOME_DONE) {
        machine->truth.failed_call_before = machine->truth.failed_call_at;
        machine->truth.failed_call_at = world->now;
    }
    cycle_effect_done(agent->cycle, event->outcome, "the request failed");
    agent->wake_at = world->now;
}

static Outcome show_peers(World *world, const Agent *agent, const Effect *effect)
{
    bool by_name = effect->kind == EFFECT_READ_HOLDER;
    const char *label = effect->kind == EFFECT_LIST_PROBATION ? KEY_PROBATION
                        : effect->subject                     ? effect->subject
                                                              : KEY_CYCLE;
    Outcome outcome = by_name ? OUTCOME_MISSING : OUTCOME_DONE;
    FOR_EACH (peer, world->machines, world->count) {
        bool wanted = by_name ? streq(effect->subject, peer->name)
                              : effect->scope != NODES_IN_CYCLE || strmap_has(&peer->node.labels, label);
        if (peer->registered && wanted) {
            cycle_saw_peer(agent->cycle, &peer->node, world->now + agent->skew);
            outcome = OUTCOME_DONE;
        }
    }
    return outcome;
}

static bool is_refused(World *world, const Machine *machine, const Effect *effect)
{
    return (machine->refused_effects & EFFECT_BIT(effect->kind)) || stormy(world, world->weather.refused) ||
           (world->weather.queue_refused && !world->healed_at &&
            (effect->patch.ticket_edit == EDIT_SET || effect->lock.coordinator_edited)) ||
           (machine->label_refused && strmap_has(&effect->patch.labels, LABEL_AFTER_REBOOT));
}

/* A request reaches the API server even if its sender has died. */
static void on_request(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    const Effect *effect = event->effect;
    bool answered = !event->unanswered && event->sender == agent->life;
    bool outlived_sender = event->sender != agent->life && agent->cycle;
    bool about_peers = effect->kind == EFFECT_READ_HOLDER || effect->kind == EFFECT_LIST_NODES ||
                       effect->kind == EFFECT_LIST_PROBATION || effect->kind == EFFECT_LIST_EVICTIONS;
    Outcome outcome = is_refused(world, machine, effect) ? OUTCOME_REFUSED
                      : !about_peers                     ? api_apply(world, agent, effect)
                      : answered                         ? show_peers(world, agent, effect)
                                                         : OUTCOME_UNKNOWN;
    world->totals->refusals += outcome == OUTCOME_REFUSED;
    if (effect->kind == EFFECT_WRITE_LOCK && outcome == OUTCOME_DONE)
        agent->predecessor_wrote_last = outlived_sender;
    if (effect->patch.record_edit == EDIT_SET && effect->patch.record.cordon == CORDON_NONE &&
        outcome == OUTCOME_DONE)
        machine->truth.may_end = outlived_sender;
    if (!answered)
        return;

    Event *reply = for_agent(world, latency(world), agent, on_reply);
    bool about_lock = effect->kind == EFFECT_READ_LOCK || effect->kind == EFFECT_WRITE_LOCK;
    reply->kind = effect->kind;
    reply->outcome = outcome;
    if (stormy(world, world->weather.lost)) {
        TRACE(world, machine, "FAULT: the reply is lost");
        world->totals->faults++;
        /* libcurl may send a write again, and then hears of a conflict with itself. */
        reply->outcome =
            effect_is_write(effect->kind) && chance(world, 300) ? OUTCOME_CONFLICT : OUTCOME_UNKNOWN;
    } else if (outcome == OUTCOME_REFUSED) {
        TRACE(world, machine, "FAULT: effect %d is refused", effect->kind);
    } else if (outcome == OUTCOME_DONE && about_lock) {
        attach_lock(reply, agent->release);
    } else if (outcome != OUTCOME_CONFLICT && !about_peers && effect->kind != EFFECT_FIND_OTHER_LOCK) {
        attach_node(reply, machine);
    }
    if (stormy(world, world->weather.meddling))
        fault_strike(world, machine);
    if (agent->cycle && stormy(world, world->weather.crash / 2))
        agent_crash(world, agent);
}

static Effect *effect_copy(const Effect *effect)
{
    Effect *copy = xcalloc(1, sizeof(*copy));
    *copy = *effect;
    copy->subject = xstrdup(effect->subject);
    copy->lock = lock_copy(&effect->lock);
    copy->lock.slots_edited = effect->lock.slots_edited;
    copy->patch = node_patch_copy(&effect->patch);
    return copy;
}

static void send_request(World *world, Agent *agent, const Effect *effect)
{
    bool late = stormy(world, world->weather.late),
         lost = world->now < world->api_back_at || stormy(world, world->weather.lost / 2);
    if (late || lost) {
        TRACE(world, agent->machine, "FAULT: the request is %s", lost ? "lost" : "delayed");
        world->totals->faults++;
        for_agent(world, between(world, 0, 15 * SECONDS), agent, on_reply)->outcome = OUTCOME_UNKNOWN;
    }
    if (lost)
        return;

    Event *request =
        after(world, late ? between(world, 0, LATE_BY_AT_MOST) : latency(world), agent->machine, on_request);
    request->agent = agent;
    request->sender = agent->life;
    request->unanswered = late;
    request->effect = effect_copy(effect);
}

static void request_reboot(World *world, Agent *agent)
{
    Event *reply = for_agent(world, between(world, 200, 20 * MILLISECONDS), agent, on_reply);
    reply->kind = EFFECT_REBOOT;
    reply->outcome =
        machine_ask_reboot(world, agent->machine, agent->release) ? OUTCOME_DONE : OUTCOME_REFUSED;
    if (stormy(world, world->weather.lost * 3))
        reply->outcome = OUTCOME_UNKNOWN;
}

static Answer yes_if(bool condition)
{
    return condition ? ANSWER_YES : ANSWER_NO;
}

static bool run_hook(Machine *machine, Check check)
{
    if (check == hook_check(HOOK_PRE_DRAIN))
        machine->truth.hook_is_owed = true;
    if (machine->hook_fails || (check == hook_check(HOOK_VERIFY) && machine->verify_fails))
        return false;
    if (check == hook_check(HOOK_ROLLBACK) || check == hook_check(HOOK_POST_REBOOT))
        machine->truth.hook_is_owed = false;
    return true;
}

static Answer evaluate(World *world, const Agent *agent, Check check)
{
    Machine *machine = agent->machine;
    CLEAR(sighting_clear) Sighting seen = {0};
    CLEAR(subjects_clear) Subjects subjects = cycle_check_subjects(agent->cycle, check);
    switch (check) {
    case CHECK_SENTINEL:
        if (!machine->sentinel && !machine->sentinel_broken)
            machine->truth.reboots_for_this_sentinel = 0;
        if (world->seed % 2 || machine->update == UPDATE_KEEPS_OLD_KERNEL)
            strlist_add(&seen.kernels, NEW_KERNEL);
        cycle_saw(agent->cycle, check, &seen);
        return machine->sentinel_broken ? ANSWER_ERROR : yes_if(machine->sentinel);
    case CHECK_POOL:
        cycle_saw_pool_size(agent->cycle, pool_size(world, machine->pool));
        seen.pools = pools_seen_from(machine);
        cycle_saw(agent->cycle, check, &seen);
        return ANSWER_YES;
    case CHECK_NO_REBOOT_QUEUED:
        return yes_if(machine->power == POWER_UP);
    case CHECK_INHIBITORS:
        return yes_if(!machine->inhibited);
    case CHECK_BLOCKING_PODS:
    case CHECK_QUERIES:
        return yes_if(!machine->alert);
    case CHECK_DRAINED:
        if (machine->pods > 0)
            agents_see_pods(world, machine);
        if (agent->evicting && sharing_has_tool_pod(machine))
            cycle_saw_drain(agent->cycle, &(DrainReport){.empty = machine->pods == 0, .tool_pod = true});
        return stormy(world, world->weather.lost) ? ANSWER_ERROR : yes_if(machine->pods == 0);
    case CHECK_SILENCED:
    case CHECK_UNSILENCED:
        if (machine->hook_fails)
            return ANSWER_ERROR;
        machine->truth.silenced_until[agent->release - world->releases] =
            check == CHECK_SILENCED ? world->now + world->settings.silence_duration : 0;
        return ANSWER_YES;
    case CHECK_OTHER_TOOLS:
    case CHECK_LEASED:
    case CHECK_UNLEASED:
        return sharing_answer(world, agent, check, &subjects);
    case CHECK_OWN_PODS:
    case CHECK_PEERS_PODS:
    case CHECK_PROBATION_PODS:
    case CHECK_DISPLACED_PODS:
    case CHECK_CONTROLLERS:
    case CHECK_OBJECTS:
        if (world->now < world->api_back_at || stormy(world, world->weather.lost))
            return ANSWER_ERROR;
        seen = pods_list(world, machine, check, &subjects);
        cycle_saw(agent->cycle, check, &seen);
        return ANSWER_YES;
    default:
        return yes_if(!check_is_hook(check) || run_hook(machine, check));
    }
}

static bool is_host_job(Check check)
{
    return check == CHECK_BOOT_LOADER || check_is_trial_step(check);
}

static void on_answer(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    if (agent->check_numbers[event->check] != event->number)
        return;
    const char *detail = "";
    Answer answer = check_is_update_step(event->check) ? installs_run_job(world, agent, event->check)
                    : is_host_job(event->check)        ? loader_run_job(world, agent, event->check, &detail)
                                                       : evaluate(world, agent, event->check);
    if (answer == ANSWER_NONE) {
        Event *again = for_agent(world, 2 * SECONDS, agent, on_answer);
        again->check = event->check;
        again->number = event->number;
        return;
    }
    agent->check_numbers[event->check] = 0;
    if (answer == ANSWER_YES)
        machine->passed_at[event->check] = world->now;
    cycle_answer(agent->cycle, event->check, answer, answer == ANSWER_YES ? detail : "a check said no");
    agent->wake_at = world->now;
    if (event->check != CHECK_SENTINEL && stormy(world, world->weather.meddling / 3))
        fault_strike(world, machine);
}

/* Where pods are only a number. */
static DrainReport drain_counted_pods(World *world, Machine *machine)
{
    if (machine->pods > 0 && !machine->budget_blocks) {
        safeguards_on_eviction(world, machine);
        machine->pods--;
        machine->evicted++;
    }
    DrainReport report = {.empty = machine->pods == 0,
                          .refused = machine->pods > 0 && machine->budget_blocks,
                          .tool_pod = sharing_has_tool_pod(machine),
                          .progress = machine->evicted};
    if (!report.empty)
        memcpy(report.detail, "a pod is left", sizeof("a pod is left"));
    return report;
}

static void on_drain(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    if (!agent->evicting || event->number != agent->drain_number)
        return;
    DrainReport report = world->weather.apps ? drain_apps(world, agent) : drain_counted_pods(world, machine);
    cycle_saw_drain(agent->cycle, &report);
    agent->wake_at = world->now;
    if (!report.empty)
        for_agent(world, machine->budget_blocks ? 15 * SECONDS : between(world, 0, 2 * SECONDS), agent,
                  on_drain)
            ->number = event->number;
}

void agents_see_pods(World *world, Machine *machine)
{
    FOR_EACH (agent, machine->agents, RELEASES)
        if (agent->evicting)
            for_agent(world, watch_latency(world), agent, on_drain)->number = ++agent->drain_number;
}

static void report(World *world, Agent *agent)
{
    const Machine *machine = agent->machine;
    for (CycleEvent event; cycle_take_event(agent->cycle, &event);) {
        world->totals->events[event.kind]++;
        TRACE(world, machine, "event about %s: %s", event.node, event.message);
    }
    const Status *status = &cycle_facts(agent->cycle)->status;
    if (status->reason != agent->traced_reason)
        TRACE(world, machine, "%s at \"%s\", %s: %s", agent->release->name, cycle_stage(agent->cycle)->name,
              reason_name(status->reason), status->message);
    agent->traced_reason = status->reason;
}

void agent_step(World *world, Agent *agent)
{
    Machine *machine = agent->machine;
    world->totals->steps++;
    const Step *step =
        cycle_step(agent->cycle, (Instant){world->now + agent->local_offset, world->now + agent->skew});
    agent->wake_at = step->wake_at == NEVER ? NEVER : step->wake_at - agent->local_offset;
    if (agent->wake_at <= world->now)
        breach(world, machine, "P5: the agent spins");
    if (agent->settings.dry_run && step->evict)
        breach(world, machine, "a dry run evicts");
    report(world, agent);

    for (Check check = 0; check < CHECK_COUNT; check++) {
        if (step->check_numbers[check] && step->check_numbers[check] != agent->check_numbers[check]) {
            Event *answer = for_agent(world, latency(world), agent, on_answer);
            answer->check = check;
            answer->number = step->check_numbers[check];
            /* A job goes on if its agent dies. */
            if (check_is_trial_step(check) && chance(world, 500))
                loader_run_job(world, agent, check, &(const char *){NULL});
            if (check == CHECK_INSTALLED && chance(world, 500))
                installs_run_job(world, agent, check);
        }
        agent->check_numbers[check] = step->check_numbers[check];
    }
    tickets_follow(world, agent, step->follow_tickets);
    if (step->follow_lock != agent->follows_lock || step->calls_only != agent->calls_only) {
        agent->follows_lock = step->follow_lock;
        agent->calls_only = step->calls_only;
        agent_watch_lock(world, agent);
    }
    if (step->follow_pods != agent->follows_pods) {
        agent->follows_pods = step->follow_pods;
        pods_changed(world, machine, NULL);
    }
    if (step->evict != agent->evicting) {
        agent->evicting = step->evict;
        drain_end(agent);
        agents_see_pods(world, machine);
    }
    if (!step->effect)
        return;
    promises_on_effect(world, agent, step->effect);

    bool crashes =
        stormy(world, step->effect->kind == EFFECT_REBOOT ? 10 * world->weather.crash : world->weather.crash);
    if (!crashes || chance(world, 500)) {
        if (step->effect->kind == EFFECT_REBOOT)
            request_reboot(world, agent);
        else
            send_request(world, agent, step->effect);
    }
    if (crashes)
        agent_crash(world, agent);
}
