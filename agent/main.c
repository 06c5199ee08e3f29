#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/session.h"
#include "daemon/daemon.h"
#include "options/options.h"
#include "options/print.h"
#include "options/salvage.h"

static const struct {
    const char *verb, *arguments, *help;
    Command *run;
} COMMANDS[] = {
    {"status", "[-o json] [--watch]", "show the lock and where each node stands", command_status},
    {"pause", "[REASON] [--wait=5m]", "stop the fleet, and wait for its nodes to be clean", command_pause},
    {"unpause", "", "lift the pause", command_unpause},
    {"hold", "NODE...", "keep nodes from rebooting", command_hold},
    {"unhold", "NODE...", "lift a hold", command_unhold},
    {"approve", "NODE...", "allow one reboot under --require-approval", command_approve},
    {"request", "NODE...", "ask for one reboot with no sentinel", command_request},
    {"resume", "[NODE...]", "go on after a halt, a reboot loop or a back-off", command_resume},
    {"restore", "NODE...", "undo the cycle of a node whose agent is gone", command_restore},
    {"doctor", "[--notify]", "in the agent's pod: check all that a reboot needs", command_doctor},
    {"config", "[FLAGS]", "check flags and variables, and print the settings", command_config},
    {"schedule", "[FLAGS] [--at=TIME]", "print whether the window is open, and the next ones",
     command_schedule},
};

static int print_help(void)
{
    printf("rota reboots Kubernetes nodes in turn when their package manager asks for it.\n\n"
           "Usage:\n  %-36s %s\n",
           "rota [FLAGS]", "run the agent");
    FOR_EACH (command, COMMANDS, ARRAY_SIZE(COMMANDS))
        printf("  rota %-8s %-22s %s\n", command->verb, command->arguments, command->help);
    printf("\nThe verbs from status to restore also run as \"kubectl rota VERB\". They find the agent's "
           "DaemonSet\n"
           "themselves, and take --ds-name, --ds-namespace (-n), --lock-annotation, --context and "
           "--kubeconfig.\n\n");
    if (!runs_as_plugin())
        options_print_help(stdout);
    return EXIT_SUCCESS;
}

/* A pod that only exited would leave a node in mid-cycle cordoned for as long as the mistake stands. */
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
    if (argc < 2 || argv[1][0] == '-')
        return run_agent(argc - 1, argv + 1);

    bool wants_help = streq(argv[1], "help");
    for (int i = 2; i < argc; i++)
        wants_help |= streq(argv[i], "--help") || streq(argv[i], "-h");
    if (wants_help)
        return print_help();

    FOR_EACH (command, COMMANDS, ARRAY_SIZE(COMMANDS))
        if (streq(command->verb, argv[1]))
            return command->run(argc - 2, argv + 2);
    fprintf(stderr, "rota: there is no subcommand \"%s\"; \"rota --help\" lists them\n", argv[1]);
    return EXIT_USAGE;
}
