/* This node's standing in the queue, from its settings and its Node. */
#pragma once

#include "cycle/core/facts.h"

SlotSpec slot_spec_of(const Node *node, const Settings *settings, int pool_size, Usec now);
SlotSpec own_slot_spec(const Facts *facts, const Settings *settings);
/* Whether this node's turn goes by the canaries. */
bool ramps_up(const Facts *facts, const Settings *settings);
/* When this node last took a slot, or 0. */
Usec own_last_turn(const Facts *facts);
/* Whether the Node has a ticket for this release's lock. */
bool has_own_ticket(const Facts *facts);

/* Whether the lock names this node for it, and it is in no cycle. */
bool is_coordinator(const Facts *facts);
bool is_called(const Facts *facts);
