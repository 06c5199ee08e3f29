/* Keeping the Node and the lock known. These reads come before every other effect. */
#pragma once

#include "cycle/runner/effects.h"

/* Starts zeroed. */
typedef struct Reads {
    Task node, lock;
    LocalTime lock_read_at;
} Reads;

void reads_refresh_node(Reads *reads, Effects *effects);
/* Also decides whether the lock is watched: from when a reboot is needed until the node is idle again. */
void reads_refresh_lock(Reads *reads, Effects *effects);
/* Watches the lock from now on, for a stage or chore that has asked for that. */
void reads_follow_lock(const Reads *reads, Effects *effects);
/* Whether the Node or the lock may have changed, and an attempt to find out has failed. */
bool reads_are_failing(const Reads *reads, const Facts *facts);
