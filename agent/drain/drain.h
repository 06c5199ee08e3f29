/* Carries a drain out: lists and watches the node's pods, and evicts what the plan says. It goes on, late
 * arrivals included, until it is freed. */
#pragma once

#include "cycle/cycle.h"
#include "kube/client.h"

typedef struct Drain Drain;

/* With `on_report` NULL it evicts nothing, and only answers drain_verify. */
Drain *drain_new(const Settings *settings, Kube *kube,
                 void (*on_report)(const DrainReport *report, void *userdata), void *userdata);
void drain_free(Drain *drain);

/* Answers yes if a new list shows no pod left to remove. NULL takes the question back. */
void drain_verify(Drain *drain, AnswerFn *answer, void *userdata);
