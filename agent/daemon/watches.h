/* Keeps the cycle's Node and lock current. */
#pragma once

#include "daemon/state.h"

void watches_open(Daemon *daemon);
/* Starts and stops watches as the step says. */
void watches_follow(Daemon *daemon, const Step *step);
void watches_close(Daemon *daemon);
