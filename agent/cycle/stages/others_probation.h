/* A node that has a slot looks at those on probation, which may have no agent left to speak for them. */
#pragma once

#include "cycle/core/stage.h"

/* Before anything is changed. */
StageFunction await_probation;
/* From the cordon to the commit. It stops the evictions too. */
StageFunction heed_probation;
/* Rolls back a drain that a replica which does not start has stopped. */
StageFunction give_up_on_replica;
StageFunction look_at_probation_again;
/* A chore, which keeps looking, and counts a node that has looked bad for too long. */
StageFunction judge_probation;

/* DONE once the nodes and their pods have been listed at `since` or later. */
Result look_at_probation(const Facts *facts, const Settings *settings, LocalTime since);
/* The same, and then until no replacement that was there by `created_by` is still starting on one. */
Result await_starts_on_probation(const Facts *facts, const Settings *settings, LocalTime since,
                                 Usec created_by);
