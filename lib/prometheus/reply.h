/* Reads the reply to an instant query as it comes, and keeps only the first few names. No I/O. */
#pragma once

#include "base/answer.h"
#include "base/splitter.h"
#include "prometheus/filter.h"

#define REPLY_NAMES_MAX 5
#define REPLY_SERIES_SIZE_MAX ((size_t)256 * 1024)

/* Which alerts count. rota's own, Watchdog and InfoInhibitor do only if `match_only` names them. */
typedef struct AlertRules {
    AlertFilter *filter; /* Names that do not count. NULL: all count. */
    bool match_only;     /* Only those names count. */
    bool firing_only;
} AlertRules;

typedef struct Reply {
    const AlertRules *rules;
    Splitter splitter;
    /* Sorted and distinct. The one past the limit only shows that there are more. */
    char names[REPLY_NAMES_MAX + 1][128];
    size_t name_count;
    Error failure; /* Its code is 0 until there is one. */
} Reply;

/* With `rules`, the series are alerts. With NULL, any series counts. `reply` must not move. */
void reply_init(Reply *reply, const AlertRules *rules);
void reply_clear(Reply *reply);

/* False once the reply has failed. */
bool reply_feed(Reply *reply, const char *bytes, size_t length);
/* YES with the names, NO, or ERROR with the cause. The order of the series does not change `detail`. */
Answer reply_finish(Reply *reply, char *detail, size_t detail_size);
