#pragma once

#include <signal.h>
#include <unistd.h>

#include "options/options.h"

/* Takes the agent's flags, and exits 2 as the agent does if one is wrong. */
static inline Settings *driver_start(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    Error err = {.text = "this takes only the agent's settings"};
    Settings *settings;
    if (settings_parse(argc - 1, argv + 1, environ, &settings, &err) != 0) {
        fprintf(stderr, "%s\n", err.text);
        exit(2);
    }
    return settings;
}
