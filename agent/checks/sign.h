/* A sign of a needed reboot that can be read at once. */
#pragma once

#include "base/answer.h"
#include "options/settings.h"

typedef struct Sign {
    Verdict verdict;
    char detail[400];
} Sign;
