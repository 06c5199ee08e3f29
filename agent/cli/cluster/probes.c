#include "cli/cluster/probes.h"

typedef struct Asking {
    bool done;
    ProbeResult result;
} Asking;

static void on_answer(ProbeResult *result, void *userdata)
{
    *(Asking *)userdata = (Asking){true, *result};
    result->seen = (Sighting){0};
}

static void on_timeout(void *userdata)
{
    ((Asking *)userdata)->done = true;
}

ProbeResult probe_now(const Site *site, Question *question, Usec timeout)
{
    Asking asking = {0};
    CLEANUP(timer_free) Timer *timer = timer_new(on_timeout, &asking);
    timer_set_after(timer, timeout);
    Probe *probe = probe_start(site, question, on_answer, &asking);
    loop_run_until(&asking.done);
    if (asking.result.answer == ANSWER_NONE)
        probe_cancel(probe);
    return asking.result;
}
