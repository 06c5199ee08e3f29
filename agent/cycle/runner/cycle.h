/* The reboot cycle: all of rota's policy, as a function from the settings, what is known and the time to
 * what to do next. It touches no socket, clock or random source, so the simulator runs this very code.
 * table.c lists its stages.
 *
 * Its driver tells it what it learns, and then calls cycle_step. */
#pragma once

#include "cycle/core/events.h"
#include "cycle/core/facts.h"
#include "cycle/runner/step.h"

typedef struct Cycle Cycle;

/* `settings` must outlive the cycle. */
Cycle *cycle_new(const Settings *settings, const char *boot_id, uint64_t seed);
void cycle_free(Cycle *cycle);

const Step *cycle_step(Cycle *cycle, Instant now);
bool cycle_take_event(Cycle *cycle, CycleEvent *ret);

/* The settings are only what could be read of them. The cycle under way is ended, and none is begun. */
void cycle_saw_mistake(Cycle *cycle, const char *mistake);
/* These two take what their argument owns; NULL says that the object is gone. The first Node must be a
 * current one. Later ones may be stale, since every write is a compare-and-swap. */
void cycle_saw_node(Cycle *cycle, Node *node);
void cycle_saw_lock(Cycle *cycle, Lock *lock);
/* How many agents this agent's DaemonSet should have. */
void cycle_saw_pool_size(Cycle *cycle, int size);
/* While the step says to follow the tickets: each Node that is in no cycle, as it changes. Those that a list
 * leaves out between its beginning and its end are gone. */
void cycle_saw_ticket_list(Cycle *cycle, bool complete);
/* Returns whether that is worth a step. */
bool cycle_saw_ticket(Cycle *cycle, const Node *node, bool gone);
/* A watch broke, so changes may have been missed. */
void cycle_doubt_node(Cycle *cycle);
void cycle_doubt_lock(Cycle *cycle);
/* `now` is the API server's time. */
void cycle_saw_peer(Cycle *cycle, const Node *peer, Usec now);
/* A list of NODES_IF_FEW has left some out. */
void cycle_saw_many_nodes(Cycle *cycle);
/* While the step says to evict. The caller clears them. */
DrainTerms cycle_drain_terms(const Cycle *cycle);
void cycle_saw_drain(Cycle *cycle, const DrainReport *report);
/* While the step says to follow the pods: one may have changed. */
void cycle_saw_pod_change(Cycle *cycle);
/* The caller clears them. */
Subjects cycle_check_subjects(const Cycle *cycle, Check check);
/* Before a check says yes or no. Takes what `sighting` owns. */
void cycle_saw(Cycle *cycle, Check check, Sighting *sighting);
void cycle_answer(Cycle *cycle, Check check, Answer value, const char *detail);
/* A read or write that succeeded has handed over the object first. */
void cycle_effect_done(Cycle *cycle, Outcome outcome, const char *detail);

const Facts *cycle_facts(const Cycle *cycle);
/* As the cycle's purpose has them. A drain goes by these. */
const Settings *cycle_settings(const Cycle *cycle);
/* The current row of the table. */
const struct Stage *cycle_stage(const Cycle *cycle);
