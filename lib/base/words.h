/* Splitting a command into words, as Go's shlex does. */
#pragma once

#include "base/collections.h"
#include "base/error.h"

#define WORDS_MAX 256

/* Single quotes are literal, a backslash escapes any character (between double quotes too), and a word
 * that starts with '#' starts a comment. Nothing is expanded. The caller owns *ret, which may be empty. */
[[nodiscard]] int words_split(const char *text, StrList *ret, Error *err);
/* Fails for an operator, a variable, a second line or a leading "!" that is not quoted. */
[[nodiscard]] int words_refuse_shell_syntax(const char *text, Error *err);
/* As one word. The caller frees it. */
char *words_quote(const char *text);
