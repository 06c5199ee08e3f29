/* What a check prints, how a Node keeps it, and when the next check comes. */
#include "unit.h"

#include "base/text.h"
#include "checks/package_list.h"
#include "cycle/core/expected_kernel.h"
#include "cycle/core/update.h"

/* 2026-01-01T00:00:00Z */
#define NOW (1767225600 * SECONDS)

TEST(a_line_is_a_name_and_a_version_or_is_refused)
{
    static const struct {
        const char *text;
        int count; /* Negative if it is refused. */
    } CASES[] = {
        {"", 0},
        {"a=1|libc6:i386=1:2.36-9+deb12u4~bpo|", 2},
        {"libstdc++.x86_64=11.4^git1-3.el9_4|k3s=v1.31.2+k3s1|_fw/nic@0=22.1|", 3},
        {"a|", -1},
        {"a=|", -1},
        {"=1|", -1},
        {"a=1=2|", -1},
        {"a = 1|", -1},
        {"a=1 b=2|", -1},
        {"-o=1|", -1},
        {"a=-1|", -1},
        {"../a=1|", -1},
        {"a=1;reboot|", -1},
        {"a*=1|", -1},
        {"???a=1|", -1},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        CLEAR(sighting_clear) Sighting seen = {0};
        if ((package_list_parse(each->text, &seen, &err) < 0 ? -1 : (int)seen.packages.count) != each->count)
            fail_msg("%s", each->text);
    }
}

TEST(an_update_brings_only_a_newer_kernel_of_the_running_flavour)
{
    static const struct {
        const char *running, *text, *brought;
    } CASES[] = {
        {"6.1.0-27-amd64", "linux-image-6.1.0-28-amd64=6.1.119-1|linux-image-amd64=6.1.119-1|",
         "6.1.0-28-amd64"},
        {"6.1.0-27-amd64", "linux-image-6.1.0-27-amd64=6.1.115-2|", ""},
        {"6.1.0-27-amd64", "linux-image-6.1.0-26-amd64=6.1.112-2|", ""},
        {"6.1.0-27-amd64", "linux-image-6.1.0-28-rt-amd64=6.1.119-1|", ""},
        {"5.14.0-427.el9.x86_64", "kernel-core.x86_64=5.14.0-503.el9|", "5.14.0-503.el9.x86_64"},
        {"5.14.0-427.el9.x86_64", "kernel.x86_64=1:5.14.0-503.el9|", "5.14.0-503.el9.x86_64"},
        {"5.14.0-427.el9.x86_64", "kernel-tools.x86_64=5.14.0-503.el9|", ""},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        CLEAR(sighting_clear) Sighting seen = {0};
        assert_int_equal(package_list_parse(each->text, &seen, &err), 0);
        Id running = id_from(each->running), brought = newer_kernel(&seen.kernels, &running);
        assert_string_equal(brought.text, each->brought);
    }
}

TEST(a_list_is_cut_between_its_packages_and_stored_whole)
{
    char line[64];
    CLEAR(strlist_clear) StrList lines = {0};
    for (int i = 0; i < 100; i++) {
        TEXT_FORMAT(line, "package-%02d=1", i);
        strlist_add(&lines, line);
    }
    PendingUpdate update = {RECORD_OK, "a/b/c", NOW, id_from("3f9a0c71d2be")};
    pending_update_set_packages(&update, &lines);
    CLEANUP(free) char *text = pending_update_encode(&update);
    CLEAR(pending_update_clear) PendingUpdate stored = pending_update_decode(text);
    pending_update_describe(&stored, line, sizeof(line));
    assert_string_equal(line, "update 3f9a0c71d2be: package-00=1, package-01=1 and 98 more");
    pending_update_describe(&stored, line, 40);
    assert_string_equal(line, "update 3f9a0c71d2be: 100 in all");
}

static Usec next_check(int node, Usec now, PendingUpdate last)
{
    char name[16];
    TEXT_FORMAT(name, "worker-%d", node);
    const Facts facts = {.started = {1}, .now = {1 + now - NOW}, .cluster_now = now, .update = last};
    return time_until_update_check(&facts, &(Settings){.node_id = name, .update_period = 6 * HOURS});
}

TEST(a_fleet_checks_once_a_period_and_evenly_over_it)
{
    int in_hour[6] = {0}, first_in_minute[10] = {0};
    Usec now = NOW + 1 * HOURS;
    for (int node = 0; node < 600; node++) {
        Usec left = next_check(node, now, (PendingUpdate){.checked = now});
        assert_in_range(left, 1, 6 * HOURS);
        in_hour[(left - 1) / HOURS]++;
        Usec ended = now + left + 3 * MINUTES;
        assert_int_equal(next_check(node, ended, (PendingUpdate){.checked = ended}), 6 * HOURS - 3 * MINUTES);

        Usec first = next_check(node, NOW, (PendingUpdate){0});
        assert_in_range(first, 0, 10 * MINUTES - 1);
        first_in_minute[first / MINUTES]++;
    }
    FOR_EACH (count, in_hour, ARRAY_SIZE(in_hour))
        assert_in_range(*count, 70, 130);
    FOR_EACH (count, first_in_minute, ARRAY_SIZE(first_in_minute))
        assert_in_range(*count, 35, 85);
}

TEST(a_check_that_fails_is_repeated_ever_less_often_and_a_wrong_clock_delays_none)
{
    Usec now = NOW + 30 * DAYS;
    PendingUpdate failing = {.checked = now, .problem = "down", .failing_since = now};
    assert_in_range(next_check(1, now, failing), 30 * SECONDS, 1 * MINUTES);
    failing.failing_since = NOW;
    assert_in_range(next_check(1, now, failing), 30 * MINUTES, 1 * HOURS);
    assert_int_equal(next_check(1, now, (PendingUpdate){.checked = now + 400 * DAYS}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_a_name_and_a_version_or_is_refused),
        cmocka_unit_test(an_update_brings_only_a_newer_kernel_of_the_running_flavour),
        cmocka_unit_test(a_list_is_cut_between_its_packages_and_stored_whole),
        cmocka_unit_test(a_fleet_checks_once_a_period_and_evenly_over_it),
        cmocka_unit_test(a_check_that_fails_is_repeated_ever_less_often_and_a_wrong_clock_delays_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
