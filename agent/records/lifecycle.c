#include "records/lifecycle.h"

#include "base/text.h"
#include "records/keys.h"

/* The chart's admission policy has it too. */
#define OWN_REASON "Rota"

/* In the order of their bits. */
static const char *const TYPES[] = {"MaintenancePlanned", "DrainInProgress", "Drained",
                                    "MaintenanceInProgress"};

Lifecycle lifecycle_decode(const cJSON *conditions)
{
    Lifecycle lifecycle = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, conditions) {
        int index = text_index(TYPES, ARRAY_SIZE(TYPES), json_string(item, "type"));
        const char *reason = json_string_or(item, "reason", "");
        if (index < 0 || !streq(json_string(item, "status"), "True"))
            continue;
        unsigned bit = 1U << index;
        if (streq(reason, OWN_REASON)) {
            lifecycle.ours |= bit;
            continue;
        }
        lifecycle.theirs |= bit;
        if (bit != MAINTENANCE_PLANNED)
            TEXT_FORMAT(lifecycle.at_work, "%s%s%s", TYPES[index], reason[0] ? " with the reason " : "",
                        reason);
    }
    return lifecycle;
}

void lifecycle_encode(cJSON *conditions, unsigned before, unsigned after, Usec now)
{
    for (size_t index = 0; index < ARRAY_SIZE(TYPES); index++) {
        unsigned bit = 1U << index;
        if ((before & bit) == (after & bit))
            continue;
        cJSON *item = json_append_object(conditions);
        json_add_string(item, "type", TYPES[index]);
        if (before & bit) {
            json_add_string(item, "$patch", "delete");
            continue;
        }
        json_add_string(item, "status", "True");
        json_add_string(item, "reason", OWN_REASON);
        json_add_string(item, "message", "see the condition " CONDITION_TYPE);
        json_add_string(item, "lastTransitionTime", time_text_seconds(now).text);
    }
}
