/* Agents ask Prometheus only once their window is open, so a plan asks for itself where it can. */
#pragma once

#include "cli/cluster/agents.h"
#include "forecast/forecast.h"

/* The agents' settings must have been read. */
void ask_for_alerts(Forecast *forecast, const Session *session, const Agents *agents);
