#include "unit.h"

#include "base/array.h"
#include "base/base64.h"
#include "base/json.h"
#include "base/splitter.h"
#include "base/usec.h"

TEST(durations_follow_go)
{
    static const struct {
        const char *text;
        Usec value;
        const char *printed;
    } GOOD[] = {
        {"0", 0, "0s"},
        {"1h30m", 90 * MINUTES, "1h30m"},
        {".5h", 30 * MINUTES, "30m"},
        {"-1s", -SECONDS, "-1s"},
        {"0h0m30s", 30 * SECONDS, "30s"},
        {"1500ms", 1500000, "1.5s"},
        {"1ns", 1, "0.000001s"},
        {"2\u00b5s", 2, "0.000002s"},
        {"4800h", 200 * DAYS, "4800h"},
        {"1.5d1h", 37 * HOURS, "37h"},
        {"+10.s", 10 * SECONDS, "10s"},
    };
    static const char *const BAD[] = {
        "",  "60", "1w", "1H",   "1h 30m",   " 1s",
        "s", ".s", "-",  "1h30", "2562048h", "99999999999999999999999999999999999999999h"};
    Error err;
    Usec value;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(duration_parse(good->text, &value, &err), 0);
        assert_int_equal(value, good->value);
        assert_string_equal(duration_text(value).text, good->printed);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(duration_parse(*bad, &value, &err) < 0);
}

