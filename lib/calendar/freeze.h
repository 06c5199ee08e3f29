/* Dates on which nothing is open, once or every year. */
#pragma once

#include "base/usec.h"

typedef struct Freeze {
    bool yearly;
    Usec start, end; /* Wall times; the end is not included. A yearly freeze has those of 1972. */
} Freeze;

/* "FROM" or "FROM..TO", each like "2026-12-24", "2026-12-24T18:00" or, for every year, "12-24". A TO
 * without a time includes its whole day. The dots and the times may be spelled as in a window. */
[[nodiscard]] int freeze_parse(const char *text, Freeze *ret, Error *err);

bool freeze_contains(const Freeze *freeze, Usec wall);
/* A later wall time, before which freeze_contains does not change, or NEVER. */
Usec freeze_next_edge(const Freeze *freeze, Usec wall);
