#include "kube/resources.h"

#include "base/array.h"
#include "base/text.h"
#include "base/usec.h"

/* Four pebibytes. Sums stop there too, so that none overflows. */
#define THOUSANDTHS_MAX (INT64_MAX / 2)

/* The API server has checked it, and writes it with no fraction. */
static int64_t quantity_in_thousandths(const char *text)
{
    static const struct {
        const char *suffix;
        long double factor;
    } UNITS[] = {{"n", 1e-9L},   {"u", 1e-6L},   {"m", 1e-3L},   {"k", 1e3L},    {"M", 1e6L},
                 {"G", 1e9L},    {"T", 1e12L},   {"P", 1e15L},   {"E", 1e18L},   {"Ki", 0x1p10},
                 {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
    char *suffix;
    long double value = strtold(text, &suffix) * 1000;
    FOR_EACH (unit, UNITS, ARRAY_SIZE(UNITS))
        if (streq(suffix, unit->suffix))
            value *= unit->factor;
    return value >= (long double)THOUSANDTHS_MAX ? THOUSANDTHS_MAX : value > 0 ? (int64_t)(value + 0.5L) : 0;
}

static int64_t *amount_of(Resources *resources, const char *resource)
{
    FOR_EACH (amount, resources->items, resources->count)
        if (streq(amount->resource, resource))
            return &amount->thousandths;
    return &ARRAY_APPEND(resources->items, resources->count, (Amount){xstrdup(resource)})->thousandths;
}

Resources resources_decode(const cJSON *json)
{
    Resources resources = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, json) {
        int64_t amount = cJSON_IsString(item) ? quantity_in_thousandths(item->valuestring) : 0;
        if (item->string && amount > 0)
            *amount_of(&resources, item->string) = amount;
    }
    return resources;
}

void resources_clear(Resources *resources)
{
    FOR_EACH (amount, resources->items, resources->count)
        free(amount->resource);
    free(resources->items);
    *resources = (Resources){0};
}

int64_t resources_get(const Resources *resources, const char *resource)
{
    FOR_EACH (amount, resources->items, resources->count)
        if (streq(amount->resource, resource))
            return amount->thousandths;
    return 0;
}

void resources_add(Resources *to, const Resources *from, int sign)
{
    FOR_EACH (amount, from->items, from->count) {
        int64_t *sum = amount_of(to, amount->resource);
        *sum = usec_max(usec_min(*sum + sign * amount->thousandths, THOUSANDTHS_MAX), 0);
    }
}

static void add_requests(Resources *to, const cJSON *json)
{
    CLEAR(resources_clear) Resources requests = resources_decode(json);
    resources_add(to, &requests, 1);
}

static void raise_to(Resources *resources, const Resources *least)
{
    FOR_EACH (amount, least->items, least->count) {
        int64_t *own = amount_of(resources, amount->resource);
        *own = usec_max(*own, amount->thousandths);
    }
}

Resources resources_requested(const cJSON *spec)
{
    Resources total = {0};
    CLEAR(resources_clear) Resources while_starting = {0};
    const cJSON *container;
    /* An init container runs beside the sidecars before it, and those run for good. */
    cJSON_ArrayForEach (container, json_member(spec, "initContainers")) {
        CLEAR(resources_clear) Resources own = resources_decode(json_at(container, "resources.requests"));
        if (streq(json_string(container, "restartPolicy"), "Always")) {
            resources_add(&total, &own, 1);
            continue;
        }
        resources_add(&own, &total, 1);
        raise_to(&while_starting, &own);
    }
    cJSON_ArrayForEach (container, json_member(spec, "containers"))
        add_requests(&total, json_at(container, "resources.requests"));
    raise_to(&total, &while_starting);

    CLEAR(resources_clear) Resources of_the_pod = resources_decode(json_at(spec, "resources.requests"));
    raise_to(&total, &of_the_pod);
    add_requests(&total, json_member(spec, "overhead"));
    *amount_of(&total, "pods") = 1000;
    return total;
}

int resources_room_for(const Resources *request, const Resources *offered, const Resources *used,
                       const char **ret_limit)
{
    int64_t room = INT64_MAX;
    FOR_EACH (amount, request->items, request->count) {
        int64_t left = resources_get(offered, amount->resource) - resources_get(used, amount->resource);
        int64_t fit = amount->thousandths > 0 ? usec_max(left, 0) / amount->thousandths : INT64_MAX;
        if (fit < room && ret_limit)
            *ret_limit = amount->resource;
        room = usec_min(room, fit);
    }
    return (int)usec_min(room, INT32_MAX);
}
