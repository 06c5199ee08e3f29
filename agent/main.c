#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/completion.h"
#include "cli/verbs.h"
#include "daemon/daemon.h"
#include "options/options.h"
#include "options/print.h"
#include "options/salvage.h"

static int print_help(void)
{
    printf("rota reboots Kubernetes nodes in turn when their package manager asks for it.\n\nUsage:\n");
    if (!runs_as_plugin())
        printf("  rota %-9s %s\n", "[FLAGS]", "run the agent");
    verbs_print_summary();
    if (!runs_as_plugin()) {
        putchar('\n');
        options_print_help(stdout);
    }
    return EXIT_SUCCESS;
}

/* End the cycle under way before exiting, or the node would stay cordoned until the flags are corrected. */
static void end_cycle_despite(const char *mistake, int argc, char **argv)
{
    Error err;
    CLEANUP(settings_free)
    Settings *settings = runs_as_plugin() ? NULL : settings_salvage(argc, argv, environ);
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
    if (r == OPTIONS_HELP)
        return print_help();
    if (r == OPTIONS_VERSION) {
        puts("rota " ROTA_VERSION);
        return EXIT_SUCCESS;
    }
    if (r >= 0 && runs_as_plugin())
        r = error_set(&err, -EINVAL,
                      "the verb comes first, as in \"kubectl rota status\"; see \"kubectl rota --help\"");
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

/* The loop takes these signals, and libcurl's resolver threads must inherit the mask. */
static void block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int main(int argc, char **argv)
{
    block_signals();
    if (runs_as_completer())
        return complete(argc - 1, argv + 1);
    if (argc < 2 || argv[1][0] == '-')
        return run_agent(argc - 1, argv + 1);

    bool wants_help = streq(argv[1], "help");
    if (wants_help && (argc == 2 || argv[2][0] == '-'))
        return print_help();
    const char *name = argv[wants_help ? 2 : 1];
    const Verb *verb = verb_find(name);
    if (!verb) {
        fprintf(stderr, "rota: there is no subcommand \"%s\"; \"rota --help\" lists them\n", name);
        return EXIT_USAGE;
    }

    for (int i = 2; i < argc; i++)
        wants_help |= streq(argv[i], "--help") || streq(argv[i], "-h");
    if (!wants_help)
        return verb_run(verb, argc - 2, argv + 2);
    verb_print_help(verb);
    return EXIT_SUCCESS;
}
