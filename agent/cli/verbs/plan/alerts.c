#include "cli/verbs/plan/alerts.h"

#include "cli/cluster/probes.h"
#include "cycle/core/checks.h"
#include "options/given.h"
#include "probes/alerts.h"

/* Short, because Prometheus usually cannot be reached from outside the cluster. */
#define ANSWER_WITHIN (3 * SECONDS)

static bool waits_with(const Turn *turn, const Settings *running)
{
    return turn->needed && turn->running == running && !turn->overruled && !node_is_in_cycle(&turn->node);
}

/* The settings to ask with on behalf of agents that have `published`, or NULL. Logins and files are used only
 * from this pod's own settings: a published path names a file of another pod, and could send a token
 * anywhere. */
static const Settings *settings_to_ask_with(const Settings *own, const Settings *published)
{
    const Endpoint *endpoint = &published->prometheus->endpoint;
    bool hidden = given_named(published->given, "prometheus-url")->hidden || endpoint->headers.count > 0;
    /* The digest leaves hidden values out, and pools may differ in those. */
    if (own && own->prometheus_digest == published->prometheus_digest &&
        (!hidden || streq(own->pool, published->pool)))
        return own;
    return hidden || endpoint_login_count(endpoint) > 0 || endpoint->ca_file ? NULL : published;
}

static ProbeResult ask(const Session *session, const Settings *published)
{
    const Site site = {settings_to_ask_with(session->own, published), session->http, session->kube};
    if (!site.settings)
        return (ProbeResult){0};
    ProbeResult result = probe_now(&site, probe_alerts, ANSWER_WITHIN);
    if (result.answer == ANSWER_YES && check_applies(site.settings, CHECK_QUERIES))
        result = probe_now(&site, probe_queries, ANSWER_WITHIN);
    return result;
}

void ask_for_alerts(Forecast *forecast, const Session *session, const Settings *running)
{
    const Settings *settings = NULL;
    FOR_EACH (turn, forecast->turns, forecast->count)
        settings = waits_with(turn, running) ? turn->settings : settings;
    if (!settings || !settings->prometheus)
        return;

    ProbeResult result = ask(session, settings);
    bool blocks = result.answer == ANSWER_NO || (result.answer == ANSWER_ERROR && session->in_pod);
    FOR_EACH (turn, forecast->turns, forecast->count)
        if (blocks && waits_with(turn, running))
            turn_add_obstacle(turn, "alert", CANNOT_FINISH, "%s", result.detail);
    if (!blocks && result.answer != ANSWER_YES)
        forecast_note(forecast,
                      "Prometheus cannot be asked from here, so only alerts that an agent has reported "
                      "are shown. In the pod of an agent of the same pool it can.");
}
