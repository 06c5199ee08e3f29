/* The running agent: it does what the cycle says and tells it what happens. It holds no policy. */
#pragma once

#include "options/settings.h"

/* Runs until SIGTERM or SIGINT, which the caller has blocked. With a `mistake` in the settings, or if the
 * metrics cannot be served, it only ends the cycle that is under way, and then fails with that cause. */
[[nodiscard]] int daemon_run(const Settings *settings, const char *mistake, Error *err);
