#include "checks/commands.h"

#include "checks/host_calls.h"

void probe_run_command(Probe *probe, const StrList *argv, const StrList *variables, Usec timeout,
                       Leftovers leftovers, HostCommandFn *done)
{
    /* Settings can be secret. The node's name is none, and scripts that were written for kured read it. */
    CLEAR(strlist_clear) StrList added = {0};
    CLEANUP(free) char *node = xasprintf("KURED_NODE_ID=%s", probe->settings->node_id);
    strlist_add(&added, node);
    for (size_t i = 0; variables && i < variables->count; i++)
        strlist_add(&added, variables->items[i]);
    probe->on_host = host_call_of_command(
        host_command_start(argv, &(HostVariables){"KURED_", added}, timeout, leftovers, done, probe));
}

void probe_answer_from_command(Probe *probe, Answer answer, const char *context,
                               const HostCommandResult *result)
{
    CLEANUP(free) char *output = xstrdup(result->output);
    const char *text = text_trim(output), *last_break = strrchr(text, '\n');
    probe_answer(probe, answer, "%s: %s%s%.200s", context, result->summary, *text ? ": " : "",
                 last_break ? last_break + 1 : text);
}
