/* The waits of P8 that take too long for a lab. */
#include "unit.h"

#include "base/array.h"
#include "base/text.h"
#include "drain/cluster_findings.h"
#include "drain/findings.h"
#include "drain/rules.h"

#define TIMEOUT (5 * MINUTES)
#define START (10 * DAYS)

static const Settings SETTINGS = {.node_id = "here", .replica_ready_timeout = TIMEOUT};

static Pod member(WorkloadKind kind, const char *name, const char *node, Usec created)
{
    return (Pod){"default",
                 name,
                 name,
                 .workload_kind = kind,
                 .workload_kind_name = "Kind",
                 .workload = "db",
                 .restarts_always = true,
                 .creation_time = created,
                 .unready_since = created,
                 .node = node};
}

/* Its one pod, db-1, is Ready. The cluster has another node. */
static Worklist begin_drain(WorkloadKind kind, WorkloadSpec spec)
{
    Worklist worklist = worklist_new(&SETTINGS, NULL);
    Pod own = member(kind, "db-1", "here", 0);
    own.ready = true;
    worklist.terms.cycle = START;
    assert_true(worklist_saw_pod(&worklist, &own, 1));
    worklist_end_list(&worklist);
    worklist.pods->workload->spec = spec;
    findings_end_inquiry(&worklist, INQUIRY_WEBHOOKS, worklist.arrivals);
    findings_add_node(&worklist, &(Node){.name = "other", .ready = true}, &(NodeTraits){0}, START);
    findings_end_inquiry(&worklist, INQUIRY_NODES, worklist.arrivals);
    return worklist;
}

static Wait wait_after(Worklist *worklist, Usec time)
{
    Usec wake_at = NEVER;
    rules_judge(worklist, (Instant){time + 1, START + time}, &wake_at);
    return worklist->pods->wait;
}

/* `other` may be NULL. */
static Wait wait_after_list(Worklist *worklist, Usec time, const Pod *other)
{
    Namespace *namespace = worklist->namespaces[0];
    findings_begin(namespace, START + time);
    rules_choose_guarded(worklist, namespace);
    if (other)
        findings_add_replica(worklist, namespace, other, false);
    findings_end(worklist, namespace, namespace->arrivals);
    namespace->current = true;
    return wait_after(worklist, time);
}

static void give_slot(Worklist *worklist, Usec created, bool ahead)
{
    DrainTerms terms = {.cycle = START};
    ARRAY_APPEND(terms.others, terms.other_count, (OtherSlot){xstrdup("other"), created, ahead});
    worklist_set_terms(worklist, &terms);
}

TEST(what_follows_the_timeout_depends_on_the_replica)
{
    static const struct {
        const char *node; /* NULL if there is no pod. */
        Usec created, unready_since;
        bool failing;
        Wait at_first, in_the_end;
    } CASES[] = {
        {NULL, 0, 0, false, WAIT_FOR_REPLICA, WAIT_NONE},
        {"", START, START, false, WAIT_FOR_REPLICA, WAIT_NONE},
        {"other", START, START, false, WAIT_FOR_REPLICA, WAIT_FOR_REPAIR},
        {"other", START, START, true, WAIT_FOR_REPLICA, WAIT_FOR_REPAIR},
        /* Its kubelet's clock is ahead. */
        {"other", START, START + 1 * HOURS, false, WAIT_FOR_REPLICA, WAIT_FOR_REPAIR},
        /* It broke during the cycle. */
        {"other", 1 * DAYS, START, true, WAIT_FOR_REPLICA, WAIT_FOR_REPAIR},
        /* It began to start, or was broken, before. */
        {"other", START - 1 * MINUTES, START - 1 * MINUTES, false, WAIT_FOR_REPLICA, WAIT_NONE},
        {"other", START - 1 * MINUTES, START - 1 * MINUTES, true, WAIT_NONE, WAIT_NONE},
        {"other", 1 * DAYS, 2 * DAYS, false, WAIT_NONE, WAIT_NONE},
        {"", 1 * DAYS, 1 * DAYS, false, WAIT_NONE, WAIT_NONE},
    };
    for (WorkloadKind kind = WORKLOAD_DEPLOYMENT; kind <= WORKLOAD_REPLICASET; kind++)
        FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
            CLEAR(worklist_clear) Worklist worklist = begin_drain(kind, (WorkloadSpec){true, 2});
            Pod pod = member(kind, "db-0", test->node, test->created);
            pod.unready_since = test->unready_since;
            pod.failing = test->failing;
            assert_int_equal(wait_after_list(&worklist, 0, test->node ? &pod : NULL), test->at_first);
            assert_int_equal(wait_after_list(&worklist, 3 * MINUTES, test->node ? &pod : NULL),
                             test->at_first);
            assert_int_equal(wait_after_list(&worklist, TIMEOUT, test->node ? &pod : NULL), test->in_the_end);
        }
}

