#include "unit.h"

#include "prometheus/reply.h"

#define VECTOR(series, more) \
    "{\"status\":\"success\", \"data\": {\"resultType\":\"vector\", \"result\": [" series "]}" more "}"
#define ALERT(name, state, value) \
    "{\"metric\":{\"alertname\":\"" name "\",\"alertstate\":\"" state "\"},\"value\":[1.5,\"" value "\"]}"
#define FIRING(name) ALERT(name, "firing", "1")

static void assert_reply(const char *text, const AlertRules *rules, Answer answer, const char *expected)
{
    /* Whole, and then a byte at a time. */
    for (size_t step = strlen(text) + 1; step > 0; step = step > 1 ? 1 : 0) {
        Reply reply;
        reply_init(&reply, rules);
        for (size_t at = 0; at < strlen(text); at += step)
            reply_feed(&reply, text + at, strnlen(text + at, step));
        char detail[768];
        assert_int_equal(reply_finish(&reply, detail, sizeof(detail)), answer);
        reply_clear(&reply);
        if (answer == ANSWER_ERROR)
            assert_contains(detail, expected);
        else
            assert_string_equal(detail, expected);
    }
}

TEST(alerts_count_by_kureds_rules)
{
    static const char TEXT[] =
        VECTOR(FIRING("Wolfdog") "," ALERT("Disk9", "pending", "1") "," FIRING("A]},\\\"") "," FIRING(
                   "Wolfdog") "," ALERT("Zero", "firing", "0") ",{\"metric\":{}}",
               "");
    static const struct {
        const char *pattern;
        bool match_only, firing_only;
        const char *names;
    } CASES[] = {
        {NULL, false, false, "A]},\", Disk9, Wolfdog"},
        {NULL, true, true, "A]},\", Wolfdog"},
        {"dog|^A", false, false, "Disk9"},
        {"(?i)^disk\\d$", true, false, "Disk9"},
        {"Disk", true, true, ""},
        {"", false, false, ""},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        AlertRules rules = {.match_only = each->match_only, .firing_only = each->firing_only};
        assert_true(!each->pattern || alert_filter_new(each->pattern, &rules.filter, &err) == 0);
        assert_reply(TEXT, &rules, *each->names ? ANSWER_YES : ANSWER_NO, each->names);
        alert_filter_free(rules.filter);
    }
}

TEST(alerts_that_would_never_end_count_only_by_name)
{
    static const char TEXT[] = VECTOR(FIRING("Watchdog") "," FIRING("InfoInhibitor") "," FIRING(
                                          "RotaRebootOverdue") "," FIRING("RotationStuck"),
                                      "");
    static const struct {
        const char *pattern;
        bool match_only;
        const char *names;
    } CASES[] = {
        {NULL, false, "RotationStuck"},
        {NULL, true, "RotationStuck"},
        {"Disk", false, "RotationStuck"},
        {".*", true, "RotationStuck"},
        {"^Rota", true, "RotaRebootOverdue, RotationStuck"},
        {"^Watchdog$", true, "Watchdog"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        AlertRules rules = {.match_only = each->match_only};
        assert_true(!each->pattern || alert_filter_new(each->pattern, &rules.filter, &err) == 0);
        assert_reply(TEXT, &rules, ANSWER_YES, each->names);
        alert_filter_free(rules.filter);
    }
}

TEST(what_is_not_a_whole_answer_is_an_error)
{
    static const char *const CASES[][2] = {
        {"", "not a list"},
        {"<html>Sign in</html>", "not a list"},
        {"{\"status\":\"success\",\"data\":{\"resultType\":\"vector\",\"result\":[", "incomplete"},
        {"{\"status\":\"success\",\"data\":{\"resultType\":\"vector\"}}", "not a list"},
        {"{\"status\":\"success\",\"data\":{\"resultType\":\"scalar\",\"result\":[1,\"0\"]}}", "not a list"},
        {"{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[]}}", "not a list"},
        {"{\"status\":\"error\",\"error\":\"too slow\",\"data\":{\"result\":[]}}", "too slow"},
        {VECTOR("{\"labels\":{}}", ""), "not a list"},
        {VECTOR("", ",\"warnings\":[\"no store matched\"]"), "no store matched"},
        {VECTOR("", ",\"isPartial\":true"), "partial"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES))
        assert_reply((*each)[0], &(AlertRules){0}, ANSWER_ERROR, (*each)[1]);
    assert_reply(VECTOR("", ",\"warnings\":[\"PromQL info: not a counter\"],\"isPartial\":false"), NULL,
                 ANSWER_NO, "");
}

TEST(series_are_named_without_their_values)
{
    assert_reply(
        VECTOR(
            "{\"metric\":{},\"value\":[1,\"0\"]},{\"metric\":{\"__name__\":\"up\",\"a\":\"1\",\"b\":\"2\"}}",
            ""),
        NULL, ANSWER_YES, "up{a=\"1\",b=\"2\"}, {}");
}

TEST(many_alerts_take_the_memory_of_one)
{
    static const char START[] =
        "{\"status\":\"success\",\"data\":{\"resultType\":\"vector\",\"result\":[" FIRING("Z");
    Reply reply;
    reply_init(&reply, &(AlertRules){0});
    assert_true(reply_feed(&reply, START, strlen(START)));
    for (int i = 0; i < 30011; i++) {
        char series[128];
        TEXT_FORMAT(series, "," FIRING("A%05d"), (i + 1) * 7919 % 30011);
        assert_true(reply_feed(&reply, series, strlen(series)));
    }
    assert_true(reply_feed(&reply, "]}}", 3));
    assert_in_range(reply.splitter.object.capacity + reply.splitter.envelope.capacity, 1, 1024);
    char detail[768];
    assert_int_equal(reply_finish(&reply, detail, sizeof(detail)), ANSWER_YES);
    assert_string_equal(detail, "A00000, A00001, A00002, A00003, A00004 and more");
    reply_clear(&reply);
}

TEST(a_filter_that_runs_away_is_an_error)
{
    Error err;
    AlertRules rules = {0};
    assert_int_equal(alert_filter_new("^(a|aa)+$", &rules.filter, &err), 0);
    assert_reply(VECTOR(FIRING("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"), ""), &rules,
                 ANSWER_ERROR, "match limit");
    alert_filter_free(rules.filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alerts_count_by_kureds_rules),
        cmocka_unit_test(alerts_that_would_never_end_count_only_by_name),
        cmocka_unit_test(what_is_not_a_whole_answer_is_an_error),
        cmocka_unit_test(series_are_named_without_their_values),
        cmocka_unit_test(many_alerts_take_the_memory_of_one),
        cmocka_unit_test(a_filter_that_runs_away_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
