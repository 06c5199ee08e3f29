/* The waits that are too long for a cluster test, on one node whose every request is answered at once. */
#include "unit.h"

#include "base/text.h"
#include "calendar/calendar.h"
#include "cycle/runner/cycle.h"
#include "cycle/table.h"

#define START (1767225600 * SECONDS)

typedef struct Bench {
    Settings settings;
    Cycle *cycle;
    Usec now;
    Node node;
    Lock lock;
    DrainReport drain;
    bool sentinel_is_clear;
    Usec booted;
    Check failing; /* Says no once the node is cordoned. CHECK_COUNT for none. */
    bool pod_is_ready;
    bool history_fails;
    bool record_fails; /* And so does every second list of Nodes. */
    int reboots, lock_reads, lists;
    Usec answered_at[CHECK_COUNT];
    Usec oldest_check;   /* At any try to write the cycle record. */
    Checkpoint path[16]; /* The first that the agent has been at. */
    size_t path_length;
} Bench;

static int set_up(void **state)
{
    Error err;
    Bench *bench = *state = xcalloc(1, sizeof(*bench));
    *bench = (Bench){
        .settings = {.node_id = "n1",
                     .ds_namespace = "kube-system",
                     .ds_name = "rota",
                     .lock_annotation = "lock",
                     .period = 1 * MINUTES,
                     .concurrency = {1},
                     .max_failed_nodes = 1,
                     .max_consecutive_reboots = 3,
                     .drain_timeout = DRAIN_TIMEOUT_UNSET,
                     .reboot_timeout = 30 * MINUTES},
        .now = START,
        .node = {.name = xstrdup("n1"), .uid = {"u1"}, .version = {"1"}, .ready = true, .boot_id = {"b1"}},
        .drain = {.empty = true},
        .failing = CHECK_COUNT,
        .path_length = 1,
    };
    bench->cycle = cycle_new(&bench->settings, "b1", 1);
    return calendar_new("UTC", &bench->settings.calendar, &err);
}

static int tear_down(void **state)
{
    Bench *bench = *state;
    cycle_free(bench->cycle);
    node_clear(&bench->node);
    lock_clear(&bench->lock);
    calendar_free(bench->settings.calendar);
    free(bench);
    return 0;
}

static void show_node(Bench *bench)
{
    Node seen = node_copy(&bench->node);
    cycle_saw_node(bench->cycle, &seen);
}

static bool fails(Bench *bench, const Effect *effect)
{
    bool records = effect->patch.record_edit == EDIT_SET && bench->node.record.state == RECORD_ABSENT;
    if (records)
        bench->oldest_check = usec_max(bench->oldest_check, bench->now - bench->answered_at[FIRST_PREFLIGHT]);
    if (bench->history_fails && effect->patch.history_edit == EDIT_SET)
        return true;
    return bench->record_fails && (records || (effect->kind == EFFECT_LIST_NODES && bench->lists++ % 2));
}

static void perform(Bench *bench, const Effect *effect)
{
    if (fails(bench, effect)) {
        cycle_effect_done(bench->cycle, OUTCOME_UNKNOWN, "a timeout");
        return;
    }
    Node *node = &bench->node;
    const NodePatch *patch = &effect->patch;
    bench->reboots += effect->kind == EFFECT_REBOOT;
    bench->lock_reads += effect->kind == EFFECT_READ_LOCK;
    if (effect->kind == EFFECT_WRITE_LOCK) {
        lock_clear(&bench->lock);
        bench->lock = lock_copy(&effect->lock);
    }
    if (effect->kind == EFFECT_WRITE_CONDITION)
        node->condition = effect->status.condition;
    node->lifecycle.ours = effect->status.lifecycle;
    if (patch->record_edit != EDIT_KEEP) {
        cycle_record_clear(&node->record);
        node->record = cycle_record_copy(&patch->record);
        strmap_remove(&node->labels, KEY_CYCLE);
        if (patch->record_edit == EDIT_SET)
            strmap_set(&node->labels, KEY_CYCLE, "set");
    }
    if (patch->history_edit == EDIT_SET) {
        history_clear(&node->history);
        node->history = history_copy(&patch->history);
    }
    if (patch->ticket_edit != EDIT_KEEP) {
        ticket_clear(&node->ticket);
        node->ticket = ticket_copy(&patch->ticket);
    }
    if (patch->cordon_edit != EDIT_KEEP)
        node->unschedulable = patch->cordon_edit == EDIT_SET;

    show_node(bench);
    Lock seen_lock = lock_copy(&bench->lock);
    cycle_saw_lock(bench->cycle, &seen_lock);
    cycle_effect_done(bench->cycle, OUTCOME_DONE, "");
}

