/* What is left of flags and variables that have a mistake in them. It is enough to end a cycle that is under
 * way, and never to start one. */
#pragma once

#include "options/settings.h"

/* Leaves out whatever is refused. Gives NULL if the Node, the lock or --dry-run is then in doubt. The
 * arguments are those of settings_parse. */
Settings *settings_salvage(int argc, char **argv, char **environment);
