#include "unit.h"

#include "base/text.h"
#include "cycle/table.h"
#include "records/account.h"
#include "records/lock.h"
#include "records/node_patch.h"

#define ANNOTATION "weave.works/kured-node-lock"
#define KURED_ENTRY                                                                                        \
    "{\"nodeID\":\"k\",\"metadata\":{\"unschedulable\":true},\"created\":\"2026-01-02T03:04:05.123456789+" \
    "01:00\",\"TTL\":17280000000000001,\"extra\":[1.50]}"

static cJSON *object_with(const char *key, const char *value)
{
    cJSON *object = json_new_object();
    cJSON *metadata = json_ensure_object(object, "metadata");
    json_add_string(metadata, "name", "n1");
    json_add_string(metadata, "uid", "u1");
    json_add_string(metadata, "resourceVersion", "7");
    json_add_string(json_ensure_object(metadata, "annotations"), key, value);
    return object;
}

static Lock lock_with(const char *key, const char *value)
{
    Error err;
    Lock lock;
    CLEANUP(cJSON_Delete) cJSON *object = object_with(key, value);
    assert_int_equal(lock_decode(object, ANNOTATION, &lock, &err), 0);
    return lock;
}

/* The text that a write would give the lock, "null" to remove it, or NULL to leave it. */
static char *written(const Lock *lock, int concurrency)
{
    CLEANUP(free) char *text = lock_encode(lock, ANNOTATION, concurrency);
    CLEANUP(cJSON_Delete) cJSON *patch = cJSON_Parse(text);
    assert_string_equal(json_string(patch, "metadata.resourceVersion"), "7");
    const cJSON *value = json_member(json_at(patch, "metadata.annotations"), ANNOTATION);
    return xstrdup(cJSON_IsNull(value) ? "null" : cJSON_GetStringValue(value));
}

TEST(every_form_of_the_lock_is_read)
{
    static const struct {
        const char *text;
        int slots; /* -1: unreadable. */
        bool manual;
    } CASES[] = {
        {NULL, 0},
        {KURED_ENTRY, 1},
        {"{\"maxOwners\":2,\"locks\":[" KURED_ENTRY "," KURED_ENTRY "]}", 2},
        {"{\"maxOwners\":2,\"locks\":null}", 0},
        {"{\"maxOwners\":2,\"locks\":[]}", 0},
        {"{\"nodeID\":\"manual\"}", 1, true},
        {"{\"nodeID\":\"manual\",\"created\":\"0001-01-01T00:00:00Z\",\"TTL\":1}", 1, true},
        {"{}", 1, true},
        {"{\"nodeID\":\"a\",\"metadata\":{\"unschedulable\":false}}", 1},
        {"{\"nodeID\":\"manual\",\"metadata\":{\"unschedulable\":false},\"created\":\"0001-01-01T00:00:"
         "00Z\"}",
         1, true},
        {"", -1},
        {"manual", -1},
        {"[]", -1},
        {"{\"locks\":[1]}", -1},
        {"{\"nodeID\":\"manual\",\"locks\":[]}", -1},
        {"{\"nodeID\":\"a\",\"created\":\"yesterday\"}", -1},
        {"{\"nodeID\":\"a\",\"created\":\"2026-01-02T03:04:05Z\",\"TTL\":\"1h\"}", -1},
    };
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(lock_clear) Lock lock = lock_with(ANNOTATION, test->text);
        assert_int_equal(lock.unreadable ? -1 : (int)lock.count, test->slots);
        if (lock.count > 0)
            assert_int_equal(slot_is_manual(lock.slots) && slot_expiry(&lock.slots[0]) == NEVER,
                             test->manual);
    }
}

TEST(other_holders_pass_through_unchanged)
{
    CLEAR(lock_clear) Lock lock = lock_with(ANNOTATION, KURED_ENTRY);
    assert_null(written(&lock, 2));

    lock_put(&lock, (Slot){.node = xstrdup("n1"), .created = 1 * SECONDS, .ttl = 200 * DAYS});
    CLEANUP(free) char *both = written(&lock, 2);
    assert_string_equal(both, "{\"maxOwners\":2,\"locks\":[" KURED_ENTRY
                              ",{\"nodeID\":\"n1\",\"metadata\":{\"unschedulable\":false},\"created\":\"1970-"
                              "01-01T00:00:01Z\",\"TTL\":17280000000000000}]}");

    lock_remove(&lock, "n1", 1 * SECONDS);
    CLEANUP(free) char *single = written(&lock, 1);
    assert_string_equal(single, KURED_ENTRY);

    lock_remove(&lock, "k", lock.slots[0].created);
    CLEANUP(free) char *none = written(&lock, 2);
    assert_string_equal(none, "null");
}