TEST(times_follow_rfc3339)
{
    static const char *const GOOD[][2] = {
        {"2026-01-02T03:04:05.12Z", "2026-01-02T03:04:05.12Z"},
        {"2026-01-02T03:04:05.123456789Z", "2026-01-02T03:04:05.123456Z"},
        {"2026-01-02T03:04:00+05:30", "2026-01-01T21:34:00Z"},
        {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
    };
    static const char *const BAD[] = {"",
                                      "2026-02-30T00:00:00Z",
                                      "2026-01-02T03:04:05",
                                      "2026-01-02T24:00:00Z",
                                      "2026-01-02T03:04:05.Z",
                                      "2026-01-02T03:04:05Zx",
                                      "2026-1-2T03:04:05Z"};
    Error err;
    Usec value;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(time_parse((*good)[0], &value, &err), 0);
        assert_string_equal(time_text(value).text, (*good)[1]);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(time_parse(*bad, &value, &err) < 0);
    assert_string_equal(time_text_micro(SECONDS).text, "1970-01-01T00:00:01.000000Z");
}

TEST(a_line_is_valid_utf8_within_its_size)
{
    char line[10];
    TEXT_COPY(line, "a\nb\xff%s");
    assert_string_equal(line, "a b?%s");
    TEXT_COPY(line, "123456789");
    assert_string_equal(line, "123456789");
    TEXT_COPY(line, "12345\u20ac\u20ac");
    assert_string_equal(line, "12345...");
}

/* As bytes, since compilers refuse some of these characters in a source file. */
static const char *const CONTROLS[][2] = {
    {"\x01", "\\u0001"},
    {"\x1b", "\\u001b"},
    {"\x7f", "\\u007f"},
    {"\xc2\x80", "\\u0080"},
    {"\xc2\x85", "\\u0085"},
    {"\xc2\x9b", "\\u009b"},
    {"\xc2\x9f", "\\u009f"},
    {"\xd8\x9c", "\\u061c"},
    {"\xe2\x80\x8e", "\\u200e"},
    {"\xe2\x80\x8f", "\\u200f"},
    {"\xe2\x80\xa8", "\\u2028"},
    {"\xe2\x80\xa9", "\\u2029"},
    /* NOLINTBEGIN(misc-misleading-bidirectional) */
    {"\xe2\x80\xaa", "\\u202a"},
    {"\xe2\x80\xae", "\\u202e"},
    {"\xe2\x81\xa6", "\\u2066"},
    /* NOLINTEND(misc-misleading-bidirectional) */
    {"\xe2\x81\xa9", "\\u2069"},
};

TEST(controls_are_escaped_in_a_line)
{
    FOR_EACH (control, CONTROLS, ARRAY_SIZE(CONTROLS)) {
        char line[32];
        TEXT_COPY(line, (*control)[0]);
        assert_string_equal(line, (*control)[1]);
    }
}

TEST(controls_are_escaped_in_json_and_keep_their_value)
{
    FOR_EACH (control, CONTROLS, ARRAY_SIZE(CONTROLS)) {
        CLEANUP(free) char *value = xasprintf("\\%s\u00e9%s", (*control)[0], (*control)[0]);
        CLEANUP(free) char *expected = xasprintf("\"\\\\%s\u00e9%s\"", (*control)[1], (*control)[1]);
        CLEANUP(cJSON_Delete) cJSON *string = cJSON_CreateString(value), *parsed = NULL;
        CLEANUP(free) char *printed = json_print(string);
        assert_string_equal(printed, expected);
        Error err;
        assert_int_equal(json_parse(printed, strlen(printed), &parsed, &err), 0);
        assert_string_equal(cJSON_GetStringValue(parsed), value);
    }
}

TEST(ordinary_text_of_any_script_is_left_alone)
{
    const char *text = "C:\\u \u00a0\u00e9 \u65e5\u672c \u05e9\u05dc \u0645\u06cc\u200c\u062e "
                       "\U0001f469\u200d\U0001f527 \u2027\u202f";
    char line[100];
    TEXT_COPY(line, text);
    assert_string_equal(line, text);
}

TEST(formatting_a_line_again_changes_nothing_wherever_it_was_cut)
{
    const char *text = "a\x1b\u20ac\xc2\x9b\xff\n\\\xe2\x80\xa8z";
    const char *whole = "a\\u001b\u20ac\\u009b? \\\\u2028z";
    for (size_t size = sizeof("..."); size <= strlen(whole) + 1; size++) {
        CLEANUP(free) char *once = xcalloc(1, size), *twice = xcalloc(1, size);
        text_format(once, size, "%s", text);
        text_format(twice, size, "%s", once);
        assert_string_equal(twice, once);
        if (size > strlen(whole)) {
            assert_string_equal(once, whole);
        } else {
            assert_memory_equal(once, whole, strlen(once) - 3);
            assert_string_equal(once + strlen(once) - 3, "...");
        }
    }
}

TEST(exact_json_keeps_every_digit)
{
    const char *text = "{\"a-1\":\"\\\"2\",\"TTL\":17280000000000001,\"x\":[true,1.50,-2e3]}";
    Error err;
    CLEANUP(cJSON_Delete) cJSON *root = NULL;
    assert_int_equal(json_parse_exact(text, &root, &err), 0);
    assert_int_equal(json_int(root, "TTL", 0), 17280000000000001);
    assert_int_equal(json_int(root, "ttl", -1), -1);
    CLEANUP(free) char *printed = json_print(root);
    assert_string_equal(printed, text);
}

TEST(json_past_its_limits_is_refused)
{
    Error err;
    cJSON *root;
    CLEAR(buffer_clear) Buffer deep = {0}, wide = {0};
    for (int i = 0; i <= JSON_DEPTH_MAX; i++)
        buffer_add_text(&deep, "[");
    for (int i = 0; i <= JSON_VALUES_MAX; i++)
        buffer_add_text(&wide, i ? ",0" : "[0");
    assert_int_equal(json_parse(deep.data, deep.length, &root, &err), -E2BIG);
    assert_int_equal(json_parse(wide.data, wide.length, &root, &err), -E2BIG);
    assert_int_equal(json_parse("{} x", 4, &root, &err), -EBADMSG);
}

static bool print_object(const cJSON *object, void *out)
{
    CLEANUP(free) char *text = json_print(object);
    buffer_add_text(out, text);
    return true;
}

TEST(an_ignored_array_arrives_empty_however_the_stream_is_cut)
{
    const char *text =
        "{\"a\":{\"m\":[{\"m\":[\"]\\\"\"]},[]],\"am\":[1],\"s\":\"\\\"m\\\":[2]\"}}\n{\"m\":[3]}";
    for (size_t step = 1, length = strlen(text); step <= length; step++) {
        Error err;
        CLEAR(buffer_clear) Buffer out = {0};
        CLEAR(splitter_clear) Splitter splitter = {NULL, length, print_object, &out, "m"};
        for (size_t at = 0; at < length; at += step)
            assert_int_equal(splitter_feed(&splitter, text + at, strnlen(text + at, step), &err), 0);
        assert_string_equal(out.data, "{\"a\":{\"m\":[],\"am\":[1],\"s\":\"\\\"m\\\":[2]\"}}{\"m\":[]}");
    }
}

TEST(an_ignored_array_counts_towards_the_size_limit)
{
    Error err;
    const char *text = "{\"m\":[1,2,3,4,5,6,7,8,9";
    CLEAR(splitter_clear) Splitter splitter = {NULL, strlen(text) - 1, print_object, NULL, "m"};
    assert_int_equal(splitter_feed(&splitter, text, strlen(text), &err), -E2BIG);
}

TEST(the_start_of_an_oversized_object_can_still_be_read)
{
    static const char *const CASES[][2] = {
        {"{\"m\":{\"n\":\"a,}\",\"big\":\"", "{\"m\":{\"n\":\"a,}\"}}"},
        {"{\"c\":[\"a\",{\"b\":1},\"", "{\"c\":[\"a\",{\"b\":1}]}"},
        {"{\"m\":{\"n\":\"a\"},\"s\":[[[[[[[[[[[[[[[[[[[[1,\"", "{\"m\":{\"n\":\"a\"}}"},
        {"{\"n\":\"", NULL},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err;
        CLEANUP(free) char *text = xasprintf("{\"earlier\":1}%s%20000s", (*each)[0], "");
        CLEAR(buffer_clear) Buffer out = {0};
        CLEAR(splitter_clear) Splitter splitter = {NULL, 10000, print_object, &out};
        assert_int_equal(splitter_feed(&splitter, text, strlen(text), &err), -E2BIG);
        CLEANUP(cJSON_Delete) cJSON *head = splitter_failed_object(&splitter);
        CLEANUP(free) char *printed = head ? json_print(head) : NULL;
        assert_true(streq(printed, (*each)[1]));
    }
}

TEST(base64_matches_its_rfc)
{
    CLEAR(buffer_clear) Buffer encoded = {0}, decoded = {0};
    buffer_add_base64(&encoded, "foob", 4);
    buffer_add_base64(&encoded, "fooba", 5);
    assert_string_equal(encoded.data, "Zm9vYg==Zm9vYmE=");
    buffer_add_base64url_decoded(&decoded, "Pz8_Pg.rest");
    assert_string_equal(decoded.data, "?\?\?>");
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

TEST(a_sorted_array_keeps_its_order_as_it_grows_and_shrinks)
{
    /* Of an exact size, as a copy is. */
    CLEANUP(free) int *numbers = xcalloc(3, sizeof(*numbers));
    size_t count = 3;
    for (int step = 1; step < 1000; step++) {
        int number = step * 7 % 1000;
        assert_int_equal(
            *ARRAY_INSERT(numbers, count, ARRAY_POSITION(numbers, count, &number, compare_ints), number),
            number);
    }
    assert_int_equal(ARRAY_POSITION(numbers, count, &(int){0}, compare_ints), 0);
    assert_int_equal(ARRAY_POSITION(numbers, count, &(int){1000}, compare_ints), count);

    ARRAY_APPEND(numbers, count, 1000);
    ARRAY_REMOVE(numbers, count, &numbers[1]);
    ARRAY_REMOVE(numbers, count, &numbers[0]);
    ARRAY_REMOVE(numbers, count, &numbers[count - 1]);
    assert_int_equal(count, 1000);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(numbers[i], i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_follow_go),
        cmocka_unit_test(times_follow_rfc3339),
        cmocka_unit_test(a_line_is_valid_utf8_within_its_size),
        cmocka_unit_test(controls_are_escaped_in_a_line),
        cmocka_unit_test(controls_are_escaped_in_json_and_keep_their_value),
        cmocka_unit_test(ordinary_text_of_any_script_is_left_alone),
        cmocka_unit_test(formatting_a_line_again_changes_nothing_wherever_it_was_cut),
        cmocka_unit_test(exact_json_keeps_every_digit),
        cmocka_unit_test(json_past_its_limits_is_refused),
        cmocka_unit_test(an_ignored_array_arrives_empty_however_the_stream_is_cut),
        cmocka_unit_test(an_ignored_array_counts_towards_the_size_limit),
        cmocka_unit_test(the_start_of_an_oversized_object_can_still_be_read),
        cmocka_unit_test(base64_matches_its_rfc),
        cmocka_unit_test(a_sorted_array_keeps_its_order_as_it_grows_and_shrinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
