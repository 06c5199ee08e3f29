/* A sign of a needed reboot that can be read at once. */
#pragma once

#include "base/answer.h"
#include "options/settings.h"

typedef struct Sign {
    Answer answer;
    char detail[400];
    bool overrules; /* A reboot might not come back, whatever the other signs say. */
} Sign;