TEST(a_count_of_failed_nodes_that_cannot_be_read_halts)
{
    static const struct {
        const char *text;
        bool halts;
    } CASES[] = {
        {NULL, false},
        {"{\"v\":1,\"nodes\":{\"u\":\"a\"}}", false},
        {"{\"v\":1,\"nodes\":{\"u\":\"a\",\"w\":\"a\"}}", true},
        {"{\"v\":1,\"nodes\":[\"a\"]}", true},
        {"{\"v\":2}", true},
        {"a", true},
    };
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(lock_clear) Lock lock = lock_with(KEY_FAILED_NODES, test->text);
        assert_int_equal(lock_halts(&lock, 1), test->halts);
    }
}

/* These texts are what version 1 stores. Every later release must go on reading them. */
#define STORED_CYCLE                                                                                        \
    "{\"v\":1,\"phase\":\"rebooting\",\"bootID\":\"b\",\"nodeUID\":\"u1\",\"cycle\":\"2026-01-02T03:04:05." \
    "12Z\",\"since\":\"2026-01-02T03:05:00Z\",\"expires\":\"2026-01-02T04:04:05.12Z\",\"cordon\":\"ours\"," \
    "\"cordonedAt\":\"2026-01-02T03:04:06Z\",\"cordons\":1,\"requests\":2,\"labels\":{\"lb\":\"blue\","     \
    "\"new\":null,\"theirs\":null},\"setLabels\":{\"lb\":\"out\",\"new\":\"1\",\"theirs\":\"1\"},"          \
    "\"annotations\":{\"keep\":null},\"setAnnotations\":{\"keep\":\"true\"}}"
#define STORED_HISTORY                                                                                     \
    "{\"v\":1,\"lastReboot\":\"2026-01-02T03:06:00Z\",\"consecutiveReboots\":2,\"failedCycles\":1,"        \
    "\"nextTry\":\"2026-01-02T04:00:00Z\",\"lastRollback\":\"why\",\"cycle\":\"2026-01-02T03:04:05.12Z\"," \
    "\"restored\":\"2026-01-02T03:06:00Z\",\"hookDue\":true}"
#define STORED_PENDING "{\"v\":1,\"taint\":\"a/b\",\"annotated\":true}"
#define STORED_SLOT                                                                                     \
    "{\"nodeID\":\"n1\",\"metadata\":{\"unschedulable\":false,\"rota\":{\"v\":1,\"phase\":\"cooling\"," \
    "\"bootID\":\"b\",\"nodeUID\":\"u1\",\"updated\":\"2026-01-"                                        \
    "02T03:06:00Z\",\"zone\":\"east\",\"daemons\":{\"a/"                                                \
    "b\":\"12345678\"}}},\"created\":\"2026-01-02T03:04:05.12Z\",\"TTL\":3600000000000}"

#define STORED_HEALTH                                                                                       \
    "{\"v\":1,\"rollbackHookDue\":true,\"health\":{\"verdict\":\"failed\",\"cause\":\"why\","               \
    "\"cycle\":\"2026-01-02T03:04:05.12Z\",\"since\":\"2026-01-02T03:06:00Z\",\"expires\":\"2026-01-02T04:" \
    "00:00Z\","                                                                                             \
    "\"neededSince\":\"2026-01-02T03:00:00Z\",\"kernelBefore\":\"6.1\",\"kernelAfter\":\"6.2\","            \
    "\"baseline\":{\"daemonSets\":\"HldMg\",\"staticPods\":[\"a/"                                           \
    "etcd-n1\"],\"revisions\":\"+\",\"containers\":\"UOTHx\"}}}"
#define STORED_FAILURES                                                                                    \
    "{\"v\":1,\"haltedAt\":\"2026-01-02T04:00:00Z\",\"nodes\":{\"u1\":\"n1\",\"u2\":\"n2\"},\"details\":{" \
    "\"u2\":{"                                                                                             \
    "\"cycle\":\"2026-01-02T03:04:05.12Z\",\"booted\":true,\"recovered\":true,\"cause\":\"why\","          \
    "\"kernelBefore\":\"6.1\",\"kernelAfter\":\"6.2\"}}}"

