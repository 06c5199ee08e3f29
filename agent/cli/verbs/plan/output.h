/* A forecast as a table or as JSON. */
#pragma once

#include "base/text.h"
#include "cli/terminal/arguments.h"
#include "cli/verbs/plan/tryout.h"
#include "forecast/forecast.h"

void plan_write(const Forecast *forecast, const Tryout *tryout, Output output, Buffer *out);
