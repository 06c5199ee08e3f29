/* The reply to a yes-or-no question that may take a while, or fail. */
#pragma once

#include "base/memory.h"

typedef enum Answer {
    ANSWER_NONE, /* Not answered yet. */
    ANSWER_YES,
    ANSWER_NO,
    ANSWER_ERROR,
} Answer;

/* `detail` is never NULL, and lives only during the call. */
typedef void AnswerFn(Answer answer, const char *detail, void *userdata);
