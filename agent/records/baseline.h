/* The baseline: how a node and its pods stood before the cordon. Its verdict is a comparison with this. */
#pragma once

#include "records/digests.h"

/* Every watcher of Nodes pays for these. The comments below say what happens to what has no room. */
#define BASELINE_DIGESTS_MAX 110
#define BASELINE_NAMES_MAX 12

/* A system pod's key is "NAMESPACE/DAEMONSET", or for a static pod this and "NAMESPACE/NAME". */
#define STATIC_POD_PREFIX "static:"
/* So much of the end of a container's ID goes into its digest, with its pod's key. */
#define CONTAINER_ID_KEPT 8

typedef struct Baseline {
    Usec taken; /* 0 if 0.2.0 or an earlier version began the cycle. Then it has only system pods. */

    StrList taints;    /* Those that kept pods away, as "KEY:EFFECT". Any other counts as new. */
    StrList resources; /* The extended ones. */

    /* Those that were Ready. Where these are full, every pod counts that is not among the unhealthy. */
    Digests daemonsets;
    StrList static_pods;
    Digests revisions;  /* Of the DaemonSets' pods. If it is incomplete, any may have been among them. */
    Digests containers; /* They tell a status from before the boot. */

    Digests unhealthy; /* System pods and objects of --health-check. Any other counts as healthy. */

    Digests evicted;    /* The revisions of the other pods that were Ready. */
    Digests displaced;  /* The workload of each that the drain takes. */
    StrList namespaces; /* Of those. Empty if they are too many, and then all are searched. */
} Baseline;

/* Reads the field "baseline" of a record, or else the "pods" that 0.2.0 kept in its place. */
Baseline baseline_decode(RecordReader *record);
/* From such a map, of each system pod's key to its container. */
Baseline baseline_of_pods(const StrMap *pods);
void baseline_encode(cJSON *record, const Baseline *baseline);
Baseline baseline_copy(const Baseline *baseline);
void baseline_clear(Baseline *baseline);

void baseline_add_name(StrList *names, const char *name);
void baseline_add_system_pod(Baseline *baseline, const char *key, Digest container);
/* Whether the system pod of this key was Ready. */
bool baseline_has_system_pod(const Baseline *baseline, const char *key);
bool baseline_is_empty(const Baseline *baseline);
/* Drops what only the way to the first verdict needs. */
void baseline_shorten(Baseline *baseline);
