#include "unit.h"

#include "base/encoding.h"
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
        {"+10.s", 10 * SECONDS, "10s"},
    };
    static const char *const BAD[] = {
        "",  "60", "1d", "1H",   "1h 30m",   " 1s",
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

TEST(encodings_match_their_rfcs)
{
    CLEAR(buffer_clear) Buffer query = {0}, encoded = {0}, decoded = {0};
    buffer_add_parameter(&query, "a", "x in (1,2)");
    buffer_add_parameter(&query, "b", "&=+");
    assert_string_equal(query.data, "a=x%20in%20%281%2C2%29&b=%26%3D%2B");
    buffer_add_base64(&encoded, "foob", 4);
    buffer_add_base64(&encoded, "fooba", 5);
    assert_string_equal(encoded.data, "Zm9vYg==Zm9vYmE=");
    buffer_add_base64url_decoded(&decoded, "Pz8_Pg.rest");
    assert_string_equal(decoded.data, "?\?\?>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_follow_go),
        cmocka_unit_test(times_follow_rfc3339),
        cmocka_unit_test(a_line_is_valid_utf8_within_its_size),
        cmocka_unit_test(exact_json_keeps_every_digit),
        cmocka_unit_test(json_past_its_limits_is_refused),
        cmocka_unit_test(an_ignored_array_arrives_empty_however_the_stream_is_cut),
        cmocka_unit_test(an_ignored_array_counts_towards_the_size_limit),
        cmocka_unit_test(encodings_match_their_rfcs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
