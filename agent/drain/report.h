/* A worklist in words, as last judged. No I/O. */
#pragma once

#include "drain/worklist.h"

/* The name alone: counts would make one wait read as many. */
#define BUDGET_REFUSAL "the disruption budget %.*s allows no eviction now"

/* Lowers *wake_at to when time alone changes the report. */
DrainReport report_progress(Worklist *worklist, Instant now, Usec *wake_at);
/* Says what the pod waits for. */
void report_wait(const Worklist *worklist, const Resident *resident, Usec cluster_now, char *line,
                 size_t size);
/* How long a drain that cannot finish because of this pod waits, in case an operator lifts its budget. */
Usec report_patience(const Resident *resident);
/* Says which pods are left to evict, and what would keep them all. */
void report_pods_left(const Worklist *worklist, const DrainReport *report, Usec cluster_now, char *line,
                      size_t size);
