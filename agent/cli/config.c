/* rota config: checks the flags and variables, and shows what they come to. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/offline.h"
#include "options/options.h"
#include "options/print.h"

int command_config(int argc, char **argv)
{
    int status;
    CLEANUP(settings_free) Settings *settings = offline_settings(argc, argv, &status);
    if (settings)
        options_print_effective(stdout, argc, argv, environ);
    return status;
}
