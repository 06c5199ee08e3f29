/* Commands in PID 1's mount namespace and root. process.h has the results and the rules for callbacks. */
#pragma once

#include "host/process.h"

typedef Process HostCommand;
typedef ProcessResult HostCommandResult;
typedef ProcessFn HostCommandFn;

/* How a command's environment differs from ours. */
typedef struct HostVariables {
    const char *withheld_prefix;
    StrList added; /* "NAME=value" */
} HostVariables;

HostCommand *host_command_start(const StrList *argv, const HostVariables *variables, Usec timeout,
                                Leftovers leftovers, HostCommandFn *done, void *userdata);
/* Runs nothing. The exit code is 0 if the host can be entered and has `program`. */
HostCommand *host_command_find(const char *program, HostCommandFn *done, void *userdata);
/* Kills the command. No callback follows. Accepts NULL. */
void host_command_cancel(HostCommand *command);

/* What host_command_start makes of `inherited`, which ends with NULL. The caller owns the result. */
StrList host_command_environment(char *const *inherited, const HostVariables *variables);
