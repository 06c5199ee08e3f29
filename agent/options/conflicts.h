/* Flags that are good alone and wrong together. */
#pragma once

#include "options/given.h"

/* Fails on a contradiction. What kured accepts only adds to the settings' warnings. */
[[nodiscard]] int conflicts_check(const Given *given, Settings *settings, Error *err);