static void answer(Bench *bench, Check check)
{
    if (check == CHECK_OWN_PODS) {
        CLEAR(sighting_clear) Sighting seen = {0};
        sighting_add_pod(&seen, &(SeenPod){"kube-system/cni-1", "kube-system/cni", "n1",
                                           .revision = DIGEST_OF("1"), .ready = bench->pod_is_ready});
        cycle_saw(bench->cycle, check, &seen);
    }
    bool no = check == CHECK_SENTINEL ? bench->sentinel_is_clear
                                      : check == bench->failing && bench->node.unschedulable;
    cycle_answer(bench->cycle, check, no ? ANSWER_NO : ANSWER_YES, "");
    bench->answered_at[check] = bench->now;
}

static void note_checkpoint(Bench *bench)
{
    Checkpoint now = cycle_stage(bench->cycle)->checkpoint;
    /* An agent is idle until it has read its Node. */
    bool moved = now != bench->path[bench->path_length - 1] && cycle_facts(bench->cycle)->node_known;
    if (moved && bench->path_length < ARRAY_SIZE(bench->path))
        bench->path[bench->path_length++] = now;
}

static void run_for(Bench *bench, Usec duration)
{
    for (Usec end = bench->now + duration; bench->now < end;) {
        cycle_saw_drain(bench->cycle, &bench->drain);
        const Step *step = cycle_step(bench->cycle, (Instant){bench->now - bench->booted, bench->now});
        note_checkpoint(bench);
        Usec next = step->effect ? 0 : usec_min(step->wake_at, end - bench->booted) + bench->booted;
        for (Check check = 0; check < CHECK_COUNT; check++)
            if (step->check_numbers[check]) {
                answer(bench, check);
                next = 0;
            }
        if (step->effect)
            perform(bench, step->effect);
        if (step->follow_tickets) {
            if (cycle_saw_ticket(bench->cycle, &bench->node, false) ||
                !cycle_facts(bench->cycle)->queue.complete)
                next = 0;
            cycle_saw_ticket_list(bench->cycle, true);
        }
        bench->now = usec_max(next, bench->now + 1);
    }
}

static void expect_rollback_after(Bench *bench, Usec duration, const char *cause)
{
    run_for(bench, duration - 5 * SECONDS);
    assert_true(bench->node.unschedulable);
    run_for(bench, 10 * SECONDS);
    assert_false(bench->node.unschedulable);
    assert_int_equal(bench->lock.count, 0);
    assert_int_equal(cycle_facts(bench->cycle)->status.reason, REASON_BACKING_OFF);
    assert_contains(cycle_facts(bench->cycle)->status.message, cause);
}

TEST(a_drain_refused_for_30_minutes_is_rolled_back_and_never_forced)
{
    Bench *bench = *state;
    bench->settings.force_reboot = true;
    bench->drain = (DrainReport){.refused = true, .detail = "a budget"};
    run_for(bench, 20 * MINUTES);
    bench->drain.progress++;
    expect_rollback_after(bench, 30 * MINUTES, "no progress for 30m: a budget");
    assert_int_equal(bench->reboots, 0);
}

static int count_events(Bench *bench, EventKind kind)
{
    int count = 0;
    for (CycleEvent event; cycle_take_event(bench->cycle, &event);)
        count += event.kind == kind;
    return count;
}

TEST(the_wait_for_an_impossible_budget_doubles_with_each_try)
{
    Bench *bench = *state;
    bench->drain =
        (DrainReport){.refused = true, .impossible = true, .patience = 30 * SECONDS, .detail = "a budget"};
    expect_rollback_after(bench, 30 * SECONDS, "a budget");
    assert_int_equal(count_events(bench, EVENT_DRAIN_BLOCKED), 0);
    run_for(bench, bench->node.history.next_try - bench->now);
    expect_rollback_after(bench, 60 * SECONDS, "a budget");
    assert_int_equal(count_events(bench, EVENT_DRAIN_BLOCKED), 1);
}

