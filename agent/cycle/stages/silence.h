/* Silences in Alertmanager, from before the cordon until the verdict or the rollback. No reboot rests on
 * them. */
#pragma once

#include "cycle/core/stage.h"

StageFunction await_silences;
/* The chore that opens, renews and ends them. */
StageFunction keep_silences;

/* When one that is opened or renewed now should expire. */
Usec silence_end(const Facts *facts, const Settings *settings);