TEST(stored_records_open_whole)
{
    CLEAR(cycle_record_clear) CycleRecord record = cycle_record_decode(STORED_CYCLE);
    CLEANUP(free) char *cycle_text = cycle_record_encode(&record);
    assert_string_equal(cycle_text, STORED_CYCLE);

    const char *const histories[] = {STORED_HISTORY, STORED_HEALTH};
    FOR_EACH (stored, histories, ARRAY_SIZE(histories)) {
        CLEAR(history_clear) History history = history_decode(*stored);
        CLEANUP(free) char *history_text = history_encode(&history);
        assert_string_equal(history_text, *stored);
    }

    CLEAR(failures_clear) Failures failures = failures_decode(STORED_FAILURES);
    CLEANUP(cJSON_Delete) cJSON *failures_json = failures_encode(&failures);
    CLEANUP(free) char *failures_text = json_print(failures_json);
    assert_string_equal(failures_text, STORED_FAILURES);

    CLEAR(pending_reboot_clear) PendingReboot pending = pending_reboot_decode(STORED_PENDING);
    CLEANUP(free) char *pending_text = pending_reboot_encode(&pending);
    assert_string_equal(pending_text, STORED_PENDING);

    CLEAR(lock_clear) Lock lock = lock_with(ANNOTATION, STORED_SLOT);
    free(TAKE(lock.slots[0].text));
    CLEANUP(free) char *slot_text = slot_encode(&lock.slots[0]);
    assert_string_equal(slot_text, STORED_SLOT);
}

TEST(a_record_is_whole_or_not_read_at_all)
{
    static const struct {
        const char *text;
        RecordState state;
    } CASES[] = {
        {NULL, RECORD_ABSENT},
        {"{\"v\":1}", RECORD_OK},
        {"{\"v\":1,\"unknown\":3}", RECORD_OK},
        {"{\"v\":2,\"failedCycles\":[]}", RECORD_NEWER},
        {"{}", RECORD_UNREADABLE},
        {"{\"v\":1,\"failedCycles\":\"3\"}", RECORD_UNREADABLE},
        {"{\"v\":1,\"failedCycles\":-1}", RECORD_UNREADABLE},
        {"{\"v\":1,\"failedCycles\":2,\"nextTry\":\"soon\"}", RECORD_UNREADABLE},
    };
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        History history = history_decode(test->text);
        assert_int_equal(history.state, test->state);
        assert_int_equal(history.failed_cycles, 0);
    }
    assert_int_equal(cycle_record_decode("{\"v\":1,\"phase\":\"draining\"}").state, RECORD_UNREADABLE);
}

TEST(undoing_leaves_what_others_changed)
{
    Error err;
    CLEAR(node_clear) Node node = {0};
    CLEANUP(cJSON_Delete) cJSON *object = object_with(KEY_CYCLE_RECORD, STORED_CYCLE);
    assert_int_equal(node_decode(object, &node, &err), 0);
    strmap_set(&node.labels, "lb", "out");
    strmap_set(&node.labels, "new", "1");
    strmap_set(&node.labels, "theirs", "2");

    CLEAR(node_patch_clear) NodePatch patch = node_patch_for(&node);
    undo_cycle(&node, &patch);
    CLEANUP(free) char *text = node_patch_encode(&patch);
    assert_string_equal(
        text,
        "{\"metadata\":{\"resourceVersion\":\"7\",\"labels\":{\"lb\":\"blue\",\"new\":null,\"rota.reboot/"
        "cycle\":null},\"annotations\":{\"rota.reboot/undo\":null}},\"spec\":{\"unschedulable\":false}}");
}

TEST(steering_takes_false_for_unset)
{
    static const struct {
        const char *value;
        bool set;
    } CASES[] = {{"true", true}, {"", true},   {"until Monday", true}, {"false", false},
                 {"No", false},  {"0", false}, {NULL, false}};
    FOR_EACH (test, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(lock_clear) Lock lock = lock_with(KEY_PAUSED, test->value);
        assert_int_equal(lock.paused != NULL, test->set);
    }
}

#define PAST "until=2001-01-01T00:00:00Z"
#define FUTURE "until=2101-01-01T00:00:00Z"

