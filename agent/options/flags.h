/* The table of flags. Parsing, the KURED_* variables, --help and the reference page come from it. */
#pragma once

#include "options/flag.h"

/* Flags are parsed in this order. */
extern const Flag FLAGS[];
extern const size_t FLAG_COUNT;

/* NULL if there is none of this name, which comes without dashes. */
const Flag *flag_find(const char *name);

typedef struct VariableName {
    char text[64];
} VariableName;

/* Whether it says what Prometheus is asked, or how. */
bool flag_is_for_prometheus(const Flag *flag);

/* "KURED_DRAIN_DELAY". */
VariableName flag_variable(const Flag *flag);
