/* The settings that `config` and `schedule` are about: those of their flags, or else the agent's. */
#pragma once

#include "options/settings.h"

/* Gives them after printing their warnings. Or gives NULL and the exit status, after printing the version or
 * the error. */
Settings *settings_to_show(int argc, char **argv, int *ret_status);
