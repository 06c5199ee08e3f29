/* The questions that are put in every phase: whether a reboot is needed, and whether one could work at all.
 * The second is for the first day, and not the night of the first patch. */
#pragma once

#include "cycle/core/stage.h"

StageFunction poll_host;
StageFunction find_api_server;
