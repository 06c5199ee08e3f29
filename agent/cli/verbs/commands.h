/* The subcommands. verbs.c has their table. */
#pragma once

#include "cli/cluster/session.h"

/* These take the agent's flags. Each gets the words after its verb, and returns the exit status. */
typedef int Command(int argc, char **argv);
Command command_config, command_schedule;

SessionFn verb_status, verb_plan, verb_history, verb_kernels;
SessionFn verb_pause, verb_unpause, verb_hold, verb_unhold, verb_approve, verb_request;
SessionFn verb_drain, verb_uncordon, verb_resume, verb_restore;
