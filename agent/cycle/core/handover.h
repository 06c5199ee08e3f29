/* Changes of the coordinator, each made in a write to the lock that is due anyway. */
#pragma once

#include "cycle/core/facts.h"

/* With no coordinator every waiter hears every write, so that one of them notices. */
void coordinator_resign(Lock *lock);
void coordinator_appoint(Lock *lock, const char *node, bool waits, Usec now);

/* As this node takes its slot. If it is the coordinator, the last in the order follows it. */
void coordinator_answer_call(Lock *lock, const Facts *facts);
/* As this node frees its slot. One that is done can stay until the last has passed. */
void coordinator_relieve(Lock *lock, const Facts *facts);