TEST(a_wait_for_a_replica_fails_no_drain_and_the_timeout_starts_anew)
{
    Bench *bench = *state;
    bench->settings.drain_timeout = 1 * MINUTES;
    bench->drain = (DrainReport){.spares = true, .detail = "a replica"};
    run_for(bench, 5 * MINUTES);
    bench->drain = (DrainReport){.detail = "a slow pod"};
    expect_rollback_after(bench, 1 * MINUTES, "timed out after 1m: a slow pod");
}

TEST(a_drain_timeout_of_0_waits_for_ever)
{
    Bench *bench = *state;
    bench->settings.drain_timeout = 0;
    bench->drain = (DrainReport){.refused = true, .detail = "a budget"};
    run_for(bench, 10 * DAYS);
    assert_int_equal(bench->node.record.phase, PHASE_DRAINING);
    assert_int_equal(bench->node.history.failed_cycles, 0);
}

TEST(a_pod_that_is_slow_to_stop_is_no_refusal)
{
    Bench *bench = *state;
    bench->drain = (DrainReport){.detail = "a long grace period"};
    run_for(bench, 5 * HOURS);
    assert_int_equal(bench->node.history.failed_cycles, 0);
    bench->drain = (DrainReport){.empty = true};
    run_for(bench, 1 * SECONDS);
    assert_int_equal(bench->reboots, 1);
}

TEST(an_inhibitor_keeps_a_drained_node_for_30_minutes)
{
    Bench *bench = *state;
    bench->failing = CHECK_INHIBITORS;
    expect_rollback_after(bench, 30 * MINUTES, "held back for 30m");
    assert_int_equal(bench->reboots, 0);
}

TEST(back_off_doubles_up_to_six_hours)
{
    static const int MINUTES_OF_BACK_OFF[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 360, 360};
    Bench *bench = *state;
    FOR_EACH (minutes, MINUTES_OF_BACK_OFF, ARRAY_SIZE(MINUTES_OF_BACK_OFF)) {
        int reboots = bench->reboots;
        expect_rollback_after(bench, 30 * MINUTES, "did not reboot within 30m");
        assert_int_equal(bench->reboots, reboots + 1);
        Usec left = bench->node.history.next_try - bench->now;
        assert_in_range(left, *minutes * MINUTES - 10 * SECONDS, *minutes * MINUTES);
        run_for(bench, left);
    }
}

/* Another node says every 10 s that it is the coordinator, and this one hears of that only by reading. */
static void wait_behind(Bench *bench, int waiters, Usec duration)
{
    for (Usec end = bench->now + duration; bench->now < end; run_for(bench, 10 * SECONDS))
        bench->lock.coordinator =
            (Coordinator){"other", .renewed = bench->now, .tickets = waiters, .ready = waiters};
}

TEST(a_waiter_checks_on_the_coordinator_more_seldom_the_longer_the_queue)
{
    Bench *bench = *state;
    wait_behind(bench, 50, 2 * DAYS);
    int among_50 = bench->lock_reads;
    wait_behind(bench, 500, 2 * DAYS);
    int among_500 = bench->lock_reads - among_50;
    /* The whole fleet reads about every two seconds. */
    assert_in_range(among_50 * 50, DAYS / SECONDS * 7 / 10, DAYS / SECONDS * 12 / 10);
    assert_in_range(among_500 * 500, DAYS / SECONDS * 7 / 10, DAYS / SECONDS * 12 / 10);
    assert_int_equal(bench->reboots, 0);
}

TEST(a_waiter_takes_the_place_of_a_silent_coordinator)
{
    Bench *bench = *state;
    wait_behind(bench, 1, 5 * MINUTES);
    run_for(bench, 10 * SECONDS);
    assert_int_equal(bench->reboots, 0);
    run_for(bench, 40 * SECONDS);
    assert_int_equal(bench->reboots, 1);
}

static void expect_reboot_after(Bench *bench, Usec duration)
{
    run_for(bench, duration - 5 * SECONDS);
    assert_int_equal(cycle_facts(bench->cycle)->status.reason, REASON_NOT_REQUIRED);
    run_for(bench, 15 * SECONDS);
    assert_int_equal(bench->reboots, 1);
    assert_contains(bench->node.record.why, "--max-uptime");
}

TEST(max_uptime_counts_from_the_boot_whatever_the_period)
{
    Bench *bench = *state;
    bench->settings.period = 7 * DAYS;
    bench->settings.max_uptime = 30 * DAYS;
    bench->sentinel_is_clear = true;
    bench->booted = START - 29 * DAYS;
    expect_reboot_after(bench, 1 * DAYS);
}

