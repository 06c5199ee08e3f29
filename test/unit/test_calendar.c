#include "unit.h"

#include "base/text.h"
#include "calendar/calendar.h"

static Usec at(const char *text)
{
    Error err;
    Usec time;
    assert_int_equal(time_parse(text, &time, &err), 0);
    return time;
}

static Calendar *make(const char *zone, const char *window, const char *freeze)
{
    Error err;
    Calendar *calendar;
    assert_int_equal(calendar_new(zone, &calendar, &err), 0);
    if ((window && calendar_add_window(calendar, window, &err) < 0) ||
        (freeze && calendar_add_freeze(calendar, freeze, &err) < 0))
        fail_msg("%s", err.text);
    return calendar;
}

/* The state at `from`, then the next `count` changes. */
static void assert_changes(const Calendar *calendar, const char *from, int count, const char *expected)
{
    Usec time = at(from);
    char story[512];
    TEXT_COPY(story, calendar_is_open(calendar, time) ? "open" : "closed");
    for (int i = 0; i < count && time != NEVER; i++) {
        time = calendar_next_change(calendar, time);
        TEXT_LIST_ADD(story, calendar_time_text(calendar, time).text);
    }
    assert_string_equal(story, expected);
}

TEST(times_of_day_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        int seconds;
    } GOOD[] = {
        {"0:00", 0},   {"15", 54000}, {"23:59:59", 86399}, {"3:30pm", 55800}, {"03:04 PM", 54240},
        {"2AM", 7200}, {"12am", 0},   {"12pm", 43200},     {"0am", 0},        {"24:00", 86400},
    };
    static const char *const BAD[] = {"", "25", "24:01", "1:5", "1:60", "13pm", "noon", "0100", "1:00:00:00"};
    Error err;
    Usec time;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(time_of_day_parse(good->text, &time, &err), 0);
        assert_int_equal(time, good->seconds * SECONDS);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(time_of_day_parse(*bad, &time, &err) < 0);
}

TEST(days_come_alone_or_in_ranges)
{
    static const struct {
        const char *text;
        Weekdays days;
    } GOOD[] = {{"su", 0x01},      {"0", 0x01},   {"Saturday", 0x40}, {"thurs", 0x10},
                {"mon-fri", 0x3e}, {"1-5", 0x3e}, {"fri - mon", 0x63}};
    static const char *const BAD[] = {"", "7", "s", "mondays", "mon-", "mon-wed-fri"};
    Error err;
    Weekdays days;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(weekdays_parse(good->text, &days, &err), 0);
        assert_int_equal(days, good->days);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(weekdays_parse(*bad, &days, &err) < 0);
}

TEST(windows_and_freezes_open_and_close)
{
    static const struct {
        const char *zone, *window, *freeze, *from, *story;
    } CASES[] = {
        {"UTC", NULL, NULL, "2026-01-01T00:00:00Z", "open, never"},
        {"Europe/Berlin", "sun-sat", NULL, "2026-01-01T00:00:00Z", "open, never"},
        {"UTC", "fri 22:00-04:00", NULL, "2026-01-02T03:00:00Z",
         "closed, Fri 2026-01-02 22:00 UTC, Sat 2026-01-03 04:00 UTC"},
        {"Asia/Kolkata", "sat, sun", NULL, "2026-01-02T18:30:00Z",
         "open, Mon 2026-01-05 00:00 IST, Sat 2026-01-10 00:00 IST"},
        {"UTC", "second Tuesday 10pm - 2am", NULL, "2026-01-14T01:00:00Z",
         "open, Wed 2026-01-14 02:00 UTC, Tue 2026-02-10 22:00 UTC"},
        {"UTC", "10pm-04:00", NULL, "2026-01-14T01:00:00Z",
         "open, Wed 2026-01-14 04:00 UTC, Wed 2026-01-14 22:00 UTC"},
        {"UTC", "22:00-4am", NULL, "2026-01-14T01:00:00Z",
         "open, Wed 2026-01-14 04:00 UTC, Wed 2026-01-14 22:00 UTC"},
        {"UTC", "last fri", NULL, "2026-01-01T00:00:00Z",
         "closed, Fri 2026-01-30 00:00 UTC, Sat 2026-01-31 00:00 UTC"},
        {"UTC", "5th mon", NULL, "2026-01-01T00:00:00Z",
         "closed, Mon 2026-03-30 00:00 UTC, Tue 2026-03-31 00:00 UTC"},
        /* The clock jumps into the window, over it, and back into it. */
        {"Europe/Berlin", "02:30-04:00", NULL, "2026-03-28T12:00:00Z",
         "closed, Sun 2026-03-29 03:00 CEST, Sun 2026-03-29 04:00 CEST"},
        {"America/New_York", "sun 02:00-03:00", NULL, "2026-03-02T00:00:00Z",
         "closed, Sun 2026-03-15 02:00 EDT, Sun 2026-03-15 03:00 EDT"},
        {"Europe/Berlin", "01:00-02:30", NULL, "2026-10-25T00:00:00Z",
         "open, Sun 2026-10-25 02:30 CEST, Sun 2026-10-25 02:00 CET"},
        {"Europe/Berlin", "02:00-03:00", NULL, "2090-07-01T12:00:00Z",
         "closed, Sun 2090-07-02 02:00 CEST, Sun 2090-07-02 03:00 CEST"},
        {"Europe/Berlin", NULL, "2026-12-20..2027-01-05", "2026-01-01T00:00:00Z",
         "open, Sun 2026-12-20 00:00 CET, Wed 2027-01-06 00:00 CET"},
        {"UTC", "sat", "2026-01-01..2026-01-10T12:30", "2026-01-01T00:00:00Z",
         "closed, Sat 2026-01-10 12:30 UTC, Sun 2026-01-11 00:00 UTC"},
        {"UTC", NULL, "12-24..01-02", "2026-01-01T00:00:00Z",
         "closed, Sat 2026-01-03 00:00 UTC, Thu 2026-12-24 00:00 UTC"},
        {"UTC", NULL, "02-29", "2025-01-01T00:00:00Z",
         "open, Tue 2028-02-29 00:00 UTC, Wed 2028-03-01 00:00 UTC"},
        {"UTC", NULL, "2020-01-01", "2026-01-01T00:00:00Z", "open, never"},
        {"UTC", "sat", "01-01..12-31", "2026-01-01T00:00:00Z", "closed, never"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(calendar_free) Calendar *calendar = make(each->zone, each->window, each->freeze);
        assert_changes(calendar, each->from, 2, each->story);
    }
}

TEST(a_daily_window_keeps_kureds_meaning)
{
    static const struct {
        Weekdays days;
        Usec start, end;
        const char *story;
    } CASES[] = {
        {EVERY_DAY, 0, DAYS - SECONDS, "open, never"},
        {0x02, 22 * HOURS, 4 * HOURS,
         "closed, Mon 2026-01-05 00:00 UTC, Mon 2026-01-05 04:00:01 UTC, Mon 2026-01-05 22:00 UTC"},
        {0x02, 22 * HOURS, 0,
         "closed, Mon 2026-01-05 22:00 UTC, Tue 2026-01-06 00:00 UTC, Mon 2026-01-12 22:00 UTC"},
    };
    Error err;
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(calendar_free) Calendar *calendar = make("UTC", NULL, NULL);
        assert_int_equal(calendar_add_daily(calendar, each->days, each->start, each->end, &err), 0);
        assert_changes(calendar, "2026-01-01T00:00:00Z", 3, each->story);
    }
}

