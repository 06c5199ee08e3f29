/* A plan in words, as last judged. No I/O. */
#pragma once

#include "drain/plan.h"

/* The name alone: counts would make one wait read as many. */
#define BUDGET_REFUSAL "the disruption budget %.*s allows no eviction now"

/* Lowers *wake_at to when time alone changes the report. */
DrainReport report_progress(DrainPlan *plan, Instant now, Usec *wake_at);
/* Says what the pod waits for. */
void report_wait(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now, char *line, size_t size);
/* How long a drain that cannot finish because of this pod waits, in case an operator lifts its budget. */
Usec report_patience(const PlannedPod *planned);
/* Says which pods are left to evict, and what would keep them all. */
void report_pods_left(const DrainPlan *plan, const DrainReport *report, Usec cluster_now, char *line,
                      size_t size);
