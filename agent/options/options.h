/* From the command line and the KURED_* variables to Settings. It touches neither cluster nor host. */
#pragma once

#include "options/given.h"

/* The exit status for a bad flag. */
#define EXIT_USAGE 2

/* `argv` holds the flags alone, and `environment` ends with NULL. --node-id may be missing. Gives 0 and
 * *ret, which the caller owns; or OPTIONS_HELP or OPTIONS_VERSION; or an error that names the flag and holds
 * no secret. Loading a time zone borrows the TZ variable, so no second thread may be running. */
[[nodiscard]] int settings_parse(int argc, char **argv, char **environment, Settings **ret, Error *err);
/* The same for flags that have been read. It takes `given`, also if it fails. */
[[nodiscard]] int settings_from_given(Given *given, Settings **ret, Error *err);
/* Checks each value by itself, and not how the flags go together. */
[[nodiscard]] int settings_check_values(const Given *given, Error *err);
