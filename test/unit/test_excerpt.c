#include "unit.h"

#include "http/encoding.h"
#include "http/excerpt.h"

TEST(the_first_line_is_kept_without_the_secrets_of_the_url)
{
    static const struct {
        const char *name, *url, *body, *expected;
    } CASES[] = {
        {"no body", "http://h/x", "", ""},
        {"blank lines", "http://h", " \r\n\n not now \r\nlater", "not now"},
        {"no format, no control", "http://h", "%s%n 5% \x1b[2J \xff", "%s%n 5% \\u001b[2J ?"},
        {"the host is no secret", "http://ceph:80/x", "ceph is busy", "ceph is busy"},
        {"a path", "http://h/go/s3cret", "Cannot POST /go/s3cret now", "Cannot POST (hidden) now"},
        {"another case, inside a word", "http://h/s3cret", "no keyS3CRETs", "no (hidden)"},
        {"a query with no path", "http://h?t=abcd", "bad abcd", "bad (hidden)"},
        {"a query with no key", "http://h/?abcd", "bad abcd", "bad (hidden)"},
        {"a short secret", "http://al:pw@h", "al, pw: all is upward", "(hidden) (hidden) all is upward"},
        {"the header", "http://ann:p%77@h", "Basic YW5uOnB3", "Basic (hidden)"},
        {"the header of a user alone", "http://ann@h", "Basic YW5uOg==", "Basic (hidden)"},
        {"decoded", "http://h/%61%62%63%64", "no abcd", "no (hidden)"},
        {"as written", "http://h/%61%62%63%64", "no %61%62%63%64", "no (hidden)"},
        {"encoded twice", "http://h/abcd", "no %2561%2562cd", "no (hidden)"},
        {"with spaces", "http://h?k=open+ses%20ame", "no open ses ame", "no (hidden) (hidden) (hidden)"},
        {"only punctuation", "http://u:!$*!@h", "no !$*!", "no (hidden)"},
        {"shortened", "http://h/0123456789abcdef", "no 456789ab...", "no (hidden)"},
        {"in JSON", "http://h/ab/cd", "{\"error\":\"busy\",\"at\":\"\\/ab\\/cd\"}",
         "{\"error\":\"busy\",\"at\":\"(hidden)\"}"},
        {"as JSON's numbers", "http://h/%D0%B4%D0%B0", "no \\u0434\\u0430 да", "no (hidden) (hidden)"},
        {"odd escapes", "http://h/ab%00cd%zz%", "no cd %4", "no (hidden) %4"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        char line[128];
        http_excerpt(each->url, each->body, line, sizeof(line));
        if (!streq(line, each->expected))
            fail_msg("%s: got \"%s\"", each->name, line);
    }
}

TEST(a_long_line_is_never_cut_inside_a_secret)
{
    /* The first word shrinks to "(hidden)", which brings the place of the cut into view. */
    for (int width = 1000; width < 1040; width++) {
        char line[128];
        CLEANUP(free) char *body = xasprintf("/QWERTYUIOP%0*d QWERTYUIOP and so on, at length", width, 0);
        http_excerpt("http://h/QWERTYUIOP", body, line, sizeof(line));
        assert_null(strchr(line, 'Q'));
        assert_contains(line, "...");
    }
}

TEST(percent_encoding_goes_both_ways)
{
    CLEAR(buffer_clear) Buffer query = {0};
    buffer_add_parameter(&query, "a-._~", "x in (1,2)");
    buffer_add_parameter(&query, "", "&=+");
    assert_string_equal(query.data, "a-._~=x%20in%20%281%2C2%29&=%26%3D%2B");
    CLEANUP(free) char *decoded = percent_decoded("%41+%00%zz%42", 12);
    assert_string_equal(decoded, "A+ %zz%4");
    CLEANUP(free) char *nothing = percent_decoded("rest", 0);
    assert_string_equal(nothing, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_line_is_kept_without_the_secrets_of_the_url),
        cmocka_unit_test(a_long_line_is_never_cut_inside_a_secret),
        cmocka_unit_test(percent_encoding_goes_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
