/* What the stages and chores that judge their own node's health share. */
#pragma once

#include "cycle/core/examination.h"
#include "cycle/core/stage.h"

/* Starts the verdict on the current cycle in `patch`, or starts its clock anew. */
Health *begin_health(NodePatch *patch, const Facts *facts, const Settings *settings);
/* Passes the node, or has it recover, and begins its probation. */
void conclude_health(NodePatch *patch, const Facts *facts, const Settings *settings, HealthVerdict verdict);
/* How long until `timeout`, which may be NEVER, or the TTL ends the wait for a verdict. */
Usec health_time_left(const Facts *facts, Usec timeout);
/* Whether the TTL had passed before that wait began. */
bool came_back_late(const Health *health);
/* Whether the machine has booted since the boot that is judged. */
bool has_booted_again(const Facts *facts);

typedef struct Fault {
    const char *cause;
    const Examination *found; /* Optional. */
    bool gives_up;            /* The slot goes, and the cycle record stops counting toward the concurrency. */
    bool unpatched;           /* As in Health. */
    bool recurs;              /* The node looks well in between, so it does not recover by that alone. */
} Fault;

/* Counts this node in the lock, and then stores its failure. In that order no crash loses the count. */
Result fail_health(const Facts *facts, const Settings *settings, Fault fault);

/* Compares the node with its baseline. False if that takes a list of its pods from `since` or later. */
bool examine_self(const Facts *facts, const Settings *settings, LocalTime since, Examination *ret);
/* Gets that list, and another now and then. */
Result poll_own_pods(const Facts *facts, const Settings *settings, LocalTime since);
/* DONE once that list is from `since` or later, or if none is needed. */
Result await_own_pods(const Facts *facts, const Settings *settings, LocalTime since);
/* Polls a check that lists much, the less often the longer the wait has lasted and the list has taken. */
Result poll_gently(const Facts *facts, Check check, LocalTime since);
/* For a fault of the Node or a missing pod, which have no clock of their own. NEVER if there is none.
 * The caller keeps `*faulty_since` between calls. */
Usec time_until_node_is_overdue(const Facts *facts, const Settings *settings, const Examination *found,
                                Usec *faulty_since);
/* Whether a pod that is gone may yet be replaced. The caller keeps `*absence` between calls. */
bool may_be_replaced(const Facts *facts, const Examination *found, Stopwatch *absence);

/* Has `status` tell of a failure that the node has not recovered from, or of a doubt. */
void add_health_to_status(const Facts *facts, const Settings *settings, Status *status);
