/* What goes on after a node has failed. */
#pragma once

#include "cycle/core/stage.h"

StageFunction watch_for_recovery, leave_failed_nodes;
/* Keeps the taint of a failed node, and takes off the label of probation. */
StageFunction mark_health;

/* Takes this node off the list of failed nodes. DONE if it is not on it. */
Result leave_the_count(const Facts *facts, const Settings *settings);
