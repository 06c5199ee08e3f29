#include "probes/alerts.h"

#define UNANSWERED "cannot ask Prometheus: %s"

static void on_liveness(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->prometheus = NULL;
    if (answer == ANSWER_YES)
        probe_pass(probe);
    else if (answer == ANSWER_NO)
        probe_answer(probe, ANSWER_ERROR,
                     "Prometheus shows no sign of life: %.200s has no result, so it may have just restarted "
                     "or lost its data; if it never has that series, set --alert-liveness-query to a query "
                     "that always has a result, or to off",
                     probe->settings->liveness_query);
    else
        probe_answer(probe, ANSWER_ERROR, "cannot ask Prometheus the --alert-liveness-query: %s", detail);
}

/* A Prometheus that has lost its data, and Thanos without its store, answer every query with nothing. */
static void pass_if_alive(Probe *probe)
{
    const Settings *settings = probe->settings;
    if (settings->liveness_query)
        probe->prometheus = prometheus_find_series(settings->prometheus, probe->site->http,
                                                   settings->liveness_query, on_liveness, probe);
    else
        probe_pass(probe);
}

static void on_alerts(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->prometheus = NULL;
    if (answer == ANSWER_YES)
        probe_answer(probe, ANSWER_NO, "alerts are active: %s", detail);
    else if (answer == ANSWER_NO)
        pass_if_alive(probe);
    else
        probe_answer(probe, ANSWER_ERROR, UNANSWERED, detail);
}

void probe_alerts(Probe *probe)
{
    probe->prometheus =
        prometheus_find_alerts(probe->settings->prometheus, probe->site->http, on_alerts, probe);
}

static void on_standing_alerts(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->prometheus = NULL;
    if (answer == ANSWER_YES)
        probe_answer(probe, ANSWER_NO,
                     "alerts that fire in a healthy cluster would block reboots for ever: %s; with "
                     "--alert-filter-match-only, --alert-filter-regexp must not match them",
                     detail);
    else if (answer == ANSWER_NO)
        probe_pass(probe);
    else
        probe_answer(probe, ANSWER_ERROR, UNANSWERED, detail);
}

void probe_standing_alerts(Probe *probe)
{
    probe->prometheus = prometheus_find_standing_alerts(probe->settings->prometheus, probe->site->http,
                                                        on_standing_alerts, probe);
}

static void on_series(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    const char *query = probe->settings->blocking_queries.items[probe->index++];
    probe->prometheus = NULL;
    if (answer == ANSWER_YES)
        probe_answer(probe, ANSWER_NO, "--blocking-query has a result: %.300s gives %s", query, detail);
    else if (answer == ANSWER_NO)
        probe_queries(probe);
    else
        probe_answer(probe, ANSWER_ERROR, UNANSWERED "; the query was %s", detail, query);
}

void probe_queries(Probe *probe)
{
    const StrList *queries = &probe->settings->blocking_queries;
    if (probe->index == queries->count)
        pass_if_alive(probe);
    else
        probe->prometheus = prometheus_find_series(probe->settings->prometheus, probe->site->http,
                                                   queries->items[probe->index], on_series, probe);
}