TEST(what_is_not_understood_takes_the_safe_side_for_its_key)
{
    static const struct {
        const char *key, *label, *annotation;
        bool set, doubted;
    } CASES[] = {
        {KEY_APPROVED, "true", NULL, true},
        {KEY_APPROVED, "On", " yes\n", true},
        {KEY_APPROVED, NULL, "true " FUTURE, true},
        {KEY_APPROVED, NULL, FUTURE, true},
        {KEY_APPROVED, NULL, PAST, false},
        {KEY_APPROVED, "no", NULL, false},
        {KEY_APPROVED, "", NULL, false, true},
        {KEY_APPROVED, "flase", NULL, false, true},
        {KEY_APPROVED, NULL, "true yes", false, true},
        {KEY_APPROVED, NULL, "not yet " FUTURE, false, true},
        {KEY_APPROVED, NULL, "true until=noon", false, true},
        {KEY_APPROVED, "true", "false", false, true},
        {KEY_APPROVED, "false", "true", false, true},
        {KEY_APPROVED, "true", PAST, false, true},
        {KEY_EXCUSED, NULL, "true", true},
        {KEY_EXCUSED, "never", NULL, false, true},
        {KEY_EXCUSED, NULL, "true " FUTURE, false, true},
        {KEY_REQUESTED, NULL, "no network since Monday", true},
        {KEY_REQUESTED, "true", "urgent-" PAST, true},
        {KEY_REQUESTED, "none", NULL, false},
        {KEY_REQUESTED, NULL, "false\n", false},
        {KEY_REQUESTED, NULL, FUTURE " kernel flaw", false, true},
        {KEY_REQUESTED, NULL, "Until=2101-01-01", false, true},
        {KEY_REQUESTED, "off", "kernel flaw", false, true},
        {KEY_HOLD, "none", NULL, true},
        {KEY_HOLD, "false", "true", true},
        {KEY_HOLD, "true", "false", true},
        {KEY_HOLD, "true", PAST, true},
        {KEY_HOLD, NULL, "until=2001", true},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(strmap_clear) StrMap labels = {0};
        CLEAR(strmap_clear) StrMap annotations = {0};
        strmap_set(&labels, each->key, each->label);
        strmap_set(&annotations, each->key, each->annotation);
        char line[400];
        bool set = steering_read(&labels, &annotations, each->key, 1800000000 * SECONDS).set;
        bool doubted = !streq(each->key, KEY_HOLD) &&
                       steering_describe_doubt(&labels, &annotations, each->key, line, sizeof(line));
        if (set != each->set || doubted != each->doubted)
            fail_msg("case %td is %s, and %s", each - CASES, set ? "set" : "not set",
                     doubted ? line : "in no doubt");
    }
}

TEST(digests_are_stored_whole_and_keep_their_spelling)
{
    CLEAR(digests_clear) Digests digests = {0};
    digests_add(&digests, DIGEST_OF("kube-system/cni"), 2);
    digests_add(&digests, DIGEST_OF("kube-system/cni"), 2);
    digests_add_again(&digests, DIGEST_OF("kube-system/cni"), 2);
    digests_add(&digests, DIGEST_OF("a", "b"), 2);
    CLEANUP(cJSON_Delete) cJSON *json = record_new(1);
    record_add_digests(json, "set", &digests);
    assert_string_equal(json_string(json, "set"), "IdBSvIdBSv+");

    RecordReader reader = {.root = json, .state = RECORD_OK};
    CLEAR(digests_clear) Digests read = record_digests(&reader, "set");
    assert_true(reader.state == RECORD_OK && read.incomplete);
    assert_int_equal(digests_count(&read, DIGEST_OF("kube-system/cni")), 2);
    assert_int_not_equal(DIGEST_OF("a", "b"), DIGEST_OF("ab"));
}

TEST(a_baseline_that_is_cut_short_makes_its_record_unreadable)
{
    CLEAR(history_clear)
    History history = history_decode(
        "{\"v\":1,\"health\":{\"verdict\":\"pending\",\"baseline\":{\"daemonSets\":\"abc\"}}}");
    assert_int_equal(history.state, RECORD_UNREADABLE);
}

static void fill(Digests *digests, const char *kind)
{
    char number[16];
    for (int i = 0; i <= BASELINE_DIGESTS_MAX; i++) {
        TEXT_FORMAT(number, "%d", i);
        digests_add(digests, DIGEST_OF(kind, number), BASELINE_DIGESTS_MAX);
    }
}

