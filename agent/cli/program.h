/* From the command line to a verb, for both programs: rota and kubectl-rota. */
#pragma once

#include "cli/verbs/commands.h"

/* What only the agent's own program can do. */
typedef struct HostCommands {
    Command *agent, *doctor;
} HostCommands;

/* `on_host` is NULL for the plugin. Returns the exit status. */
int program_run(int argc, char **argv, const HostCommands *on_host);
/* Prints what OPTIONS_HELP or OPTIONS_VERSION asks for. */
void program_describe(int wanted, bool with_agent);
