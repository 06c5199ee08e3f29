/* What pods request and nodes offer. No I/O. */
#pragma once

#include "base/json.h"

typedef struct Amount {
    char *resource;
    int64_t thousandths;
} Amount;

/* Starts zeroed. */
typedef struct Resources {
    Amount *items;
    size_t count;
} Resources;

/* From a map of quantities, such as a Node's `allocatable`. */
Resources resources_decode(const cJSON *json);
/* As the scheduler counts them for a pod with this `spec`, with one of "pods". */
Resources resources_requested(const cJSON *spec);
void resources_clear(Resources *resources);

int64_t resources_get(const Resources *resources, const char *resource);
/* `sign` is 1, or -1 to subtract. */
void resources_add(Resources *to, const Resources *from, int sign);
/* How many pods with `request` fit in what `used` leaves of `offered`. `ret_limit`, which may be NULL, is
 * the resource that allows no more. */
int resources_room_for(const Resources *request, const Resources *offered, const Resources *used,
                       const char **ret_limit);
