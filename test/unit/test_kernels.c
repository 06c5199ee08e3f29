/* Versions as people type them, the fleet's lists of kernels, and the record of a trial. */
#include "unit.h"

#include "base/kernel_version.h"
#include "base/text.h"
#include "records/history.h"
#include "records/lock.h"
#include "records/version_list.h"

/* 2026-01-01T00:00:00Z */
#define NOW (1767225600 * SECONDS)

TEST(a_version_names_a_release_with_or_without_its_flavour)
{
    static const struct {
        const char *version, *release;
        bool names;
    } CASES[] = {
        {"6.1.0-28-amd64", "6.1.0-28-amd64", true},
        {"6.1.0-28", "6.1.0-28-cloud-amd64", true},
        {"6.12.9", "6.12.9+deb13-amd64", true},
        {"6.12.9+deb13", "6.12.9+deb13-amd64", true},
        {"5.14.0-427", "5.14.0-427.el9.x86_64", true},
        {"5.14.0-427.13.1.el9_4", "5.14.0-427.13.1.el9_4.x86_64", true},
        {"6.8.0-45.45", "6.8.0-45-generic", true},
        {"6.8.0-45.45~22.04.1", "6.8.0-45-generic", true},
        {"6.8.0-451.45", "6.8.0-45-generic", false},
        {"6.8.0.1", "6.8.0-generic", false},
        {"6.1.0-2", "6.1.0-28-amd64", false},
        {"6.1", "6.1.0-28-amd64", false},
        {"5.14.0-427", "5.14.0-427.13.1.el9.x86_64", false},
        {"6.8.0-45-generic", "6.8.0-45-generic-64k", false},
        {"6.1.0-28-amd64", "6.1.0-28-cloud-amd64", false},
        {"6.1.0-28", "", false},
        {"", "", false},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES))
        if (kernel_version_names(each->version, each->release) != each->names)
            fail_msg("%s and %s", each->version, each->release);
}

TEST(a_release_is_below_a_version_by_its_numbers)
{
    static const struct {
        const char *release, *version;
        bool below, may_become;
    } CASES[] = {
        {"6.1.0-9-amd64", "6.1.0-28", true, true},
        {"6.1.0-9-amd64", "6.1.0-28-amd64", true, true},
        {"6.1.0-9-cloud-amd64", "6.1.0-28-amd64", true, false},
        {"6.9.1-arch1-1", "6.10", true, true},
        {"5.14.0-427.el9.x86_64", "5.14.0-427.13.1", true, true},
        {"5.14.0-427.el9.x86_64", "5.14.0-427.13.1.el9_4", true, true},
        {"6.8.0-44-generic", "6.8.0-45.45", true, true},
        {"6.8.0-45-generic", "6.8.0-45.45", false, false},
        {"6.1.0-28-amd64", "6.1.0-28", false, false},
        {"6.1.0-28-cloud-amd64", "6.1.0-28-amd64", false, false},
        {"6.12.9+deb13-amd64", "6.1.0-28", false, false},
        {"", "6.1.0-28", false, false},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES))
        if (kernel_version_is_below(each->release, each->version) != each->below ||
            kernel_version_may_become(each->release, each->version) != each->may_become)
            fail_msg("%s and %s", each->release, each->version);
}

