/* A trial boot, from the moment that the host has been set up: it keeps the kernel, or goes back from it.
 *
 * The host is changed first, and the history then says so. Every step can be repeated, so a crash between the
 * two loses nothing. */
#pragma once

#include "cycle/core/stage.h"

StageFunction follow_trial;
