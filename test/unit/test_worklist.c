#include "unit.h"

#include "base/text.h"
#include "drain/findings.h"
#include "drain/report.h"
#include "drain/rules.h"

static const Settings SETTINGS = {
    .ds_name = "rota", .ds_namespace = "kube-system", .skip_wait_for_delete_timeout = 10};
static const Instant NOW = {1000 * SECONDS, 1000 * SECONDS};

static void list_one(Worklist *worklist, const Pod *pod)
{
    worklist_begin_list(worklist);
    assert_true(worklist_saw_pod(worklist, pod, NOW.local));
    worklist_end_list(worklist);
}

static DrainReport report(Worklist *worklist)
{
    Usec wake_at = NEVER;
    rules_judge(worklist, NOW, &wake_at);
    return report_progress(worklist, NOW, &wake_at);
}

TEST(pods_that_stay)
{
    static const struct {
        Pod pod;
        bool stays;
    } CASES[] = {
        {{"default", "bare", "u"}, false},
        {{"default", "mirror", "u", .mirror = true}, true},
        {{"default", "this-agent", "own"}, true},
        {{"kube-system", "next-agent", "u", .daemonset = "rota"}, true},
        {{"default", "finished-daemon", "u", .daemonset = "logs", .finished = true}, false},
        {{"default", "just-deleted", "u", .deletion_time = 990 * SECONDS}, false},
        {{"default", "long-deleted", "u", .deletion_time = 989 * SECONDS}, true},
    };
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS, .own_pod_uid = {"own"}};
        assert_false(report(&worklist).empty);
        list_one(&worklist, &test->pod);
        assert_int_equal(report(&worklist).empty, test->stays);
    }
}

TEST(a_daemon_goes_only_if_its_daemonset_has)
{
    for (int exists = 0; exists <= 1; exists++) {
        CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
        list_one(&worklist, &(Pod){"default", "daemon", "u", .daemonset = "logs"});
        assert_false(worklist_is_sure(&worklist));
        assert_false(report(&worklist).empty);
        worklist_saw_daemonset(&worklist, worklist_find(&worklist, "u"), exists);
        assert_int_equal(report(&worklist).empty, exists);
    }
}

static const char *const UIDS[] = {"a", "b", "c", "d", "e", "f", "g", "h"};

TEST(a_pod_that_is_put_straight_back_is_not_evicted_for_ever)
{
    CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
    Usec now = NOW.local;
    worklist_end_list(&worklist);
    FOR_EACH (uid, UIDS, 5) {
        assert_true(
            worklist_saw_pod(&worklist, &(Pod){"default", *uid, *uid, .controller_uid = "owner"}, now));
        assert_int_equal(report(&worklist).empty, streq(*uid, "e"));
        now = worklist_find(&worklist, *uid)->retry_at;
        worklist_pod_gone(&worklist, *uid);
    }
    assert_int_equal(report(&worklist).progress, 0);
}

TEST(many_pods_of_one_owner_that_arrive_together_all_go)
{
    CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
    worklist_end_list(&worklist);
    FOR_EACH (uid, UIDS, ARRAY_SIZE(UIDS)) {
        assert_true(
            worklist_saw_pod(&worklist, &(Pod){"default", *uid, *uid, .controller_uid = "owner"}, NOW.local));
        assert_int_equal(worklist_find(&worklist, *uid)->state, POD_DUE);
    }
}

TEST(an_old_list_does_not_bring_a_deleted_pod_back)
{
    const Pod pod = {"default", "web", "u"};
    CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
    list_one(&worklist, &pod);
    worklist_begin_list(&worklist);
    worklist_pod_gone(&worklist, "u");
    assert_true(worklist_saw_pod(&worklist, &pod, NOW.local));
    worklist_end_list(&worklist);
    assert_true(report(&worklist).empty);
}

TEST(an_old_list_does_not_undo_a_change_but_the_next_one_counts)
{
    for (int ready = 0; ready <= 1; ready++) {
        const Pod listed = {"default", "web", "u", .ready = !ready};
        CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
        list_one(&worklist, &listed);
        worklist_begin_list(&worklist);
        assert_true(
            worklist_pod_changed(&worklist, &(Pod){"default", "web", "u", .ready = ready}, NOW.local));
        assert_true(worklist_saw_pod(&worklist, &listed, NOW.local));
        worklist_end_list(&worklist);
        assert_int_equal(worklist_find(&worklist, "u")->ready, ready);
        list_one(&worklist, &listed);
        assert_int_equal(worklist_find(&worklist, "u")->ready, !ready);
    }
}

