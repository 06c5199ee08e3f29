/* Finding the agent from a subcommand in its pod. */
#pragma once

#include "options/settings.h"

/* The settings of the agent that runs in this container: `kubectl exec` passes on its variables, but not
 * its flags. The caller owns *ret. */
[[nodiscard]] int running_agent_settings(Settings **ret, Error *err);
/* Adds its flags, if there is one. */
[[nodiscard]] bool running_agent_flags(StrList *ret);
