#include "cli/program.h"

#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/completion.h"
#include "cli/verbs.h"
#include "options/options.h"
#include "options/print.h"

void program_describe(int wanted, bool with_agent)
{
    if (wanted == OPTIONS_VERSION) {
        puts("rota " ROTA_VERSION);
        return;
    }
    printf("rota reboots Kubernetes nodes in turn when their package manager asks for it.\n\nUsage:\n");
    if (with_agent)
        printf("  rota %-9s %s\n", "[FLAGS]", "run the agent");
    verbs_print_summary();
    if (with_agent) {
        putchar('\n');
        options_print_help(stdout);
    }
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

static bool has_word(int argc, char **argv, const char *word)
{
    return text_index((const char *const *)argv, (size_t)argc, word) >= 0;
}

static bool asks_for_help(int argc, char **argv)
{
    return has_word(argc, argv, "--help") || has_word(argc, argv, "-h");
}

static int run_without_verb(int argc, char **argv)
{
    if (has_word(argc, argv, "--version")) {
        program_describe(OPTIONS_VERSION, false);
    } else if (asks_for_help(argc, argv)) {
        program_describe(OPTIONS_HELP, false);
    } else {
        fputs("rota: the verb comes first, as in \"kubectl rota status\"; see \"kubectl rota --help\"\n",
              stderr);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

/* `argv` starts with the verb. */
static int run_verb(int argc, char **argv, const HostCommands *on_host)
{
    bool is_help = streq(argv[0], "help");
    if (is_help && (argc == 1 || argv[1][0] == '-')) {
        program_describe(OPTIONS_HELP, on_host);
        return EXIT_SUCCESS;
    }
    const Verb *verb = verb_find(argv[is_help]);
    if (!verb) {
        fprintf(stderr, "rota: there is no subcommand \"%s\"; \"rota --help\" lists them\n", argv[is_help]);
        return EXIT_USAGE;
    }
    if (is_help || asks_for_help(argc, argv)) {
        verb_print_help(verb);
        return EXIT_SUCCESS;
    }
    if (!verb_needs_host(verb))
        return verb_run(verb, argc - 1, argv + 1);
    if (on_host)
        return on_host->doctor(argc - 1, argv + 1);
    fprintf(stderr, "rota: %s examines a node, so run this in the agent's pod: " IN_AGENTS_POD " %s\n",
            verb->name, verb->name);
    return EXIT_USAGE;
}

int program_run(int argc, char **argv, const HostCommands *on_host)
{
    block_signals();
    if (runs_as_plugin())
        on_host = NULL;
    argc--;
    argv++;
    if (!on_host)
        arguments_move_verb_first(argc - runs_as_completer(), argv);
    if (runs_as_completer())
        return complete(argc, argv);
    if (argc > 0 && argv[0][0] != '-')
        return run_verb(argc, argv, on_host);
    return on_host ? on_host->agent(argc, argv) : run_without_verb(argc, argv);
}
