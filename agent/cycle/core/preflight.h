/* The checks that must pass before a cycle begins. Unlike the gates, they ask the host, the API server or
 * Prometheus. */
#pragma once

#include "cycle/core/stage.h"

/* The first that did not pass when it was last asked, or CHECK_COUNT. */
Check first_blocker(const Facts *facts);

/* Asks them one after another, up to `last`. DONE if all have passed since `since`. CANCEL, with a status, if
 * one has not. */
Result run_preflight(const Facts *facts, const Settings *settings, Check last, LocalTime since);
/* The same for all of them. The `round` starts anew if it has stood still, as it does while a request waits
 * for its retry. */
Result run_preflight_in_one_go(const Facts *facts, const Settings *settings, Stopwatch *round);
