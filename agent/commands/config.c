/* rota config: checks the flags and variables, and shows what they come to. */
#include <unistd.h>

#include "commands/commands.h"
#include "commands/offline.h"
#include "options/options.h"

static const char USAGE[] = "Usage: rota config [FLAGS]\n\n"
                            "Checks the flags and the KURED_* variables, and prints the effective settings\n"
                            "with secrets hidden. Exits 2 if one is wrong.\n";

int command_config(int argc, char **argv)
{
    int status;
    CLEANUP(settings_free) Settings *settings = offline_settings(argc, argv, USAGE, &status);
    if (settings)
        options_print_effective(stdout, argc, argv, environ);
    return status;
}
