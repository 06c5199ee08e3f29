/* The probe that answers each of the cycle's checks. */
#pragma once

#include "cycle/core/checks.h"
#include "probes/probe.h"

typedef struct CheckProbe {
    Question *question; /* NULL for hooks, and for those that the daemon answers itself. */
    /* The rest is how `rota doctor` examines a check of the preflight. */
    const char *subject, *when_open;
    bool may_say_no;    /* Saying no is its job, and nothing to change. */
    Question *thorough; /* Asked in place of `question`. Optional. */
} CheckProbe;

extern const CheckProbe CHECK_PROBES[CHECK_COUNT];

/* Takes what `subjects` owns. */
Probe *probe_start_check(const Site *site, Check check, Subjects subjects, ProbeFn *done, void *userdata);
/* Whether any probe that these settings start runs a command on the host, or reads under its PID 1. */
bool probes_enter_host(const Settings *settings);