TEST(max_uptime_asks_for_no_second_reboot_if_the_clock_goes_on_counting)
{
    Bench *bench = *state;
    bench->settings.max_uptime = 2 * HOURS;
    bench->sentinel_is_clear = true;
    bench->node.history = (History){.state = RECORD_OK, .last_reboot = START};
    expect_reboot_after(bench, 2 * HOURS);
}

TEST(a_cycle_begins_on_no_gate_that_passed_before_a_long_retry)
{
    Bench *bench = *state;
    bench->record_fails = true;
    for (int second = 0; second < 120; second++)
        run_for(bench, 1 * SECONDS);
    bench->record_fails = false;
    run_for(bench, 30 * SECONDS);
    assert_int_equal(bench->reboots, 1);
    assert_in_range(bench->oldest_check, 0, 8 * SECONDS);
}

TEST(a_node_recovers_only_if_it_and_its_pods_are_ready_at_once)
{
    Bench *bench = *state;
    bench->settings.daemonset_ready_timeout = 1 * MINUTES;
    bench->sentinel_is_clear = bench->pod_is_ready = true;
    bench->node.ready = false;
    bench->node.history = (History){.state = RECORD_OK, .health = {HEALTH_FAILED, .since = START}};
    baseline_add_system_pod(&bench->node.history.health.baseline, "kube-system/cni", 0);
    run_for(bench, 1 * HOURS);

    bench->pod_is_ready = false;
    bench->node.ready = true;
    show_node(bench);
    run_for(bench, 5 * MINUTES);
    assert_int_equal(bench->node.history.health.verdict, HEALTH_FAILED);
    bench->pod_is_ready = true;
    run_for(bench, 5 * MINUTES);
    assert_int_equal(bench->node.history.health.verdict, HEALTH_RECOVERED);
}

TEST(a_hook_that_is_due_again_runs_although_its_stage_was_passed)
{
    Bench *bench = *state;
    bench->settings.hooks[HOOK_POST_REBOOT].url = bench->settings.hooks[HOOK_ROLLBACK].url = "http://hook";
    bench->sentinel_is_clear = bench->node.unschedulable = true;
    bench->failing = hook_check(HOOK_POST_REBOOT);
    bench->node.history = (History){.state = RECORD_OK, .hook_due = true};
    run_for(bench, 1 * MINUTES);

    bench->node.history.hook_due = false;
    bench->node.history.rollback_hook_due = true;
    show_node(bench);
    run_for(bench, 1 * MINUTES);
    assert_true(bench->answered_at[hook_check(HOOK_ROLLBACK)] > 0);
    assert_false(bench->node.history.rollback_hook_due);
}

TEST(the_pre_drain_hook_waits_for_a_write_whatever_the_node_shows)
{
    Bench *bench = *state;
    bench->settings.hooks[HOOK_PRE_DRAIN].url = bench->settings.hooks[HOOK_ROLLBACK].url = "http://hook";
    bench->history_fails = true;
    run_for(bench, 5 * SECONDS);
    bench->node.history = (History){.state = RECORD_OK, .rollback_hook_due = true};
    run_for(bench, 30 * SECONDS);
    assert_int_equal(bench->answered_at[hook_check(HOOK_PRE_DRAIN)], 0);
    bench->history_fails = false;
    run_for(bench, 30 * SECONDS);
    assert_int_equal(bench->reboots, 1);
}

TEST(two_crashes_that_are_far_apart_are_not_one_long_fault)
{
    static const struct {
        Usec at;
        bool ready;
        int restarts;
        Usec unsteady_since;
    } LISTS[] = {{1, true, 0, 0},
                 {1 * MINUTES, true, 1, 1 * MINUTES},
                 {65 * SECONDS, false, 2, 1 * MINUTES},
                 {70 * SECONDS, true, 2, 1 * MINUTES},
                 {20 * MINUTES, false, 3, 20 * MINUTES}};
    CLEAR(sighting_clear) Sighting earlier = {0};
    FOR_EACH (list, LISTS, ARRAY_SIZE(LISTS)) {
        Sighting seen = {0};
        SeenPod pod = {
            .name = "cni", .key = "cni", .node = "n1", .ready = list->ready, .restarts = list->restarts};
        assert_true(sighting_add_pod(&seen, &pod));
        sighting_follow(&seen, &earlier, &(Digests){0}, list->at, 5 * MINUTES);
        sighting_clear(&earlier);
        earlier = seen;
        assert_int_equal(seen.pods->unsteady_since, list->unsteady_since);
    }
}

