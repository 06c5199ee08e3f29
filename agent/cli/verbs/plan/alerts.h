/* Agents ask Prometheus only once their window is open, so a plan asks for itself where it can. */
#pragma once

#include "cli/cluster/session.h"
#include "forecast/forecast.h"

/* On behalf of the agents that run with these settings. */
void ask_for_alerts(Forecast *forecast, const Session *session, const Settings *running);
