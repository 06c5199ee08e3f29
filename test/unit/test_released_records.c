/* Records that a released agent wrote must always load whole. The files in released/ are Nodes and
 * DaemonSets from real cycles of the commit that they are named after, cut down to the fields that rota
 * reads. Never edit one: add a file for each release. */
#include "unit.h"

#include <glob.h>

#include "base/file.h"
#include "records/lock.h"
#include "records/node.h"

#define FIXTURE_SIZE_MAX ((size_t)1024 * 1024)
#define LOCK_ANNOTATION "weave.works/kured-node-lock"

static int migrated_pods;

static cJSON *parse(const char *text)
{
    Error err;
    cJSON *json = NULL;
    assert_non_null(text);
    assert_int_equal(json_parse(text, strlen(text), &json, &err), 0);
    return json;
}

/* A later agent may add fields. */
static bool includes(const cJSON *whole, const cJSON *part)
{
    if (!cJSON_IsObject(part))
        return cJSON_Compare(whole, part, true);
    const cJSON *member;
    cJSON_ArrayForEach (member, part)
        if (!includes(json_member(whole, member->string), member))
            return false;
    return cJSON_IsObject(whole);
}

/* The list of pods has become a baseline, which must stand for each of them and its container. */
static void take_migrated_pods(cJSON *before, const cJSON *after)
{
    CLEANUP(cJSON_Delete) cJSON *pods = cJSON_DetachItemFromObjectCaseSensitive(before, "pods");
    RecordReader reader = {.root = after, .state = RECORD_OK};
    CLEAR(baseline_clear) Baseline baseline = baseline_decode(&reader);
    const cJSON *pod;
    cJSON_ArrayForEach (pod, pods) {
        assert_true(baseline_has_system_pod(&baseline, pod->string));
        assert_true(digests_have(&baseline.containers, DIGEST_OF(pod->string, pod->valuestring)));
        assert_false(baseline_has_system_pod(&baseline, "another/daemonset"));
        migrated_pods++;
    }
}

static void assert_nothing_lost(const char *released, const char *rewritten)
{
    CLEANUP(cJSON_Delete) cJSON *before = parse(released), *after = parse(rewritten);
    take_migrated_pods(before, after);
    take_migrated_pods(json_member(before, "health"), json_member(after, "health"));
    /* Only 0.1.0 read these. The cycle record has the labels too. */
    cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)json_at(before, "metadata.rota"), "labels");
    cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)json_at(before, "metadata.rota"), "fleetSize");
    if (!includes(after, before))
        fail_msg("%s was loaded as %s", released, rewritten);
}

/* `key` is spelled out by callers, since the released spelling is what is tested. */
static const char *annotation(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_member(json_at(object, "metadata.annotations"), key));
}

static void check_node(const cJSON *json)
{
    Error err;
    CLEAR(node_clear) Node node = {0};
    assert_int_equal(node_decode(json, &node, &err), 0);

    const char *record = annotation(json, "rota.reboot/undo"),
               *history = annotation(json, "rota.reboot/history"),
               *pending = annotation(json, "rota.reboot/notice");
    assert_int_equal(node.record.state, record ? RECORD_OK : RECORD_ABSENT);
    assert_int_equal(node.history.state, history ? RECORD_OK : RECORD_ABSENT);
    assert_int_equal(node.pending.state, pending ? RECORD_OK : RECORD_ABSENT);
    assert_int_equal(node_is_in_cycle(&node), record != NULL);
    if (record) {
        CLEANUP(free) char *text = cycle_record_encode(&node.record);
        assert_nothing_lost(record, text);
    }
    if (history) {
        CLEANUP(free) char *text = history_encode(&node.history);
        assert_nothing_lost(history, text);
    }
    if (annotation(json, "rota.reboot/ticket")) {
        CLEANUP(free) char *text = ticket_encode(&node.ticket);
        assert_nothing_lost(annotation(json, "rota.reboot/ticket"), text);
    }
    if (pending) {
        CLEANUP(free) char *text = pending_reboot_encode(&node.pending);
        assert_nothing_lost(pending, text);
    }
}

static void check_entries(const char *released, Lock *lock)
{
    CLEANUP(cJSON_Delete) cJSON *root = released ? parse(released) : NULL;
    const cJSON *list = json_member(root, "locks");
    assert_int_equal(lock->count, list ? cJSON_GetArraySize(list) : root != NULL);
    assert_true(!list || lock->max_owners == json_int(root, "maxOwners", 0));
    FOR_EACH (slot, lock->slots, lock->count) {
        assert_int_equal(slot->rota, RECORD_OK);
        /* Otherwise the entry would be written back as it came, whatever was understood of it. */
        free(TAKE(slot->text));
        CLEANUP(free)
        char *before = json_print(list ? cJSON_GetArrayItem(list, (int)(slot - lock->slots)) : root);
        CLEANUP(free) char *after = slot_encode(slot);
        assert_nothing_lost(before, after);
    }
}

static void check_daemonset(const cJSON *json)
{
    static const char *const KEYS[] = {"rota.reboot/failed-nodes", "rota.reboot/stalled",
                                       "rota.reboot/coordinator"};
    Error err;
    CLEAR(lock_clear) Lock lock = {0};
    assert_int_equal(lock_decode(json, LOCK_ANNOTATION, &lock, &err), 0);
    assert_false(lock.unreadable);
    check_entries(annotation(json, LOCK_ANNOTATION), &lock);

    lock_edit_coordinator(&lock);
    CLEANUP(free) char *text = lock_encode(&lock, LOCK_ANNOTATION, lock.max_owners);
    CLEANUP(cJSON_Delete) cJSON *patch = parse(text);
    /* Released agents go on using this one among themselves, so a write leaves it as it is. */
    assert_null(strstr(text, "rota.reboot/witness"));
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS))
        if (annotation(json, *key))
            assert_nothing_lost(annotation(json, *key), annotation(patch, *key));
}

static void check_all(const char *kind, void (*check)(const cJSON *object))
{
    CLEAR(globfree) glob_t files = {0};
    assert_int_equal(glob(FIXTURES "/*.json", 0, NULL, &files), 0);
    FOR_EACH (path, files.gl_pathv, files.gl_pathc) {
        Error err;
        CLEANUP(free) char *text = NULL;
        assert_int_equal(file_read_text(*path, FIXTURE_SIZE_MAX, &text, &err), 0);
        CLEANUP(cJSON_Delete) cJSON *root = parse(text);
        const cJSON *objects = json_member(root, kind), *object;
        assert_true(cJSON_GetArraySize(objects) > 0);
        cJSON_ArrayForEach (object, objects)
            check(object);
    }
}

TEST(released_nodes_load_whole)
{
    check_all("nodes", check_node);
    assert_true(migrated_pods > 0);
}

TEST(released_locks_load_whole)
{
    check_all("daemonsets", check_daemonset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_nodes_load_whole),
        cmocka_unit_test(released_locks_load_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
