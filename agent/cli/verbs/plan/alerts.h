/* Agents ask Prometheus only once their window is open, so a plan asks for itself where it can. */
#pragma once

#include "cli/cluster/session.h"
#include "forecast/forecast.h"

/* For the turns that have `settings`, which may be NULL. */
void ask_for_alerts(Forecast *forecast, const Session *session, const Settings *settings);