static void restart(Bench *bench, const char *boot_id)
{
    cycle_free(bench->cycle);
    bench->node.boot_id = id_from(boot_id);
    bench->cycle = cycle_new(&bench->settings, boot_id, 1);
}

/* The agent has gone from `first` as the table says, with `ending` at `at` and DONE everywhere else. */
static void assert_followed_the_table(const Bench *bench, size_t first, Checkpoint at, ResultKind ending,
                                      Checkpoint last)
{
    size_t step = first;
    do {
        Checkpoint from = bench->path[step++];
        assert_true(step < bench->path_length);
        assert_string_equal(CHECKPOINTS[bench->path[step]].name,
                            CHECKPOINTS[successor(PURPOSE_REBOOT, from, from == at ? ending : DONE)].name);
    } while (bench->path[step] != last);
}

TEST(a_reboot_follows_the_table)
{
    Bench *bench = *state;
    run_for(bench, 1 * MINUTES);
    bench->sentinel_is_clear = true;
    restart(bench, "b2");
    run_for(bench, 1 * MINUTES);
    assert_followed_the_table(bench, 0, AT_IDLE, DONE, AT_IDLE);
    assert_int_equal(bench->node.history.past.items[0].verdict, HEALTH_PASSED);
}

TEST(a_cancelled_drain_follows_the_table)
{
    Bench *bench = *state;
    bench->drain = (DrainReport){.detail = "a slow pod"};
    run_for(bench, 1 * MINUTES);
    bench->sentinel_is_clear = true;
    run_for(bench, 2 * MINUTES);
    assert_followed_the_table(bench, 0, AT_RECORDED, CANCEL, AT_IDLE);
    assert_int_equal(bench->node.history.cancelled_cycles, 1);
}

TEST(a_reboot_that_never_comes_follows_the_table)
{
    Bench *bench = *state;
    run_for(bench, 1 * MINUTES);
    bench->sentinel_is_clear = true;
    run_for(bench, 30 * MINUTES);
    assert_followed_the_table(bench, 0, AT_REQUESTED, FAIL, AT_IDLE);
    assert_int_equal(bench->node.history.failed_cycles, 1);
}

TEST(a_restart_after_the_commit_follows_the_table)
{
    Bench *bench = *state;
    run_for(bench, 1 * MINUTES);
    size_t restarted = bench->path_length;
    restart(bench, "b1");
    run_for(bench, 1 * MINUTES);
    assert_int_equal(bench->path[restarted], AT_COMMITTED);
    assert_followed_the_table(bench, restarted, AT_COMMITTED, DONE, AT_REQUESTED);
    assert_int_equal(bench->reboots, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_reboot_follows_the_table, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cancelled_drain_follows_the_table, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_reboot_that_never_comes_follows_the_table, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_restart_after_the_commit_follows_the_table, set_up, tear_down),
        cmocka_unit_test(two_crashes_that_are_far_apart_are_not_one_long_fault),
        cmocka_unit_test_setup_teardown(a_drain_refused_for_30_minutes_is_rolled_back_and_never_forced,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_wait_for_an_impossible_budget_doubles_with_each_try, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_wait_for_a_replica_fails_no_drain_and_the_timeout_starts_anew,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_drain_timeout_of_0_waits_for_ever, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pod_that_is_slow_to_stop_is_no_refusal, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_inhibitor_keeps_a_drained_node_for_30_minutes, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_waiter_checks_on_the_coordinator_more_seldom_the_longer_the_queue,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_waiter_takes_the_place_of_a_silent_coordinator, set_up, tear_down),
        cmocka_unit_test_setup_teardown(max_uptime_counts_from_the_boot_whatever_the_period, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(max_uptime_asks_for_no_second_reboot_if_the_clock_goes_on_counting,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(back_off_doubles_up_to_six_hours, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cycle_begins_on_no_gate_that_passed_before_a_long_retry, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_node_recovers_only_if_it_and_its_pods_are_ready_at_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_hook_that_is_due_again_runs_although_its_stage_was_passed, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_pre_drain_hook_waits_for_a_write_whatever_the_node_shows, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
