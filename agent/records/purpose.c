#include "records/purpose.h"

#include "base/text.h"

const StoredPurpose STORED_PURPOSES[PURPOSE_COUNT] = {
    [PURPOSE_REBOOT] = {"reboot", PHASE_REBOOTING, 1},
};

Purpose purpose_from_name(const char *name)
{
    Purpose purpose = 0;
    while (name && purpose < PURPOSE_COUNT && !streq(name, STORED_PURPOSES[purpose].name))
        purpose++;
    return purpose;
}

bool phase_is_middle(Phase phase)
{
    FOR_EACH (purpose, STORED_PURPOSES, PURPOSE_COUNT)
        if (purpose->middle == phase)
            return true;
    return false;
}
