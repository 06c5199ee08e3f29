/* The cycle's questions, which run side by side. But for the sentinel, yes means that the cycle may go on. */
#pragma once

#include "options/settings.h"

typedef enum Check {
    CHECK_SENTINEL,
    CHECK_ROLES, /* Every permission. CHECK_PERMISSIONS asks again for the cluster-wide ones. */

    /* The preflight, in the order of asking: the cheapest first. */
    CHECK_REBOOT_METHOD,
    CHECK_POOL, /* Whether this is the node's only agent under the lock. It sees the pools, and its size. */
    CHECK_INHIBITORS,
    CHECK_BLOCKING_PODS,
    CHECK_ALERTS,
    CHECK_QUERIES,
    CHECK_BOOT_LOADER, /* It can do a trial boot. It sees the kernel that the loader would boot next. */
    CHECK_PERMISSIONS,
    CHECK_OTHER_TOOLS, /* None is at work on this node. It sees the other nodes on which one is. */

    CHECK_DRAINED,          /* By a new list of the pods. */
    CHECK_NO_REBOOT_QUEUED, /* The host is not going to act on a request after all. */
    CHECK_ANNOUNCED,        /* Events and notifications have left, or have had their chance. */

    /* These only list, and say yes if they could. They call cycle_saw before they answer. */
    CHECK_OWN_PODS,
    CHECK_PEERS_PODS,     /* The static pods of the control plane. */
    CHECK_PROBATION_PODS, /* On the nodes that Facts.probation keeps. */
    CHECK_DISPLACED_PODS, /* All of the workloads that the drain has taken a pod from. */
    CHECK_CONTROLLERS,    /* Of those workloads. */
    CHECK_OBJECTS,        /* Those of --health-check that are not healthy. */

    /* These two make it so, in Alertmanager. */
    CHECK_SILENCED,
    CHECK_UNSILENCED,
    /* And these two with medik8s's Lease. The first says no while another holds it. */
    CHECK_LEASED,
    CHECK_UNLEASED,
    /* And these on the host, with a trial boot. One runs at a time. */
    CHECK_TRIAL_ARMED,   /* The next boot is the trial, and every later one the previous kernel. */
    CHECK_TRIAL_RENEWED, /* The host's timer runs. */
    CHECK_TRIAL_PINNED,  /* Every boot is the previous kernel. Its detail says what ended the trial's boot. */
    CHECK_TRIAL_CLEARED, /* Nothing of the trial is left. */
    /* These are host jobs too. */
    CHECK_UPDATES,   /* It sees what there is to install. In a cycle, a preset leaves the mirror alone. */
    CHECK_INSTALLED, /* It makes it so, once in a cycle. An error says nothing of the install. */
    CHECK_PATCHED,   /* The check finds nothing of what was installed. */
    CHECK_FIRST_HOOK,
    CHECK_COUNT = CHECK_FIRST_HOOK + HOOK_COUNT,
} Check;

#define CHECK_BIT(check) (UINT64_C(1) << (check))

#define FIRST_PREFLIGHT CHECK_REBOOT_METHOD
#define LAST_PREFLIGHT CHECK_OTHER_TOOLS
/* A node asks these while it still waits. The rest would be asked by a whole fleet to no purpose. */
#define LAST_EARLY_PREFLIGHT CHECK_QUERIES

static inline Check hook_check(HookKind kind)
{
    return (Check)(CHECK_FIRST_HOOK + kind);
}

static inline bool check_is_trial_step(Check check)
{
    return check >= CHECK_TRIAL_ARMED && check <= CHECK_TRIAL_CLEARED;
}

static inline bool check_is_update_step(Check check)
{
    return check >= CHECK_UPDATES && check <= CHECK_PATCHED;
}

static inline bool check_is_hook(Check check)
{
    return check >= CHECK_FIRST_HOOK;
}

/* Whether the settings give the check anything to do. If not, it is never started. */
bool check_applies(const Settings *settings, Check check);
