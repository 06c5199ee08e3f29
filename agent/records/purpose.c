#include "records/purpose.h"

#include "base/text.h"

const StoredPurpose STORED_PURPOSES[PURPOSE_COUNT] = {
    [PURPOSE_REBOOT] = {"reboot", PHASE_REBOOTING, 1, .of_rollout = true},
    [PURPOSE_UPDATE] = {"update", PHASE_INSTALLING, 4, .outlasts_ttl = true, .of_rollout = true},
    [PURPOSE_REVERT] = {"revert", PHASE_REBOOTING, 3},
    [PURPOSE_MAINTENANCE] = {"maintenance", PHASE_MAINTENANCE, 2, .open_ended = true, .outlasts_ttl = true},
};

Purpose purpose_decode(RecordReader *reader)
{
    const char *name = record_string(reader, "purpose");
    Purpose purpose = 0;
    while (name && purpose < PURPOSE_COUNT && !streq(name, STORED_PURPOSES[purpose].name))
        purpose++;
    return purpose;
}

void purpose_encode(cJSON *record, Purpose purpose)
{
    record_add_string(record, "purpose", purpose == PURPOSE_REBOOT ? NULL : STORED_PURPOSES[purpose].name);
}

const StoredPurpose *purpose_of_middle(Phase phase)
{
    FOR_EACH (purpose, STORED_PURPOSES, PURPOSE_COUNT)
        if (purpose->middle == phase)
            return purpose;
    return NULL;
}
