/* Where the records put this node. The cycle record decides, then the lock, then the need for a cycle. */
#pragma once

#include "cycle/table.h"

typedef struct Position {
    Checkpoint checkpoint;
    Usec cycle;     /* 0 outside of one. */
    unsigned debts; /* What keeps a node with no slot at AT_RESTORED. */
} Position;

/* The cycle record's, or else the last that calls for a cycle. */
Purpose find_purpose(const Facts *facts);
Position find_position(const Facts *facts, const Settings *settings);
