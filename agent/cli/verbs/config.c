/* rota config: checks the flags and variables, and shows what they come to. */
#include "cli/verbs/agent_flags.h"
#include "cli/verbs/commands.h"
#include "options/print.h"

int command_config(int argc, char **argv)
{
    int status;
    CLEANUP(settings_free) Settings *settings = settings_to_show(argc, argv, &status);
    if (settings)
        options_print_effective(stdout, settings);
    return status;
}
