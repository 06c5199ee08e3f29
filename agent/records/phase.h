/* The phases of the cycle. Records store only draining, installing, rebooting, maintenance and cooling. */
#pragma once

typedef enum Phase {
    PHASE_IDLE,
    PHASE_WAITING,
    PHASE_DRAINING,
    PHASE_REBOOTING,
    PHASE_RESTORING,
    PHASE_COOLING,
    PHASE_ROLLING_BACK,
    PHASE_MAINTENANCE,
    PHASE_INSTALLING,
    PHASE_COUNT,
} Phase;

const char *phase_name(Phase phase);
/* PHASE_IDLE for a name that is no phase. */
Phase phase_from_name(const char *name);
