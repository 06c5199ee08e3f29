/* The text that each flag ends up with, by kured's syntax and precedence. It is not parsed yet. */
#pragma once

#include "options/flags.h"

#define FLAG_VALUE_SIZE_MAX 8192
#define FLAG_VALUES_MAX 128

enum {
    OPTIONS_HELP = 1,
    OPTIONS_VERSION,
};

/* An array with an element for each of FLAGS. */
typedef GivenFlag Given;

/* `environment` ends with NULL. Gives OPTIONS_HELP or OPTIONS_VERSION, without *ret, if that is asked for. */
[[nodiscard]] int given_read(int argc, char **argv, char **environment, Given **ret, Error *err);
/* Whether the argument `next`, which may be NULL, belongs to the flag `word`. */
bool given_word_takes_next(const char *word, const char *next);
/* Adds the values that other flags imply. given_fill_defaults does that too. */
[[nodiscard]] int given_imply(Given *given, Error *err);
[[nodiscard]] int given_fill_defaults(Given *given, Error *err);
void given_free(Given *given);
DEFINE_CLEANUP(Given, given_free)

const GivenFlag *given_named(const Given *given, const char *name);
/* The last value of the flag with this name, or NULL. */
const char *given_value(const Given *given, const char *name);
/* Whether its values are other than its default. */
bool given_is_set(const Given *given, const char *name);

/* One of its values, without the secrets. The caller frees it. */
char *given_shown(const Flag *flag, const GivenFlag *each, const char *value);

/* Puts the flag's name before the error, and a good value after it. Gives the error's code. */
int given_blame(const Given *given, const Flag *flag, Error *err);

/* The flag that `name` is, or is a misspelling of, or NULL. */
const Flag *flag_nearest(const char *name);
/* The hook whose variable `pair`, as "NAME=VALUE", misspells, or NULL. Other unknown variables are ignored,
 * since the kubelet sets some for a Service named kured. A hook that was ignored would count as passed. */
const Flag *flag_of_misspelt_hook_variable(const char *pair);