TEST(a_full_baseline_and_a_long_past_stay_within_what_a_node_may_store)
{
    CLEAR(node_clear) Node node = {.history.state = RECORD_OK};
    for (int i = 1; i <= 20; i++)
        past_cycles_put(&node.history.past, &(PastCycle){.started = i * DAYS,
                                                         .ended = i * DAYS + 1,
                                                         .verdict = HEALTH_PASSED,
                                                         .why = "packages: libc6"});
    CLEAR(node_patch_clear) NodePatch patch = {0};
    Baseline *baseline = &node_patch_record(&patch, &node, PHASE_DRAINING)->baseline;
    Digests *const sets[] = {&baseline->daemonsets, &baseline->revisions, &baseline->containers,
                             &baseline->unhealthy,  &baseline->evicted,   &baseline->displaced};
    FOR_EACH (set, sets, ARRAY_SIZE(sets))
        fill(*set, "pod");
    for (char name[] = "a.example.com/a-long-name"; name[0] < 'z'; name[0]++) {
        baseline_add_name(&baseline->resources, name);
        baseline_add_name(&baseline->taints, name);
    }
    account_make_room(&patch, &node);
    CLEANUP(free) char *record = cycle_record_encode(&patch.record);
    CLEANUP(free) char *history = history_encode(node_patch_history(&patch, &node));
    assert_in_range(strlen(record) + strlen(history), 4096, 6 * 1024 - 400);
    assert_true(patch.history.past.items[patch.history.past.count - 1].started == 20 * DAYS);

    CLEAR(node_patch_clear) NodePatch pass = {0};
    Health *health = &node_patch_history(&pass, &node)->health;
    health->baseline = baseline_copy(baseline);
    health_conclude(health, HEALTH_PASSED, 1 * DAYS);
    account_make_room(&pass, &node);
    CLEANUP(free) char *at_rest = history_encode(&pass.history);
    assert_in_range(strlen(at_rest), 2048, 4 * 1024 - 400);
}

TEST(a_reboot_is_stored_as_before_and_an_unknown_purpose_is_never_taken_for_one)
{
    CLEAR(cycle_record_clear) CycleRecord record = cycle_record_decode(STORED_CYCLE);
    assert_int_equal(record.purpose, PURPOSE_REBOOT);
    CLEANUP(free) char *other = xasprintf("{\"purpose\":\"unheard-of\",%s", &STORED_CYCLE[1]);
    CLEAR(cycle_record_clear) CycleRecord unknown = cycle_record_decode(other);
    assert_int_equal(unknown.state, RECORD_UNREADABLE);
}

TEST(a_record_of_any_earlier_version_is_read_and_a_later_one_is_left_alone)
{
    static const RecordState STATES[] = {RECORD_UNREADABLE, RECORD_OK, RECORD_OK, RECORD_NEWER};
    for (int version = 0; version < (int)ARRAY_SIZE(STATES); version++) {
        CLEANUP(cJSON_Delete) cJSON *json = record_new(version);
        CLEANUP(free) char *text = json_print(json);
        CLEAR(record_close) RecordReader reader = record_open(text, 2);
        assert_int_equal(reader.state, STATES[version]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reboot_is_stored_as_before_and_an_unknown_purpose_is_never_taken_for_one),
        cmocka_unit_test(a_record_of_any_earlier_version_is_read_and_a_later_one_is_left_alone),
        cmocka_unit_test(a_full_baseline_and_a_long_past_stay_within_what_a_node_may_store),
        cmocka_unit_test(digests_are_stored_whole_and_keep_their_spelling),
        cmocka_unit_test(a_baseline_that_is_cut_short_makes_its_record_unreadable),
        cmocka_unit_test(every_form_of_the_lock_is_read),
        cmocka_unit_test(other_holders_pass_through_unchanged),
        cmocka_unit_test(a_count_of_failed_nodes_that_cannot_be_read_halts),
        cmocka_unit_test(stored_records_open_whole),
        cmocka_unit_test(a_record_is_whole_or_not_read_at_all),
        cmocka_unit_test(undoing_leaves_what_others_changed),
        cmocka_unit_test(steering_takes_false_for_unset),
        cmocka_unit_test(what_is_not_understood_takes_the_safe_side_for_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
