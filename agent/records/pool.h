/* What a node's records say of where it belongs in the queue. */
#pragma once

#include "records/record.h"

/* A record with no pool counts for all. */
static inline bool pools_overlap(const Id *a, const Id *b)
{
    return !a->text[0] || !b->text[0] || id_equal(a, b);
}

typedef struct Tier {
    int priority;
    bool control_plane;
    bool urgent;
} Tier;

/* Negative if `a` goes before `b`. */
static inline int tier_compare(Tier a, Tier b)
{
    if (a.urgent != b.urgent)
        return b.urgent - a.urgent;
    return a.priority != b.priority ? (a.priority > b.priority ? -1 : 1) : a.control_plane - b.control_plane;
}

static inline Tier tier_decode(RecordReader *reader)
{
    return (Tier){record_integer(reader, "priority"), record_flag(reader, "controlPlane"),
                  record_flag(reader, "urgent")};
}

static inline void tier_encode(cJSON *record, Tier tier)
{
    record_add_count(record, "priority", tier.priority);
    record_add_flag(record, "controlPlane", tier.control_plane);
    record_add_flag(record, "urgent", tier.urgent);
}
