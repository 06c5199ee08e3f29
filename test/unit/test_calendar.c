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
        {"0:00", 0},         {"15", 54000},    {"23:59:59", 86399}, {"3:30pm", 55800},
        {"03:04 PM", 54240}, {"2AM", 7200},    {"12am", 0},         {"12pm", 43200},
        {"0am", 0},          {"24:00", 86400}, {"noon", 43200},     {"Midnight", 86400},
        {"0130", 5400},      {"2 a.m.", 7200}, {"2.30pm", 52200},   {"3:30\u202fPM", 55800},
    };
    static const char *const BAD[] = {"",    "25",   "24:01", "1:5",        "1:60",    "13pm",
                                      "128", "0160", "2.30",  "1:00:00:00", "2am-5am", "sat"};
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
    } GOOD[] = {{"su", 0x01},        {"0", 0x01},        {"Saturday", 0x40},  {"thurs", 0x10},
                {"mon-fri", 0x3e},   {"1-5", 0x3e},      {"fri - mon", 0x63}, {"mondays", 0x02},
                {"Weekends", 0x41},  {"weekdays", 0x3e}, {"every day", 0x7f}, {"mon to fri", 0x3e},
                {"sat & sun", 0x41}, {"and fri", 0x20},  {"1-fri", 0x3e}};
    static const char *const BAD[] = {"",     "7",           "s",       "1-7",     "01",
                                      "mon-", "mon-wed-fri", "1st sun", "sat 2am", "sun of the month"};
    Error err;
    Weekdays days;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(weekdays_parse(good->text, &days, &err), 0);
        assert_int_equal(days, good->days);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(weekdays_parse(*bad, &days, &err) < 0);
}

#define SUN 0x01
#define MON 0x02
#define TUE 0x04
#define FRI 0x20
#define SAT 0x40
#define MON_FRI 0x3e

