/* Reads the budgets, workloads and replicas that bear on a worklist, namespace by namespace, and watches
 * those that a pod is waiting for. */
#pragma once

#include "drain/worklist.h"
#include "kube/client.h"

typedef struct Survey Survey;

/* `on_change` may run inside libcurl. */
Survey *survey_new(Worklist *worklist, Kube *kube, void (*on_change)(void *userdata), void *userdata);
void survey_free(Survey *survey);

/* Says in each namespace whether what is known of it is current. */
void survey_refresh(Survey *survey, Usec now);
/* Starts and ends requests, for the worklist as last judged. Lowers *wake_at to when it has more to do. */
void survey_advance(Survey *survey, Usec now, Usec *wake_at);
