#include "options/health_checks.h"

#include "base/array.h"
#include "base/text.h"
#include "kube/names.h"

#define ROW_SIZE_MAX 512

/* The chart's roles name these too. */
static const HealthCheck BUILT_IN[] = {
    {"volumes.longhorn.io", "status.robustness", "healthy", {"status.state", "detached", "unknown"}},
    {"cephclusters.ceph.rook.io", "status.ceph.health", "HEALTH_OK"},
    {"clusters.postgresql.cnpg.io", "status.conditions.Ready", "True"},
};

static int check_row(const HealthCheck *row, Error *err)
{
    if (check_object_name(row->resource, err) < 0)
        return error_wrap(err, "write the resource as its plural and its group, with no version");
    if (streq(row->resource, "secrets"))
        return error_set(err, -EINVAL, "Secrets cannot be checked, since a value may be logged");
    size_t length = strlen(row->path);
    if (length == 0 || strpbrk(row->path, "[]{}()*?@$!<>~\\\"' \t") || strstr(row->path, "..") ||
        row->path[length - 1] == '.')
        return error_set(
            err, -EINVAL,
            "the path \"%s\" must be field names between dots; a condition is named by its type, as "
            "in status.conditions.Ready",
            row->path);
    if (!row->value[0] || strpbrk(row->value, "=,|\"'"))
        return error_set(
            err, -EINVAL,
            "the value \"%s\" must be one plain value with no quotes; repeat the flag for another row",
            row->value);
    return 0;
}

int health_checks_add(HealthChecks *checks, const char *text, Error *err)
{
    /* YAML turns a bare off into false. */
    if (strcasecmp(text, "off") == 0 || strcasecmp(text, "false") == 0) {
        checks->off = true;
        return 0;
    }
    if (strlen(text) > ROW_SIZE_MAX || checks->count + ARRAY_SIZE(BUILT_IN) >= HEALTH_CHECKS_MAX)
        return error_set(err, -E2BIG, "there may be %zu rows of %d bytes each",
                         HEALTH_CHECKS_MAX - ARRAY_SIZE(BUILT_IN), ROW_SIZE_MAX);

    CLEANUP(free) char *owned = xstrdup(text);
    char *rest = owned, *resource = strsep(&rest, ":"), *path = strsep(&rest, "=");
    if (!rest)
        return error_set(err, -EINVAL, "\"%s\" is neither RESOURCE:PATH=VALUE nor off", text);
    path = text_trim(path);
    /* kubectl's paths start with a dot. */
    HealthCheck row = {text_trim(resource), path + (*path == '.'), text_trim(rest)};
    if (check_row(&row, err) < 0)
        return err->code;
    row.owned = TAKE(owned);
    ARRAY_APPEND(checks->rows, checks->count, row);
    return 0;
}

void health_checks_finish(HealthChecks *checks)
{
    if (!checks->off)
        FOR_EACH (row, BUILT_IN, ARRAY_SIZE(BUILT_IN))
            ARRAY_APPEND(checks->rows, checks->count, *row);
}

void health_checks_clear(HealthChecks *checks)
{
    FOR_EACH (row, checks->rows, checks->count)
        free(row->owned);
    free(checks->rows);
    *checks = (HealthChecks){0};
}
