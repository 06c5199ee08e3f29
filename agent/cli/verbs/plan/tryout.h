/* The settings that `rota plan` tries in place of those that the agents run with. */
#pragma once

#include "base/json.h"
#include "options/overlay.h"

/* For all agents that have published the same settings. */
typedef struct Tried {
    const Settings *running;
    Settings *settings;
    FlagChanges changes;
} Tried;

/* Starts zeroed, but for the overlay, which may be NULL. */
typedef struct Tryout {
    const Given *overlay;
    Tried *items;
    size_t count;
} Tryout;

/* What to plan with for an agent that runs with `running`. Both must outlive *ret. */
[[nodiscard]] int tryout_settings(Tryout *tryout, const Settings *running, const Settings **ret, Error *err);
void tryout_clear(Tryout *tryout);

/* These say which settings were changed. The first writes nothing without an overlay. */
void tryout_write_text(const Tryout *tryout, Buffer *out);
void tryout_add_json(const Tryout *tryout, cJSON *root);
