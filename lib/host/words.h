/* Splitting a command into words, as Go's shlex does. */
#pragma once

#include "base/collections.h"
#include "base/error.h"

#define WORDS_MAX 256

/* Single quotes are literal, a backslash escapes any character (between double quotes too), and a word
 * that starts with '#' starts a comment. Nothing is expanded. The caller owns *ret, which may be empty. */
[[nodiscard]] int words_split(const char *text, StrList *ret, Error *err);
