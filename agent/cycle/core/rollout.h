/* A rollout's start, counts and end. Each goes into a write to the lock, whose compare-and-swap has one agent
 * report it. */
#pragma once

#include "cycle/core/stage.h"
#include "queue/order.h"

/* As the called node takes its slot. */
void rollout_note_turn(Result *write, const Facts *facts);
/* As a node frees its slot. With no coordinator, the last one ends the rollout. */
void rollout_note_end_of_turn(Result *write, const Facts *facts, const Slot *slot);

/* Whether there is one, no node holds a slot, and none is about to. */
bool rollout_is_over(const Facts *facts, const Order *order);
/* `left` nodes still need a reboot. */
void rollout_end(Result *write, const Facts *facts, size_t left);

/* With the nodes that never came back to free their slots. */
int rollout_failed_count(const Lock *lock);
