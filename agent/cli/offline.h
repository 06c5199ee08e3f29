/* What the subcommands that touch neither cluster nor host have in common. */
#pragma once

#include "options/settings.h"

/* Gives the settings after printing their warnings. Or gives NULL and the exit status, after printing
 * the help, the version or the error. */
Settings *offline_settings(int argc, char **argv, int *ret_status);
/* Prints the error and gives the exit status of a bad flag. */
int offline_refuse(const Error *err);
