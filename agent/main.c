/* rota: the agent, and every verb. */
#include <stdio.h>

#include "base/platform.h"
#include "base/text.h"
#include "cli/program.h"
#include "daemon/daemon.h"
#include "doctor/doctor.h"
#include "options/options.h"
#include "options/salvage.h"

/* End the cycle under way before exiting, or the node would stay cordoned until the flags are corrected. */
static void end_cycle_despite(const char *mistake, int argc, char **argv)
{
    Error err;
    CLEANUP(settings_free)
    Settings *settings = settings_salvage(argc, argv, environ);
    if (!settings || !getenv("KUBERNETES_SERVICE_HOST"))
        return;
    log_set_format(settings->log_format);
    if (daemon_run(settings, mistake, &err) < 0)
        log_error("%s", err.text);
}

static int run_agent(int argc, char **argv)
{
    Error err;
    CLEANUP(settings_free) Settings *settings = NULL;
    int r = settings_parse(argc, argv, environ, &settings, &err);
    if (r == OPTIONS_HELP || r == OPTIONS_VERSION) {
        program_describe(r, true);
        return EXIT_SUCCESS;
    }
    if (r >= 0 && is_empty(settings->node_id))
        r = error_set(&err, -EINVAL,
                      "--node-id or KURED_NODE_ID must name this node, as in --node-id=worker-1");
    if (r < 0) {
        fprintf(stderr, "rota: %s\n", err.text);
        end_cycle_despite(err.text, argc, argv);
        return EXIT_USAGE;
    }

    log_set_format(settings->log_format);
    FOR_EACH (warning, settings->warnings.items, settings->warnings.count)
        log_warning("%s", *warning);
    if (daemon_run(settings, NULL, &err) < 0) {
        log_error("%s", err.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    return program_run(argc, argv, &(HostCommands){run_agent, command_doctor});
}
