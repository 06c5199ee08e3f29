/* The records on a Node: one that can be read is written as one that reads and writes the same. */
#include "fuzz.h"

#include "records/history.h"
#include "records/mark.h"
#include "records/notice.h"

/* Each gives NULL unless the record can be read. */
static char *rewrite_mark(const char *text)
{
    CLEAR(mark_clear) Mark mark = mark_decode(text);
    CLEAR(mark_clear) Mark copy = mark_copy(&mark);
    return copy.state == RECORD_OK ? mark_encode(&copy) : NULL;
}

static char *rewrite_history(const char *text)
{
    History history = history_decode(text);
    return history.state == RECORD_OK ? history_encode(&history) : NULL;
}

static char *rewrite_notice(const char *text)
{
    Notice notice = notice_decode(text);
    return notice.state == RECORD_OK ? notice_encode(&notice) : NULL;
}

static void fuzz(char *text)
{
    static char *(*const REWRITERS[])(const char *) = {rewrite_mark, rewrite_history, rewrite_notice};
    FOR_EACH (rewrite, REWRITERS, ARRAY_SIZE(REWRITERS)) {
        CLEANUP(free) char *once = (*rewrite)(text);
        CLEANUP(free) char *twice = once ? (*rewrite)(once) : NULL;
        ASSERT(streq(once, twice));
    }
}
