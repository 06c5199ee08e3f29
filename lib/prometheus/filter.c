#include "prometheus/filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Unlike Go's engine, PCRE2 can take exponential time. */
#define MATCH_STEPS_MAX 100000
#define MATCH_HEAP_KIB_MAX 1024

struct AlertFilter {
    pcre2_code *code;
    pcre2_match_context *limits;
};

DEFINE_CLEANUP(pcre2_match_data, pcre2_match_data_free)

static int fail(int code, Error *err)
{
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(code, cause, sizeof(cause));
    return error_set(err, -EINVAL, "%s", (char *)cause);
}

int alert_filter_new(const char *pattern, AlertFilter **ret, Error *err)
{
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C, &cause, &offset, NULL);
    if (!code) {
        fail(cause, err);
        return error_wrap(err, "at character %zu of the regular expression", offset);
    }
    AlertFilter *filter = xcalloc(1, sizeof(*filter));
    *filter = (AlertFilter){.code = code, .limits = must(pcre2_match_context_create(NULL))};
    pcre2_set_match_limit(filter->limits, MATCH_STEPS_MAX);
    pcre2_set_heap_limit(filter->limits, MATCH_HEAP_KIB_MAX);
    *ret = filter;
    return 0;
}

void alert_filter_free(AlertFilter *filter)
{
    if (!filter)
        return;
    pcre2_code_free(filter->code);
    pcre2_match_context_free(filter->limits);
    free(filter);
}

int alert_filter_matches(const AlertFilter *filter, const char *name, Error *err)
{
    CLEANUP(pcre2_match_data_free) pcre2_match_data *match = must(pcre2_match_data_create(1, NULL));
    int r = pcre2_match(filter->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0, match, filter->limits);
    if (r >= 0 || r == PCRE2_ERROR_NOMATCH)
        return r >= 0;
    fail(r, err);
    return error_wrap(err, "the alert filter fails on \"%s\"", name);
}
