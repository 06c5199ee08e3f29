/* Keeps the running checks, and the drain, equal to what the cycle wants. */
#pragma once

#include "daemon/state.h"

void checks_open(Daemon *daemon);
void checks_follow(Daemon *daemon, const Step *step);
/* Events or notifications have run out. */
void checks_on_announced(void *userdata);
void checks_close(Daemon *daemon);
