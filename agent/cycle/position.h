/* Where the records put this node. The cycle record decides, then the lock, then the sentinel. */
#pragma once

#include "cycle/facts.h"

typedef struct Position {
    Checkpoint checkpoint;
    Usec cycle;     /* 0 outside of one. */
    unsigned debts; /* What keeps a node with no slot at AT_RESTORED. */
} Position;

Position find_position(const Facts *facts, const Settings *settings);