TEST(a_list_is_read_as_typed_or_names_what_it_cannot_read)
{
    static const struct {
        const char *text;
        size_t count;
        const char *fault;
    } CASES[] = {
        {NULL, 0},
        {" \n", 0},
        {"6.1.0-28, 6.1.0-29\r\n6.2.1 6.2.2: why: because", 4},
        {"6.1.0-28: off", 0},
        {"6.1.0-28: until=2025-12-31T00:00:00Z\n6.1.0-29: x until=2026-01-02T00:00:00Z", 1},
        {"6.1.0-28 breaks the NIC", 1, "colon"},
        {"6.1.0-28;6.1.0-29", 0, "6.1.0-28;6.1.0-29"},
        {"true", 0, "true"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEAR(version_list_clear) VersionList list = version_list_parse(KERNELS, each->text, NOW);
        assert_int_equal(list.count, each->count);
        assert_int_equal(list.fault[0] != '\0', each->fault != NULL);
        assert_contains(list.fault, each->fault ? each->fault : "");
    }
}

TEST(no_later_line_lifts_a_hold)
{
    CLEAR(version_list_clear)
    VersionList list = version_list_parse(
        KERNELS, "6.1.0-28\n6.1.0-28: false\n6.1.0-28-amd64: until=2026-01-02T00:00:00Z", NOW);
    const ListedVersion *hold = version_list_find(&list, "6.1.0-28-amd64");
    assert_non_null(hold);
    assert_true(hold->steering.until == NEVER);
}

TEST(an_agent_adds_a_hold_once_and_keeps_the_text_before_it)
{
    CLEAR(lock_clear) Lock lock = {.held[KERNELS] = xstrdup("6.1.0-28-amd64:  until=2100-01-01T00:00:00Z")};
    assert_true(lock_hold(&lock, KERNELS, "6.1.0-28-amd64", "it has failed"));
    assert_false(lock_hold(&lock, KERNELS, "6.1.0-28-amd64", "again"));
    assert_false(lock_hold(&lock, KERNELS, "6.1\nnonsense", "a kubelet may report anything"));
    assert_string_equal(lock.held[KERNELS],
                        "6.1.0-28-amd64:  until=2100-01-01T00:00:00Z\n6.1.0-28-amd64: it has failed");
}

TEST(a_list_that_is_too_long_is_refused_and_grows_no_further)
{
    CLEAR(lock_clear) Lock lock = {0};
    while (!lock.held[KERNELS] || strlen(lock.held[KERNELS]) <= VERSION_LIST_SIZE_MAX)
        version_list_add(&lock.held[KERNELS], "6.1.0-28", "a reason that takes some room");
    CLEAR(version_list_clear) VersionList list = version_list_parse(KERNELS, lock.held[KERNELS], NOW);
    assert_contains(list.fault, "16384 bytes");
    assert_false(lock_hold(&lock, KERNELS, "6.1.0-29", "it has failed"));
}

TEST(a_return_from_a_trial_is_stored_whole)
{
    static const char TEXT[] =
        "{\"v\":1,\"health\":{\"verdict\":\"passed\",\"cycle\":\"2026-01-01T00:00:00Z\"},"
        "\"trial\":{\"state\":\"reverted\",\"kernel\":\"6.2\",\"previous\":\"6.1\",\"repeated\":true,"
        "\"cause\":\"why\"},\"cycles\":[{\"started\":\"2026-01-01T00:00:00Z\",\"verdict\":\"reverted\","
        "\"revertedFrom\":\"6.2\"}]}";
    CLEAR(history_clear) History read = history_decode(TEXT);
    CLEANUP(free) char *written = history_encode(&read);
    CLEAR(history_clear) History history = history_decode(written);
    assert_int_equal(history.trial.state, TRIAL_REVERTED);
    assert_string_equal(history.trial.previous.text, "6.1");
    assert_true(history.trial.repeated);
    assert_string_equal(history_verdict_name(&history), "reverted");

    CLEAR(history_clear) History unknown = history_decode("{\"v\":1,\"trial\":{\"state\":\"other\"}}");
    assert_int_equal(unknown.state, RECORD_UNREADABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_version_names_a_release_with_or_without_its_flavour),
        cmocka_unit_test(a_release_is_below_a_version_by_its_numbers),
        cmocka_unit_test(a_list_is_read_as_typed_or_names_what_it_cannot_read),
        cmocka_unit_test(no_later_line_lifts_a_hold),
        cmocka_unit_test(an_agent_adds_a_hold_once_and_keeps_the_text_before_it),
        cmocka_unit_test(a_list_that_is_too_long_is_refused_and_grows_no_further),
        cmocka_unit_test(a_return_from_a_trial_is_stored_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
