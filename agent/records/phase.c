#include "records/phase.h"

#include "base/text.h"

static const char *const NAMES[PHASE_COUNT] = {"idle",         "waiting",     "draining",
                                               "rebooting",    "restoring",   "cooling",
                                               "rolling-back", "maintenance", "installing"};

const char *phase_name(Phase phase)
{
    return NAMES[phase];
}

Phase phase_from_name(const char *name)
{
    int index = text_index(NAMES, PHASE_COUNT, name);
    return index < 0 ? PHASE_IDLE : (Phase)index;
}
