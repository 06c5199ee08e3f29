/* Asking the host, the cluster and other services. A probe answers once, from the loop. But for the
 * sentinel, yes means "go on", and any other answer comes with a sentence for the operator. */
#pragma once

#include "alertmanager/silences.h"
#include "base/answer.h"
#include "base/loop.h"
#include "base/text.h"
#include "cycle/core/sighting.h"
#include "kube/stream.h"
#include "options/settings.h"
#include "prometheus/prometheus.h"

/* Where probes run. It must outlive them. */
typedef struct Site {
    const Settings *settings;
    HttpClient *http;
    Kube *kube;
} Site;

typedef struct Probe Probe;
typedef void Question(Probe *probe);

typedef struct ProbeResult {
    Answer answer;
    char detail[640];
    Sighting seen; /* From the probes that list. The callback may take it. */
    int pool_size;
} ProbeResult;

typedef void ProbeFn(ProbeResult *result, void *userdata);

/* The probe is gone by the time `done` runs. */
Probe *probe_new(const Site *site, ProbeFn *done, void *userdata);
/* The same, and puts the question. */
Probe *probe_start(const Site *site, Question *question, ProbeFn *done, void *userdata);
/* Kills what it runs. No callback follows. Accepts NULL. */
void probe_cancel(Probe *probe);

/* A command or a call on the bus. It brings its own way to cancel it, since the plugin links neither. */
typedef struct HostCall {
    void *call;
    void (*cancel)(void *call);
} HostCall;

/* What a question has to work with. Whatever it leaves in a handle is cancelled when the probe ends. */
struct Probe {
    const Site *site;
    const Settings *settings;
    ProbeFn *done;
    void *userdata;
    Timer *delivery;
    Subjects subjects;
    ProbeResult result;

    KubeCall *call;
    KubeStream *stream;
    HttpCall *http;
    HostCall on_host;
    PrometheusCall *prometheus;
    SilencesCall *silences;

    size_t index; /* Of the selector, query or hook in hand. */
    char found[400];
    void *memory; /* The question's own, which is freed with the probe. */
};

PRINTF(3) void probe_answer(Probe *probe, Answer answer, const char *format, ...);

static inline void probe_pass(Probe *probe)
{
    probe_answer(probe, ANSWER_YES, "%s", "");
}
