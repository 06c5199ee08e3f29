/* Flags that are laid over an agent's settings, to try a change before it is deployed. */
#pragma once

#include "options/given.h"

/* A flag whose values the overlay has changed. Its values are shown without their secrets. */
typedef struct FlagChange {
    const Flag *flag;
    StrList before, after;
    const Flag *displaced_by; /* The flag that it cannot be used with, or NULL. */
    bool implied;             /* It follows from another flag's change. */
    bool was_variable;        /* So a flag would not override it on the agent. */
} FlagChange;

/* Starts zeroed. */
typedef struct FlagChanges {
    FlagChange *items;
    size_t count;
} FlagChanges;

/* Reads the flags, and no variable. "--flag=" stands for the default. The caller owns *ret. */
[[nodiscard]] int overlay_read(const StrList *words, Given **ret, Error *err);

/* A flag of `overlay` replaces all running values of that flag, and drops the flags that it cannot be used
 * with. The caller owns *ret and *ret_changes. */
[[nodiscard]] int overlay_apply(const Given *overlay, const Settings *running, Settings **ret,
                                FlagChanges *ret_changes, Error *err);
void flag_changes_clear(FlagChanges *changes);
