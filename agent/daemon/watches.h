/* Keeps the cycle's Node and lock current. */
#pragma once

#include "daemon/state.h"

void watches_open(Daemon *daemon);
void watches_close(Daemon *daemon);
