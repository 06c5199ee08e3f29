#include "cli/verbs/agent_flags.h"

#include <stdio.h>

#include "base/platform.h"
#include "base/text.h"
#include "cli/cluster/agents.h"
#include "cli/cluster/daemonset.h"
#include "options/options.h"
#include "options/settings_record.h"

/* If the pod does not run, its record is from an earlier start, and may be out of date. */
static bool is_known(const AgentPod *pod)
{
    return pod->running && pod->published->settings;
}

static const char *why_unknown(const AgentPod *pod)
{
    return pod->running ? pod->published->problem.text : pod->state;
}

/* During a rolling update the agents differ, and the newest has the settings that all will have. */
static int read_published(Session *session, Error *err)
{
    CLEAR(agents_clear) Agents agents = {0};
    if (read_named_daemonset(session, err) < 0 || agents_list(&agents, session, err) < 0)
        return error_wrap(err, "with no flags this shows the agent's settings");
    agents_read_settings(&agents);

    const char *name = session->given.ds_name;
    const AgentPod *newest = NULL;
    FOR_EACH (pod, agents.pods, agents.count)
        if (streq(pod->daemonset, name) &&
            (!newest || is_known(pod) > is_known(newest) ||
             (is_known(pod) == is_known(newest) && pod->created > newest->created)))
            newest = pod;
    if (!newest)
        return error_set(err, -ENOENT, "the settings are unknown, because DaemonSet %s has no pod", name);
    if (!is_known(newest))
        return error_set(err, -ENOENT, "the settings of the agent on %s are unknown: %s", newest->node,
                         why_unknown(newest));

    char others[400] = "";
    FOR_EACH (pod, agents.pods, agents.count)
        if (streq(pod->daemonset, name) && pod->published != newest->published)
            TEXT_LIST_ADD(others, pod->node);
    if (others[0])
        fprintf(stderr, "rota: warning: these are the settings on %s; they differ or are unknown on %s\n",
                newest->node, others);
    *(Settings **)session->result = TAKE(newest->published->settings);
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

static int find_settings(int argc, char **argv, Settings **ret)
{
    if (runs_as_plugin() && only_locate_agent(argc, argv) && !has_agent_variable())
        return session_run(argc, argv, 0, read_published, ret);

    Error err;
    if (argc == 0 && getenv("KUBERNETES_SERVICE_HOST")) {
        if (settings_read_own(ret, &err) >= 0)
            return EXIT_SUCCESS;
        fprintf(stderr, "rota: warning: only the variables are shown: %s\n", err.text);
    }
    int r = settings_parse(argc, argv, environ, ret, &err);
    if (r < 0)
        fprintf(stderr, "rota: %s\n", err.text);
    if (r == OPTIONS_VERSION)
        puts("rota " ROTA_VERSION);
    return r < 0 ? EXIT_USAGE : EXIT_SUCCESS;
}

Settings *settings_to_show(int argc, char **argv, int *ret_status)
{
    Settings *settings = NULL;
    *ret_status = find_settings(argc, argv, &settings);
    for (size_t i = 0; settings && i < settings->warnings.count; i++) {
        char line[TEXT_SIZE_MAX];
        TEXT_COPY(line, settings->warnings.items[i]);
        fprintf(stderr, "rota: warning: %s\n", line);
    }
    return settings;
}
