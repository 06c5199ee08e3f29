/* Asking the host, the cluster and other services. A probe answers once, from the loop. But for the
 * sentinel, yes means "go on", and any other answer comes with a sentence for the operator. */
#pragma once

#include "base/answer.h"
#include "kube/client.h"
#include "options/settings.h"

/* Where probes run. It must outlive them. */
typedef struct Site {
    const Settings *settings;
    HttpClient *http;
    Kube *kube;
} Site;

typedef struct Probe Probe;
typedef void Question(Probe *probe);

typedef struct ProbeResult {
    Verdict verdict;
    char detail[640];
    StrMap daemons; /* From probe_daemons. The callback may take it. */
} ProbeResult;

typedef void ProbeFn(ProbeResult *result, void *userdata);

/* The probe is gone by the time `done` runs. */
Probe *probe_start(const Site *site, Question *question, ProbeFn *done, void *userdata);
/* Kills what it runs. No callback follows. Accepts NULL. */
void probe_cancel(Probe *probe);

Question probe_sentinel;
/* Those that a cycle needs after the cordon, and all of them. */
Question probe_permissions, probe_all_permissions;
Question probe_reboot_method, probe_inhibitors;
Question probe_blocking_pods, probe_daemons;
Question probe_alerts, probe_queries;
Question probe_pre_drain_hook, probe_pre_reboot_hook, probe_post_reboot_hook;
/* Asks for the reboot. No is a definite refusal; an error leaves the outcome unknown. */
Question probe_reboot;

/* Whether any probe that these settings start runs a command on the host, or reads under its PID 1. */
bool probes_enter_host(const Settings *settings);
