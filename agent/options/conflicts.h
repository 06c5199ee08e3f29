/* Flags that are good alone and wrong together. */
#pragma once

#include "options/given.h"

/* Whether the two cannot both be set. */
bool flags_exclude_each_other(const Flag *one, const Flag *other);

/* Fails on a contradiction. What kured accepts only adds to the settings' warnings. */
[[nodiscard]] int conflicts_check(const Given *given, Settings *settings, Error *err);
