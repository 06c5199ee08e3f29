/* The settings that `config` and `schedule` are about: those of their flags, or else the agent's. */
#pragma once

#include "cli/cluster/launch.h"

/* Gives them after printing their warnings, and in `launch` where they come from. Or gives NULL and the exit
 * status, after printing the version or the error. */
Settings *settings_to_show(int argc, char **argv, Launch *launch, int *ret_status);
