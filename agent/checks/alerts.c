#include "checks/alerts.h"

#define UNANSWERED "cannot ask Prometheus: %s"

static void on_alerts(Verdict verdict, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->prometheus = NULL;
    if (verdict == VERDICT_YES)
        probe_answer(probe, VERDICT_NO, "alerts are active: %s", detail);
    else if (verdict == VERDICT_NO)
        probe_pass(probe);
    else
        probe_answer(probe, VERDICT_ERROR, UNANSWERED, detail);
}

void probe_alerts(Probe *probe)
{
    probe->prometheus =
        prometheus_find_alerts(probe->settings->prometheus, probe->site->http, on_alerts, probe);
}

static void on_series(Verdict verdict, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    const char *query = probe->settings->blocking_queries.items[probe->index++];
    probe->prometheus = NULL;
    if (verdict == VERDICT_YES)
        probe_answer(probe, VERDICT_NO, "--blocking-query has a result: %.300s gives %s", query, detail);
    else if (verdict == VERDICT_NO)
        probe_queries(probe);
    else
        probe_answer(probe, VERDICT_ERROR, UNANSWERED "; the query was %s", detail, query);
}

void probe_queries(Probe *probe)
{
    const StrList *queries = &probe->settings->blocking_queries;
    if (probe->index == queries->count)
        probe_pass(probe);
    else
        probe->prometheus = prometheus_find_series(probe->settings->prometheus, probe->site->http,
                                                   queries->items[probe->index], on_series, probe);
}
