#include "cli/verbs/plan/alerts.h"

#include "checks/table.h"

/* From outside the cluster its address usually leads nowhere. */
#define ANSWER_WITHIN (3 * SECONDS)

typedef struct Asking {
    bool done;
    ProbeResult result;
} Asking;

static void on_answer(ProbeResult *result, void *userdata)
{
    *(Asking *)userdata = (Asking){true, *result};
}

static void on_timeout(void *userdata)
{
    ((Asking *)userdata)->done = true;
}

static ProbeResult ask_in_time(const Site *site, Check check)
{
    Asking asking = {0};
    CLEANUP(timer_free) Timer *timer = timer_new(on_timeout, &asking);
    timer_set_after(timer, ANSWER_WITHIN);
    Probe *probe = probe_start(site, CHECK_PROBES[check].question, on_answer, &asking);
    loop_run_until(&asking.done);
    if (asking.result.verdict == VERDICT_NONE)
        probe_cancel(probe);
    return asking.result;
}

static bool waits_with(const Turn *turn, const Settings *settings)
{
    return turn->needed && turn->settings == settings && !node_is_in_cycle(&turn->node);
}

/* Outside the pod, its paths would name the operator's files, and its login could reach a stranger. */
static bool may_ask(const Session *session, const Endpoint *endpoint)
{
    return session->in_pod ||
           (endpoint_login_count(endpoint) == 0 && endpoint->headers.count == 0 && !endpoint->ca_file);
}

void ask_for_alerts(Forecast *forecast, const Session *session, const Settings *settings)
{
    if (!settings || !settings->prometheus)
        return;
    bool matters = false;
    FOR_EACH (turn, forecast->turns, forecast->count)
        matters |= waits_with(turn, settings);
    if (!matters)
        return;

    const Site site = {settings, session->http, session->kube};
    ProbeResult result = {0};
    if (may_ask(session, &settings->prometheus->endpoint))
        result = ask_in_time(&site, CHECK_ALERTS);
    if (result.verdict == VERDICT_YES && check_applies(settings, CHECK_QUERIES))
        result = ask_in_time(&site, CHECK_QUERIES);

    bool blocks = result.verdict == VERDICT_NO || (result.verdict == VERDICT_ERROR && session->in_pod);
    FOR_EACH (turn, forecast->turns, forecast->count)
        if (blocks && waits_with(turn, settings))
            turn_add_obstacle(turn, "alert", CANNOT_FINISH, "%s", result.detail);
    if (!blocks && result.verdict != VERDICT_YES)
        forecast_note(forecast,
                      "Prometheus cannot be asked from here, so only alerts that an agent has reported "
                      "are shown. In an agent's pod it can.");
}