TEST(the_next_change_agrees_with_a_walk_through_the_year)
{
    /* Changes of half an hour, at midnight, and around Ramadan. */
    static const char *const ZONES[] = {"Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca"};
    Error err;
    FOR_EACH (zone, ZONES, ARRAY_SIZE(ZONES)) {
        CLEANUP(calendar_free) Calendar *calendar = make(*zone, "sat,sun 23:30-02:15", "06-01..06-20");
        assert_int_equal(calendar_add_window(calendar, "1st,last sun 01:45-02:45", &err), 0);
        Usec time = at("2026-01-01T00:00:00Z"), change = calendar_next_change(calendar, time);
        for (Usec end = time + 365 * DAYS; (time += 15 * MINUTES) < end;) {
            bool changed = calendar_is_open(calendar, time) != calendar_is_open(calendar, time - 1);
            assert_int_equal(changed, time == change);
            if (changed)
                change = calendar_next_change(calendar, time);
        }
    }
}

TEST(what_is_unclear_is_refused)
{
    static const char *const ZONES[] = {"Europe/Nowhere", "Europe", "tzdata.zi", "../zoneinfo/CET", "UTC+2"};
    static const char *const WINDOWS[] = {"",           "1-5",         "mon 22:00",       "2nd 01:00-02:00",
                                          "tue 2nd",    "03:00-03:00", "01:00-02:00 mon", "24:00-02:00",
                                          "6th monday", "1:00-3:00pm", "10pm - 11:00",    "12:00-4AM"};
    static const char *const FREEZES[] = {"",        "2026-02-30",        "24-12",
                                          "2026",    "2026-12-24..01-02", "2026-12-24..2026-12-23",
                                          "12-24..", "2026-12-24T10:00",  "2200-01-01"};
    Error err;
    CLEANUP(calendar_free) Calendar *calendar = NULL;
    FOR_EACH (zone, ZONES, ARRAY_SIZE(ZONES))
        assert_true(calendar_new(*zone, &calendar, &err) < 0);
    calendar = make("UTC", NULL, NULL);
    FOR_EACH (window, WINDOWS, ARRAY_SIZE(WINDOWS))
        assert_true(calendar_add_window(calendar, *window, &err) < 0);
    FOR_EACH (freeze, FREEZES, ARRAY_SIZE(FREEZES))
        assert_true(calendar_add_freeze(calendar, *freeze, &err) < 0);
    assert_true(calendar_add_daily(calendar, EVERY_DAY, HOURS, HOURS, &err) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_of_day_are_read_as_people_type_them),
        cmocka_unit_test(days_come_alone_or_in_ranges),
        cmocka_unit_test(windows_and_freezes_open_and_close),
        cmocka_unit_test(a_daily_window_keeps_kureds_meaning),
        cmocka_unit_test(the_next_change_agrees_with_a_walk_through_the_year),
        cmocka_unit_test(what_is_unclear_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
