/* Carries a drain out: lists and watches the node's pods, and evicts what the worklist says. It goes on, late
 * arrivals included, until it is freed. */
#pragma once

#include "base/answer.h"
#include "cycle/core/drain_report.h"
#include "kube/client.h"
#include "options/settings.h"

typedef struct Drain Drain;

/* With `on_report` NULL it evicts nothing, and only answers drain_verify. */
Drain *drain_new(const Settings *settings, Kube *kube,
                 void (*on_report)(const DrainReport *report, void *userdata), void *userdata);
void drain_free(Drain *drain);
/* Takes what `terms` owns. A drain that evicts needs them before the loop runs. */
void drain_set_terms(Drain *drain, DrainTerms terms);
/* The last one. */
const DrainReport *drain_report(const Drain *drain);

/* Answers yes if a new list shows no pod left to remove. NULL takes the question back. */
void drain_verify(Drain *drain, AnswerFn *answer, void *userdata);
