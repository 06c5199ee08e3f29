/* Makes the inquiries about the cluster that a worklist asks for, one at a time. */
#pragma once

#include "drain/worklist.h"
#include "kube/client.h"

typedef struct ClusterSurvey ClusterSurvey;

ClusterSurvey *cluster_survey_new(Worklist *worklist, Kube *kube, void (*on_change)(void *userdata),
                                  void *userdata);
void cluster_survey_free(ClusterSurvey *survey);

/* For the worklist as last judged. Lowers *wake_at to when it has more to do. */
void cluster_survey_advance(ClusterSurvey *survey, Usec now, Usec *wake_at);
