#include "cli/verbs/agent_flags.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/running_agent.h"
#include "options/options.h"

static int read_from_daemonset(Session *session, Error *err)
{
    if (read_named_daemonset(session, err) < 0)
        return error_wrap(err, "with no flags this shows the agent's settings");
    Launch *launch = session->result;
    *launch = daemonset_launch(session);
    FOR_EACH (name, launch->unknown.items, launch->unknown.count)
        fprintf(stderr, "rota: warning: %s is only known in the pod, and is left out\n", *name);
    return 0;
}

/* --ds-name and its like are the agent's flags too, but alone they say which agent is meant. */
static bool only_locate_agent(int argc, char **argv)
{
    for (int at = 0; at < argc; at += 1 + arguments_flag_takes_next(argv[at]))
        if (!arguments_have_flag(0, argv[at]))
            return false;
    return true;
}

static bool has_agent_variable(void)
{
    for (char **variable = environ; *variable; variable++)
        if (after_prefix(*variable, "KURED_"))
            return true;
    return false;
}

static int find_launch(int argc, char **argv, Launch *launch)
{
    if (runs_as_plugin() && only_locate_agent(argc, argv) && !has_agent_variable())
        return session_run(argc, argv, 0, read_from_daemonset, launch);

    for (char **variable = environ; *variable; variable++)
        strlist_add(&launch->variables, *variable);
    if (argc > 0 || !getenv("KUBERNETES_SERVICE_HOST") || !running_agent_flags(&launch->arguments))
        FOR_EACH (word, argv, (size_t)argc)
            strlist_add(&launch->arguments, *word);
    return EXIT_SUCCESS;
}

Settings *settings_to_show(int argc, char **argv, Launch *launch, int *ret_status)
{
    *ret_status = find_launch(argc, argv, launch);
    if (*ret_status != EXIT_SUCCESS)
        return NULL;

    Error err;
    Settings *settings = NULL;
    int r = settings_parse((int)launch->arguments.count, launch->arguments.items, launch->variables.items,
                           &settings, &err);
    if (r < 0) {
        fprintf(stderr, "rota: %s\n", err.text);
        *ret_status = EXIT_USAGE;
    }
    if (r == OPTIONS_VERSION)
        puts("rota " ROTA_VERSION);
    for (size_t i = 0; settings && i < settings->warnings.count; i++)
        fprintf(stderr, "rota: warning: %s\n", settings->warnings.items[i]);
    return settings;
}
