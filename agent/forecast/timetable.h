/* Plays the rollout through, with the order function that the coordinator uses. */
#pragma once

#include "forecast/forecast.h"

/* Gives the turns their places and times, and the forecast its order and its end. It may be repeated. */
void make_timetable(Forecast *forecast);
