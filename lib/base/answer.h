/* The reply to a yes-or-no question that may take a while, or fail. */
#pragma once

#include "base/memory.h"

typedef enum Verdict {
    VERDICT_NONE, /* Not answered yet. */
    VERDICT_YES,
    VERDICT_NO,
    VERDICT_ERROR,
} Verdict;

/* `detail` is never NULL, and lives only during the call. */
typedef void AnswerFn(Verdict verdict, const char *detail, void *userdata);
