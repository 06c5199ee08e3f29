/* The running agent: it does what the cycle says and tells it what happens. It holds no policy. */
#pragma once

#include "options/settings.h"

/* Runs until SIGTERM or SIGINT, which the caller has blocked. Fails only if it cannot start. */
[[nodiscard]] int daemon_run(const Settings *settings, Error *err);
