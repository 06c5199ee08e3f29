/* A failure's story. Functions return a negative errno and fill the caller's Error. */
#pragma once

#include <errno.h>

#include "base/memory.h"

typedef struct Error {
    int code;
    char text[768]; /* One line of valid UTF-8. */
} Error;

PRINTF(3) void error_fill(Error *err, int code, const char *format, ...);
PRINTF(2) void error_prefix(Error *err, const char *format, ...);

/* Gives `code`, which is negative. A macro, so that compilers see what the caller returns. */
#define error_set(err, code_, ...)            \
    ({                                        \
        int set_ = (code_);                   \
        error_fill((err), set_, __VA_ARGS__); \
        set_ < 0 ? set_ : -EIO;               \
    })

/* Puts what was being attempted in front of the cause, and gives the cause's code. */
#define error_wrap(err, ...) (error_prefix((err), __VA_ARGS__), (err)->code < 0 ? (err)->code : -EIO)