TEST(the_report_keeps_to_one_refused_pod)
{
    CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
    assert_true(worklist_saw_pod(&worklist, &(Pod){"default", "first", "1"}, 0) &&
                worklist_saw_pod(&worklist, &(Pod){"default", "second", "2"}, 0));
    worklist_end_list(&worklist);
    worklist.namespaces[0]->surveyed = 2;
    assert_false(report(&worklist).slow);
    worklist_refused(worklist_find(&worklist, "2"), "a budget", NEVER);
    assert_true(report(&worklist).refused);
    worklist_refused(worklist_find(&worklist, "1"), "a budget", NEVER);
    DrainReport last = report(&worklist);
    assert_string_equal(last.detail, "waiting for pod default/second: a budget");
}

TEST(a_pod_past_its_grace_period_is_no_progress)
{
    const Settings settings = {0};
    for (int late = 0; late <= 1; late++) {
        CLEAR(worklist_clear) Worklist worklist = {.settings = &settings};
        list_one(&worklist,
                 &(Pod){"default", "db", "u", .deletion_time = NOW.cluster + (late ? -5 : 5) * SECONDS});
        worklist_evicted(&worklist, worklist_find(&worklist, "u"), NOW.local);
        assert_int_equal(report(&worklist).refused, late);
    }
}

TEST(selectors_match_as_in_kubernetes)
{
    static const struct {
        const char *text;
        bool matches;
    } CASES[] = {
        {"app=web", true},
        {"app==db", false},
        {"app!=db", true},
        {"tier!=db", true},
        {"app", true},
        {"!app", false},
        {"!tier", true},
        {"app in (db, web)", true},
        {"tier in (db)", false},
        {"app notin (web)", false},
        {"tier notin (a)", true},
        {"app=web,tier", false},
        {"size>9", true},
        {"size<10", false},
        {"app>1", false},
        {"empty=", true},
    };
    CLEAR(strmap_clear) StrMap labels = {0};
    strmap_set(&labels, "app", "web");
    strmap_set(&labels, "size", "10");
    strmap_set(&labels, "empty", "");
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        CLEAR(selector_clear) Selector selector = {0};
        assert_int_equal(selector_parse(test->text, &selector, &err), 0);
        assert_int_equal(selector_matches(&selector, &labels), test->matches);
    }

    static const struct {
        const char *text;
        bool matches;
    } OBJECTS[] = {
        {"null", false},
        {"{}", true},
        {"{\"matchLabels\":{\"app\":\"db\"}}", false},
        {"{\"matchExpressions\":[{\"key\":\"app\",\"operator\":\"NotIn\",\"values\":[\"db\"]}]}", true},
        {"{\"matchExpressions\":[{\"key\":\"app\",\"operator\":\"DoesNotExist\"}]}", false},
        {"{\"matchExpressions\":[{\"key\":\"app\",\"operator\":\"Other\",\"values\":[\"web\"]}]}", false},
    };
    FOR_EACH (test, OBJECTS, ARRAY_SIZE(OBJECTS)) {
        CLEANUP(cJSON_Delete) cJSON *json = cJSON_Parse(test->text);
        CLEAR(selector_clear) Selector selector = selector_decode(json);
        assert_int_equal(selector_matches(&selector, &labels), test->matches);
    }
}

TEST(a_worklist_that_overflowed_recovers_once_pods_have_gone)
{
    CLEAR(worklist_clear) Worklist worklist = {.settings = &SETTINGS};
    worklist_begin_list(&worklist);
    for (int i = 0; i <= WORKLIST_PODS_MAX; i++) {
        char uid[16];
        TEXT_FORMAT(uid, "%d", i);
        assert_int_equal(worklist_saw_pod(&worklist, &(Pod){"default", uid, uid}, NOW.local),
                         i < WORKLIST_PODS_MAX);
    }
    assert_false(report(&worklist).empty);
    list_one(&worklist, &(Pod){"default", "last", "last"});
    assert_int_equal(worklist.count, 1);
    assert_non_null(worklist_find(&worklist, "last"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_that_stay),
        cmocka_unit_test(a_daemon_goes_only_if_its_daemonset_has),
        cmocka_unit_test(a_pod_that_is_put_straight_back_is_not_evicted_for_ever),
        cmocka_unit_test(many_pods_of_one_owner_that_arrive_together_all_go),
        cmocka_unit_test(an_old_list_does_not_bring_a_deleted_pod_back),
        cmocka_unit_test(an_old_list_does_not_undo_a_change_but_the_next_one_counts),
        cmocka_unit_test(the_report_keeps_to_one_refused_pod),
        cmocka_unit_test(a_pod_past_its_grace_period_is_no_progress),
        cmocka_unit_test(selectors_match_as_in_kubernetes),
        cmocka_unit_test(a_worklist_that_overflowed_recovers_once_pods_have_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
