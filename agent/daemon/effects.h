/* Carries out the cycle's effects. */
#pragma once

#include "daemon/state.h"

void effects_start(Daemon *daemon, const Effect *effect);
/* Ends the effect in hand. */
void effects_on_reply(const KubeReply *reply, void *userdata);
void effects_close(Daemon *daemon);