TEST(a_replacement_is_given_up_only_after_a_new_list)
{
    CLEAR(worklist_clear) Worklist worklist = begin_drain(WORKLOAD_DEPLOYMENT, (WorkloadSpec){true, 2});
    Pod pod = member(WORKLOAD_DEPLOYMENT, "db-0", "", START);
    assert_int_equal(wait_after_list(&worklist, 0, &pod), WAIT_FOR_REPLICA);
    assert_int_equal(wait_after(&worklist, TIMEOUT), WAIT_FOR_REPLICA);
    assert_true(worklist.namespaces[0]->outdated);

    pod.node = "other";
    pod.unready_since = START + TIMEOUT;
    assert_int_equal(wait_after_list(&worklist, TIMEOUT, &pod), WAIT_FOR_REPLICA);
}

TEST(a_replacement_has_its_whole_time_after_a_node_is_back)
{
    CLEAR(worklist_clear) Worklist worklist = begin_drain(WORKLOAD_DEPLOYMENT, (WorkloadSpec){true, 2});
    Pod pod = member(WORKLOAD_DEPLOYMENT, "db-0", "", START);
    give_slot(&worklist, START + 1, false);
    assert_int_equal(wait_after_list(&worklist, 0, &pod), WAIT_FOR_REPLICA);
    assert_int_equal(wait_after_list(&worklist, 20 * MINUTES, &pod), WAIT_FOR_REPLICA);
    findings_add_holder(&worklist, "other", &(Node){.history.cycle = START + 1}, START + 20 * MINUTES);
    assert_int_equal(wait_after_list(&worklist, 24 * MINUTES, &pod), WAIT_FOR_REPLICA);
    assert_int_equal(wait_after_list(&worklist, 25 * MINUTES, &pod), WAIT_NONE);
}

TEST(a_node_that_stays_out_ends_the_drain_and_not_the_workload)
{
    for (int has_the_replica = 0; has_the_replica <= 1; has_the_replica++) {
        CLEAR(worklist_clear) Worklist worklist = begin_drain(WORKLOAD_DEPLOYMENT, (WorkloadSpec){true, 2});
        Pod pod = member(WORKLOAD_DEPLOYMENT, "db-0", has_the_replica ? "other" : "", START);
        Usec limit = TIMEOUT + (has_the_replica ? 15 : 30) * MINUTES;
        pod.ready = has_the_replica;
        give_slot(&worklist, START - 1, true);
        assert_int_equal(wait_after_list(&worklist, 0, &pod), WAIT_FOR_REPLICA);
        assert_int_equal(wait_after_list(&worklist, limit - 1, &pod), WAIT_FOR_REPLICA);
        assert_int_equal(wait_after_list(&worklist, limit, &pod), WAIT_FOR_REPAIR);
    }
}

TEST(members_behind_a_broken_one_are_not_waited_for_if_they_are_made_in_order)
{
    for (int ordered = 0; ordered <= 1; ordered++) {
        CLEAR(worklist_clear)
        Worklist worklist = begin_drain(WORKLOAD_STATEFULSET, (WorkloadSpec){true, 3, .ordered = ordered});
        Pod broken = member(WORKLOAD_STATEFULSET, "db-0", "other", 1 * DAYS);
        assert_int_equal(wait_after_list(&worklist, 0, &broken), ordered ? WAIT_NONE : WAIT_FOR_REPLICA);
    }
}

TEST(a_controller_that_could_not_create_pods_before_is_not_waited_for)
{
    WorkloadSpec spec = {true, 2, .cannot_create_since = 1 * DAYS};
    CLEAR(worklist_clear) Worklist worklist = begin_drain(WORKLOAD_DEPLOYMENT, spec);
    assert_int_equal(wait_after_list(&worklist, 0, NULL), WAIT_NONE);
}

