/* The random delays that keep a fleet from acting all at once. */
#pragma once

#include "cycle/facts.h"

/* How many agents may be racing for the lock. */
int crowd_size(const Facts *facts);
/* A delay that is so seldom short that, however many of the fleet draw one, the first comes about `lead`
 * before the second. The longest is `lead` times the logarithm of the fleet's size. */
Usec skewed_delay(const Facts *facts, uint64_t *random, Usec lead);
