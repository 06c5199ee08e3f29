/* Plays the drains in their order, one at a time, and finds the pods that will have no place. */
#pragma once

#include "forecast/occupancy.h"

/* Needs the turns' places. Returns whether a drain will hang, which changes the timetable. */
bool find_misfits(Occupancy *occupancy);
