/* Putting one of the agent's questions, and waiting for the answer. */
#pragma once

#include "probes/probe.h"

/* The answer is ANSWER_NONE if `timeout` passes. The caller clears what it has seen. */
ProbeResult probe_now(const Site *site, Question *question, Usec timeout);
