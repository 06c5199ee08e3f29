#include "checks/silences.h"

#include "alertmanager/matchers.h"

/* As in the chart's rules. They are what tells of a node that does not come back. */
#define OWN_ALERTS "Rota[A-Z].*"

static void on_answer(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->silences = NULL;
    probe_answer(probe, answer, "%s", detail);
}

static void set_silences(Probe *probe, cJSON *wanted, Usec ends)
{
    const Settings *settings = probe->settings;
    const char *cluster = settings->cluster_name;
    CLEANUP(free)
    char *author =
        xasprintf("rota on %s%s%s", settings->node_id, cluster ? " in " : "", cluster ? cluster : "");
    CLEANUP(free) char *comment = xasprintf("Node %s is being rebooted.", settings->node_id);
    probe->silences = silences_set(
        probe->site->http, &(SilencesRequest){&settings->alertmanager, author, comment, OWN_ALERTS, wanted,
                                              kube_now(probe->site->kube), ends, on_answer, probe});
}

void probe_open_silences(Probe *probe)
{
    const Settings *settings = probe->settings;
    Error err;
    Usec ends;
    cJSON *wanted = must(cJSON_CreateArray()), *matchers;
    ASSERT(time_parse(probe->subjects.names.items[0], &ends, &err) >= 0);
    FOR_EACH (text, settings->silences.items, settings->silences.count) {
        ASSERT(matchers_parse(*text, settings->node_id, &matchers, &err) >= 0);
        cJSON_AddItemToArray(wanted, matchers);
    }
    set_silences(probe, wanted, ends);
}

void probe_end_silences(Probe *probe)
{
    set_silences(probe, must(cJSON_CreateArray()), 0);
}

void probe_alertmanager(Probe *probe)
{
    set_silences(probe, NULL, 0);
}
