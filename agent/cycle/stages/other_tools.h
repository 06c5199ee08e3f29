/* Keeping out of the way of other tools, and keeping them out of rota's. */
#pragma once

#include "cycle/core/stage.h"

/* Stops the drain while another tool is at work on the node. */
StageFunction yield_to_other_tools;

/* Where medik8s is installed, a cycle holds the node's Lease from before its first hook until its verdict. */
StageFunction take_lease, keep_lease;
Usec lease_duration(const Facts *facts, const Settings *settings);

/* A chore. The coordinator does the same for a node that is down. */
StageFunction note_own_removal;
