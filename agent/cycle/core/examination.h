/* Comparing a node and its pods with its baseline. Its own agent and others do so alike. */
#pragma once

#include "cycle/core/facts.h"
#include "cycle/core/node_faults.h"

/* Starts zeroed. Durations leave out the time without the API server. */
typedef struct Examination {
    char node[CAUSE_SIZE];          /* What is wrong with the Node itself, or empty. */
    char system_pods[CAUSE_SIZE];   /* The names of those that are not Ready again. */
    char new_revisions[CAUSE_SIZE]; /* The same, but they are of a new revision, which may be to blame. */
    char applications[CAUSE_SIZE];  /* The names of evicted pods' replacements that are not Ready. */

    bool absent;              /* A system pod is gone, and nothing wants it back. */
    bool missing;             /* One is gone that should not be. */
    bool pods_look_bad;       /* Not just that an application is starting. */
    bool overdue;             /* A pod has had all its time. */
    Usec changes_in;          /* Until time alone changes one of those two, or NEVER. */
    Usec allowance;           /* The most that a system pod gets beyond the timeout. */
    Usec oldest_start;        /* The creation of the oldest in `applications`. */
    Usec last_crash;          /* As in SeenPod. */
    char crashed[CAUSE_SIZE]; /* The name of that pod. */

    Digests stuck, stuck_revisions; /* The workloads in `applications`. */
    Digests running;                /* Those with a pod that has started here since the boot. */
} Examination;

/* Adds what the last answer to `check` shows of the pods on `node`. A pod is overdue after `timeout`. */
void examine_pods(const Facts *facts, const Settings *settings, const Node *node, Check check, Usec timeout,
                  Examination *found);
void examination_clear(Examination *found);

/* One sentence of all that was found, with or without the applications. Empty if nothing was. */
void examination_describe(const Examination *found, bool applications, char cause[CAUSE_SIZE]);

/* After so long, an application that is starting looks bad. */
Usec suspect_after(const Settings *settings);
/* What a pod gets beyond `timeout`, because its probes say that it is slow to start. */
Usec start_allowance(const SeenPod *pod, Usec timeout);
/* Whether this rollout is known to have evicted a Ready pod of the same revision. `pod` is on `node`. */
bool revision_was_evicted(const Facts *facts, const Node *node, const SeenPod *pod);
