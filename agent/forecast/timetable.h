/* Plays the rollout through, with the coordinator's order and the agent's gates. */
#pragma once

#include "forecast/forecast.h"

/* Gives the turns their places and times, and the forecast its order and its end. It may be repeated. */
void make_timetable(Forecast *forecast);
