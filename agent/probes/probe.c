#include "probes/probe.h"

void probe_cancel(Probe *probe)
{
    if (!probe)
        return;
    kube_cancel(probe->call);
    kube_stream_cancel(probe->stream);
    http_cancel(probe->http);
    if (probe->on_host.call)
        probe->on_host.cancel(probe->on_host.call);
    prometheus_cancel(probe->prometheus);
    silences_cancel(probe->silences);
    timer_free(probe->delivery);
    subjects_clear(&probe->subjects);
    sighting_clear(&probe->result.seen);
    free(probe->memory);
    free(probe);
}

static void deliver(void *userdata)
{
    Probe *probe = userdata;
    Probe ended = *probe;
    probe->result.seen = (Sighting){0};
    probe_cancel(probe);
    ended.done(&ended.result, ended.userdata);
    sighting_clear(&ended.result.seen);
}

Probe *probe_new(const Site *site, ProbeFn *done, void *userdata)
{
    Probe *probe = xcalloc(1, sizeof(*probe));
    *probe = (Probe){.site = site,
                     .settings = site->settings,
                     .done = done,
                     .userdata = userdata,
                     .delivery = timer_new(deliver, probe)};
    return probe;
}

Probe *probe_start(const Site *site, Question *question, ProbeFn *done, void *userdata)
{
    Probe *probe = probe_new(site, done, userdata);
    question(probe);
    return probe;
}

void probe_answer(Probe *probe, Answer answer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(probe->result.detail, sizeof(probe->result.detail), format, args);
    va_end(args);
    probe->result.answer = answer;
    timer_set_after(probe->delivery, 0);
}