TEST(windows_are_read_as_people_type_them)
{
    /* Each row has several spellings, between bars. Its times are minutes from the first day's midnight. */
    static const struct {
        Weekdays days;
        unsigned weeks;
        int start, end;
        const char *spellings;
    } CASES[] = {
        {SAT | SUN, 0, 0, 24 * 60,
         "sat,sun|sat sun|,sat, sun,|weekends|Weekend|every weekend|on weekends|sat and sun|sat & "
         "sun|sat&sun|"
         "Sat/Sun|sat+sun|Saturdays and Sundays|Sat. and Sun.|sat-sun|sat-0|weekends all day|"
         "weekends midnight-midnight"},
        {MON_FRI, 0, 0, 24 * 60,
         "mon-fri|mo-fr|mon-5|weekdays|every weekday|mon to fri|mon - fri|MON THROUGH FRI|mon thru fri|"
         "from monday until friday|mon till fri|mon\u2013fri|mon \u2014 fri|mon\u00a0to\u00a0fri|mon..fri|"
         "between mon and fri|mon, tues, weds, thurs, and fri"},
        {MON_FRI | SAT, 0, 0, 24 * 60, "weekdays and sat|sat, weekdays"},
        {EVERY_DAY, 0, 0, 24 * 60, "daily|every day|everyday|each day|all day|00:00-24:00|0000-2400"},
        {SUN, 0, 0, 24 * 60, "sundays|every sunday|on Sundays|sun all day|all day sunday"},
        {EVERY_DAY, 0, 2 * 60, 5 * 60,
         "02:00-05:00|2:00-5:00|2am to 5am|2-5am|2 - 5 AM|2 a.m. until 5 a.m.|0200-0500|02:00\u201305:00|"
         "2:00-5am|02-5am|2:00\u202fAM\u2009\u2013\u20095:00\u202fAM|daily 2-5am|2-5am every day|"
         "from 2am till 5am|between 2 and 5am"},
        {SUN, 0, 2 * 60, 5 * 60,
         "sun 02:00-05:00|sun,02:00-05:00|02:00-05:00 sun|2-5am on sundays|sundays from 2am to 5am|"
         "Sunday: 2-5am|sunday - 2am-5am|sun:02:00-sun:05:00|2am sun to 5am|sundays between 2am and 5am"},
        {EVERY_DAY, 0, 14 * 60 + 30, 17 * 60, "2:30pm-5pm|2:30-5pm|2.30pm-5pm|1430-1700|14:30-17"},
        {EVERY_DAY, 0, 2 * 60, 17 * 60, "02:00-5pm|2am-17:00"},
        {EVERY_DAY, 0, 9 * 60, 29 * 60, "9:00-5:00"},
        {EVERY_DAY, 0, 12 * 60, 14 * 60, "noon-2pm|12-2pm|12 noon to 14:00|midday-2pm"},
        {EVERY_DAY, 0, 0, 4 * 60, "midnight-4am|12am-4am|12-4am|daily midnight to 04:00"},
        {SAT, 0, 0, 4 * 60, "sat 12am-4am"},
        {SAT, 0, 24 * 60, 28 * 60, "sat 24:00-04:00"},
        {FRI, 0, 22 * 60, 24 * 60, "fri 10pm-midnight|fri 10pm-12am|fri 22:00-00:00|fri 22:00-sat 00:00"},
        {MON_FRI, 0, 22 * 60, 28 * 60,
         "mon-fri 22:00-04:00|weekdays 10pm-4am|10pm-4am mon to fri|mon-fri 22-04|mon-fri 22-4|"
         "mon-fri 10pm-4|mon-5 22:00-04:00"},
        {SAT | SUN, 0, 2 * 60, 5 * 60, "weekends 2-5am|0200-0500 sat and sun"},
        {SUN, 0x01, 0, 24 * 60,
         "1st sun|first sunday of the month|the First Sunday of every month|every first sunday|"
         "monthly on the 1st sun"},
        {TUE, 0x02, 0, 24 * 60, "second tuesday|every 2nd tue of the month"},
        {SAT, 0x05, 0, 24 * 60, "1st,3rd sat|1st 3rd sat|first and third saturdays|every 1st & 3rd sat"},
        {FRI | SAT | SUN | MON, 0x21, 0, 24 * 60, "1st,last fri-mon"},
        {FRI, 0x20, 2 * 60, 5 * 60, "last friday of the month 2-5am|2-5am on the last friday of each month"},
        {FRI, 0, 22 * 60, 54 * 60,
         "fri 22:00-sun 06:00|fri 10pm to sun 6am|from Friday at 10pm until Sunday at 6am|"
         "10pm fri - 6am sun|between fri 2200 and sun 0600"},
        {SAT, 0, 0, 48 * 60, "sat 00:00-sun 24:00|sat 12am-mon 00:00"},
        {FRI, 0x01, 22 * 60, 78 * 60, "1st fri 22:00-mon 06:00"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(free) char *spellings = xstrdup(each->spellings);
        for (char *rest, *text = strtok_r(spellings, "|", &rest); text; text = strtok_r(NULL, "|", &rest)) {
            Error err;
            Window window;
            if (window_parse(text, &window, &err) < 0)
                fail_msg("%s: %s", text, err.text);
            else if (window.days != each->days || window.weeks != each->weeks ||
                     window.start != each->start * MINUTES || window.end != each->end * MINUTES)
                fail_msg("%s is misread", text);
        }
    }
}

static void assert_refused(const char *text, const char *message)
{
    Error err;
    Window window;
    if (window_parse(text, &window, &err) >= 0)
        fail_msg("%s is accepted", text);
    else if (!strstr(err.text, message))
        fail_msg("%s: %s", text, err.text);
}

TEST(a_window_with_two_meanings_is_refused_with_both)
{
    static const char *const CASES[][4] = {
        {"10-2am", "10:00-02:00", "22:00-02:00"},
        {"9-5pm", "09:00-17:00", "21:00-17:00"},
        {"2am-5", "02:00-05:00", "02:00-17:00"},
        {"13-5", "13:00-05:00", "13:00-17:00"},
        {"10pm - 11:00", "22:00-11:00", "22:00-23:00"},
        {"12:00-4AM", "00:00-04:00", "12:00-04:00"},
        {"02-5pm", "02:00-17:00", "14:00-17:00"},
        {"10-midnight", "10:00-24:00", "22:00-24:00"},
        {"9-5:30", "09:00-17:30", "21:00-05:30"},
        {"2-5", "02:00-05:00", "14:00-17:00", "tue-fri"},
        {"1-7", "01:00-07:00", "13:00-19:00", "mon-sun"},
        {"mon 1-5", "mon 01:00-05:00", "mon 13:00-17:00"},
        {"tue 8-14", "tue 08:00-14:00", "2nd tue"},
        {"1st sat midnight-4am", "1st sat 00:00-04:00", "1st sat 24:00-04:00"},
        {"weekends 22:00-04:00", "sat,sun 22:00-04:00", "fri,sat 22:00-04:00"},
        {"fri 22:00-sun midnight", "fri 22:00-sat 24:00", "fri 22:00-sun 24:00"},
        {"fri 22:00-sun 12am", "fri 22:00-sat 24:00", "fri 22:00-sun 24:00"},
        {"fri 22:00-sun", "fri 22:00-sat 24:00", "fri 22:00-sun 24:00"},
        {"fri 2-sun 6am", "fri 02:00-sun 06:00", "fri 14:00-sun 06:00"},
        {"mon-fri 22:00-sun 06:00", "mon 22:00-sun 06:00", "mon-fri 22:00-06:00"},
        {"fri 22:00-06:00 sun", "fri 22:00-sun 06:00", "fri,sun 22:00-06:00"},
        {"last weekend of the month", "last sat,sun", "last sat 00:00-sun 24:00"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        char meanings[256];
        if ((*each)[3])
            TEXT_FORMAT(meanings, "may mean \"%s\" or \"%s\" or \"%s\":", (*each)[1], (*each)[2], (*each)[3]);
        else
            TEXT_FORMAT(meanings, "may mean \"%s\" or \"%s\":", (*each)[1], (*each)[2]);
        assert_refused((*each)[0], meanings);
        Error err;
        Window window;
        for (int i = 1; i < 4 && (*each)[i]; i++)
            assert_int_equal(window_parse((*each)[i], &window, &err), 0);
    }
}

TEST(a_window_that_is_refused_names_the_cause)
{
    static const char *const CASES[][2] = {
        {"", "needs days or times"},
        {"every", "needs days or times"},
        {"mon 22:00", "needs a start and an end"},
        {"2am and 5am", "needs a start and an end"},
        {"2am-", "needs a start and an end"},
        {"03:00-03:00", "ends when it starts"},
        {"fri 22:00-fri 06:00", "\"fri 22:00-06:00\" for one night"},
        {"22:00-sun 06:00", "day on which it starts"},
        {"fri 22:00-sat,sun 06:00", "one day of the week"},
        {"1-15", "\"01:00-15:00\""},
        {"2nd 01:00-02:00", "needs a day of the week"},
        {"tue 2nd", "must come before the days"},
        {"1st sat and 3rd sun", "must come before the days"},
        {"2nd to last fri", "needs a day of the week"},
        {"second last friday of the month", "\"2nd,last\""},
        {"every second tuesday", "every other week"},
        {"sunday of the month", "which week"},
        {"first weekday of the month", "by name"},
        {"daily mon-fri", "twice"},
        {"last day of the month", "\"day\" is not a day"},
        {"every other sunday", "\"other\" is not a day"},
        {"daily except sun", "\"except\" is not a day"},
        {"friday night 1am-3am", "\"night\" is not a day"},
        {"02:00-05:00 UTC", "\"utc\" is not a day"},
        {"6th monday", "\"6th\" is not a day"},
        {"10pm-6th", "\"6th\" is not a day"},
        {"25:00-26:00", "\"25:00\" is not a day"},
        {"sat and 2am-5am", "\"and\" is out of place"},
        {"sat all day 2am-5am", "\"2am\" is out of place"},
        {"sat 2-4am, sun 3-5am", "out of place"},
        {"2-4am and 10-11pm", "out of place"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES))
        assert_refused((*each)[0], (*each)[1]);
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
        /* A span is an hour shorter or longer, ends in the skipped hour, and ends in the repeated one. */
        {"Europe/Berlin", "fri 22:00-sun 06:00", NULL, "2026-03-26T00:00:00Z",
         "closed, Fri 2026-03-27 22:00 CET, Sun 2026-03-29 06:00 CEST"},
        {"Europe/Berlin", "fri 22:00-mon 06:00", NULL, "2026-10-25T23:30:00Z",
         "open, Mon 2026-10-26 06:00 CET, Fri 2026-10-30 22:00 CET"},
        {"Europe/Berlin", "fri 22:00-sun 02:30", NULL, "2026-03-28T00:00:00Z",
         "open, Sun 2026-03-29 03:00 CEST, Fri 2026-04-03 22:00 CEST"},
        {"Europe/Berlin", "fri 22:00-sun 02:30", NULL, "2026-10-24T00:00:00Z",
         "open, Sun 2026-10-25 02:30 CEST, Sun 2026-10-25 02:00 CET"},
        /* It starts in one month and ends in the next. */
        {"UTC", "last fri 22:00-thu 06:00", NULL, "2026-02-04T12:00:00Z",
         "open, Thu 2026-02-05 06:00 UTC, Fri 2026-02-27 22:00 UTC"},
        {"UTC", "last sat 24:00-05:00", NULL, "2026-01-01T00:00:00Z",
         "closed, Sun 2026-02-01 00:00 UTC, Sun 2026-02-01 05:00 UTC"},
        {"UTC", NULL, "2026-12-20 to 2027-01-05", "2026-01-01T00:00:00Z",
         "open, Sun 2026-12-20 00:00 UTC, Wed 2027-01-06 00:00 UTC"},
        {"UTC", NULL, "12-20\u201301-05", "2026-06-01T00:00:00Z",
         "open, Sun 2026-12-20 00:00 UTC, Wed 2027-01-06 00:00 UTC"},
        {"UTC", NULL, "from 2026-11-26 6pm - 2026-11-30 at noon", "2026-01-01T00:00:00Z",
         "open, Thu 2026-11-26 18:00 UTC, Mon 2026-11-30 12:00 UTC"},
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
        assert_int_equal(calendar_add_window(calendar, "2nd,4th wed 22:00-sun 00:15", &err), 0);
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
    static const char *const FREEZES[] = {"",
                                          "2026-02-30",
                                          "24-12",
                                          "2026",
                                          "2026-12-24..01-02",
                                          "2026-12-24..2026-12-23",
                                          "12-24..",
                                          "2026-12-24T10:00",
                                          "2200-01-01",
                                          "12-20 2026..01-05 2027",
                                          "12-24 6..12-26",
                                          "12-24..12-26 midnight",
                                          "12-24..12-26 12am",
                                          "12-24 and 12-26",
                                          "until 12-24",
                                          "12-24T",
                                          "12-24T18:00-05:00"};
    Error err;
    CLEANUP(calendar_free) Calendar *calendar = NULL;
    FOR_EACH (zone, ZONES, ARRAY_SIZE(ZONES))
        assert_true(calendar_new(*zone, &calendar, &err) < 0);
    calendar = make("UTC", NULL, NULL);
    FOR_EACH (freeze, FREEZES, ARRAY_SIZE(FREEZES))
        assert_true(calendar_add_freeze(calendar, *freeze, &err) < 0);
    assert_true(calendar_add_daily(calendar, EVERY_DAY, HOURS, HOURS, &err) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_of_day_are_read_as_people_type_them),
        cmocka_unit_test(days_come_alone_or_in_ranges),
        cmocka_unit_test(windows_are_read_as_people_type_them),
        cmocka_unit_test(a_window_with_two_meanings_is_refused_with_both),
        cmocka_unit_test(a_window_that_is_refused_names_the_cause),
        cmocka_unit_test(windows_and_freezes_open_and_close),
        cmocka_unit_test(a_daily_window_keeps_kureds_meaning),
        cmocka_unit_test(the_next_change_agrees_with_a_walk_through_the_year),
        cmocka_unit_test(what_is_unclear_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
