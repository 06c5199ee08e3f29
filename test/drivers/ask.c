/* Asks the Prometheus that the flags name for the first --blocking-query, or else for its alerts. */
#include "driver.h"

#include "base/loop.h"
#include "prometheus/prometheus.h"

static void on_answer(Answer answer, const char *detail, void *done)
{
    printf("%s: %s\n", answer == ANSWER_YES ? "yes" : answer == ANSWER_NO ? "no" : "error", detail);
    *(bool *)done = true;
}

int main(int argc, char **argv)
{
    bool done = false;
    CLEANUP(settings_free) Settings *settings = driver_start(argc, argv);
    CLEANUP(http_client_free) HttpClient *client = http_client_new();
    if (settings->blocking_queries.count > 0)
        prometheus_find_series(settings->prometheus, client, settings->blocking_queries.items[0], on_answer,
                               &done);
    else
        prometheus_find_alerts(settings->prometheus, client, on_answer, &done);
    loop_run_until(&done);
    return 0;
}