TEST(a_replica_is_the_rollouts_doing_if_a_cycle_made_it_and_had_not_found_it_broken)
{
    const Usec cycle = START - 2 * HOURS;
    PastCycle past = {.started = cycle, .ended = cycle + 10 * MINUTES};
    const struct {
        Usec created, first_try, broken_in;
        Wait wait;
    } cases[] = {
        {cycle + 1 * MINUTES, 0, 0, WAIT_FOR_REPAIR},
        {cycle + 12 * MINUTES, 0, 0, WAIT_FOR_REPAIR},
        {cycle + 20 * MINUTES, 0, 0, WAIT_NONE},
        {cycle - 30 * MINUTES, 0, 0, WAIT_NONE},
        /* In a cycle that the account has no room for. */
        {cycle - 30 * MINUTES, cycle - 31 * MINUTES, 0, WAIT_FOR_REPAIR},
        {cycle + 1 * MINUTES, 0, cycle, WAIT_NONE},
        /* It has been repaired since. */
        {cycle + 1 * MINUTES, 0, cycle - 1 * HOURS, WAIT_FOR_REPAIR},
    };
    FOR_EACH (test, cases, ARRAY_SIZE(cases)) {
        CLEAR(worklist_clear) Worklist worklist = begin_drain(WORKLOAD_STATEFULSET, (WorkloadSpec){true, 2});
        Pod pod = member(WORKLOAD_STATEFULSET, "db-0", "other", test->created);
        Digest digest = workload_digest(worklist.pods->workload, "default", "db-0");
        History history = {.cycle = cycle,
                           .first_try = test->first_try,
                           .broken = {&digest, 1},
                           .broken_in = test->broken_in,
                           .past = {&past, 1}};
        findings_add_node(&worklist, &(Node){.name = "other", .history = history}, &(NodeTraits){0}, START);
        assert_int_equal(wait_after_list(&worklist, 0, &pod), test->wait);
    }
}

TEST(requests_are_counted_as_the_scheduler_does)
{
#define CPU(amount) "\"resources\":{\"requests\":{\"cpu\":\"" amount "\"}}"
    static const struct {
        const char *spec;
        int64_t thousandths;
    } CASES[] = {
        {"{}", 0},
        {"{\"containers\":[{" CPU("250m") "},{" CPU("2") "}]}", 2250},
        {"{\"containers\":[{" CPU("1Ki") "},{" CPU("1k") "},{" CPU("1e3") "}]}", 3024000},
        {"{\"containers\":[{" CPU("1") "}],\"initContainers\":[{" CPU("3") "},{" CPU("2") "}]}", 3000},
        {"{\"containers\":[{" CPU("1") "}],\"initContainers\":[{\"restartPolicy\":\"Always\"," CPU(
             "1") "},{" CPU("2") "}]}",
         3000},
        {"{\"containers\":[{" CPU("3") "}],\"initContainers\":[{\"restartPolicy\":\"Always\"," CPU("1") "}]}",
         4000},
        {"{\"containers\":[{" CPU("1") "}],\"overhead\":{\"cpu\":\"10m\"}," CPU("2") "}", 2010},
        {"{\"containers\":[{" CPU("7Ei") "},{" CPU("7Ei") "},{" CPU("7Ei") "}]}", INT64_MAX / 2},
    };
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(cJSON_Delete) cJSON *spec = cJSON_Parse(test->spec);
        CLEAR(resources_clear) Resources requests = resources_requested(spec);
        assert_int_equal(resources_get(&requests, "cpu"), test->thousandths);
        assert_int_equal(resources_get(&requests, "pods"), 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_follows_the_timeout_depends_on_the_replica),
        cmocka_unit_test(a_replacement_is_given_up_only_after_a_new_list),
        cmocka_unit_test(a_replacement_has_its_whole_time_after_a_node_is_back),
        cmocka_unit_test(a_node_that_stays_out_ends_the_drain_and_not_the_workload),
        cmocka_unit_test(members_behind_a_broken_one_are_not_waited_for_if_they_are_made_in_order),
        cmocka_unit_test(a_controller_that_could_not_create_pods_before_is_not_waited_for),
        cmocka_unit_test(a_replica_is_the_rollouts_doing_if_a_cycle_made_it_and_had_not_found_it_broken),
        cmocka_unit_test(requests_are_counted_as_the_scheduler_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
