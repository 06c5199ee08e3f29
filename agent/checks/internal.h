/* What a question has to work with. Whatever it leaves in a handle is cancelled when the probe ends. */
#pragma once

#include "base/loop.h"
#include "base/text.h"
#include "checks/probe.h"
#include "host/command.h"
#include "host/systemd.h"
#include "kube/stream.h"
#include "prometheus/prometheus.h"

struct Probe {
    const Site *site;
    const Settings *settings;
    ProbeFn *done;
    void *userdata;
    Timer *delivery;
    ProbeResult result;

    KubeCall *call;
    KubeStream *stream;
    HttpCall *http;
    HostCommand *command;
    BusCall *bus;
    PrometheusCall *prometheus;

    size_t index; /* Of the selector, query or permission in hand. */
    const char *subject;
    char found[400];
};

PRINTF(3) void probe_answer(Probe *probe, Verdict verdict, const char *format, ...);

static inline void probe_pass(Probe *probe)
{
    probe_answer(probe, VERDICT_YES, "%s", "");
}

/* `variables` ("NAME=value") may be NULL. `done` gets the probe. */
void probe_run_command(Probe *probe, const StrList *argv, const StrList *variables, Usec timeout,
                       Leftovers leftovers, HostCommandFn *done);
/* Answers "CONTEXT: what became of the command: its last line". */
void probe_answer_from_command(Probe *probe, Verdict verdict, const char *context,
                               const HostCommandResult *result);
