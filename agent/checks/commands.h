/* What the probes that run a command on the host have in common. */
#pragma once

#include "host/command.h"
#include "probes/probe.h"

/* `variables` ("NAME=value") may be NULL. `done` gets the probe. */
void probe_run_command(Probe *probe, const StrList *argv, const StrList *variables, Usec timeout,
                       Leftovers leftovers, HostCommandFn *done);
/* Answers "CONTEXT: what became of the command: its last line". */
void probe_answer_from_command(Probe *probe, Answer answer, const char *context,
                               const HostCommandResult *result);
