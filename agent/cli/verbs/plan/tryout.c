#include "cli/verbs/plan/tryout.h"

#include <stdio.h>

#include "base/array.h"
#include "cli/terminal/json_fields.h"
#include "cli/terminal/table.h"

/* Only of what the change brings about, and once for all agents. */
static void warn_of(const Tryout *tryout, const Tried *tried)
{
    FOR_EACH (warning, tried->settings->warnings.items, tried->settings->warnings.count) {
        bool is_known = strlist_has(&tried->running->warnings, *warning);
        FOR_EACH (earlier, tryout->items, tryout->count)
            is_known |= strlist_has(&earlier->settings->warnings, *warning);
        char line[TEXT_SIZE_MAX];
        TEXT_COPY(line, *warning);
        if (!is_known)
            fprintf(stderr, "rota: warning: %s\n", line);
    }
}

int tryout_settings(Tryout *tryout, const Settings *running, const Settings **ret, Error *err)
{
    *ret = running;
    if (!tryout->overlay)
        return 0;
    FOR_EACH (known, tryout->items, tryout->count)
        if (known->running == running) {
            *ret = known->settings;
            return 0;
        }

    Tried tried = {running};
    if (overlay_apply(tryout->overlay, running, &tried.settings, &tried.changes, err) < 0)
        return error_wrap(err, "the agents%s%s would refuse these settings",
                          running->pool ? " of the pool " : "", running->pool ? running->pool : "");
    warn_of(tryout, &tried);
    *ret = ARRAY_APPEND(tryout->items, tryout->count, tried)->settings;
    return 0;
}

void tryout_clear(Tryout *tryout)
{
    FOR_EACH (tried, tryout->items, tryout->count) {
        settings_free(tried->settings);
        flag_changes_clear(&tried->changes);
    }
    free(tryout->items);
}

static void add_values(Buffer *line, const StrList *values)
{
    if (values->count == 0)
        buffer_add_text(line, "unset");
    FOR_EACH (value, values->items, values->count) {
        const char *quote = strpbrk(*value, " ,") || !**value ? "\"" : "";
        buffer_printf(line, "%s%s%s%s", value == values->items ? "" : ", ", quote, *value, quote);
    }
}

static char *describe(const FlagChange *change, const char *pool)
{
    Buffer line = {0};
    buffer_printf(&line, "--%s%s%s: from ", change->flag->name, pool ? " in the pool " : "",
                  pool ? pool : "");
    add_values(&line, &change->before);
    buffer_add_text(&line, " to ");
    add_values(&line, &change->after);
    if (change->displaced_by)
        buffer_printf(&line, ", since it cannot be used with --%s", change->displaced_by->name);
    if (change->implied)
        buffer_add_text(&line, ", which follows from the other flags");
    if (change->was_variable)
        buffer_printf(&line, "; the agents have it from %s, which overrides a flag",
                      flag_variable(change->flag).text);
    return buffer_take(&line);
}

/* During a rolling update, the agents of one pool differ, but mostly in other flags. False for a repeat. */
static bool remember(StrList *lines, const Tried *tried, const FlagChange *change)
{
    CLEANUP(free) char *line = describe(change, tried->running->pool);
    if (strlist_has(lines, line))
        return false;
    strlist_add(lines, line);
    return true;
}

void tryout_write_text(const Tryout *tryout, Buffer *out)
{
    if (!tryout->overlay)
        return;
    CLEAR(strlist_clear) StrList lines = {0};
    FOR_EACH (tried, tryout->items, tryout->count)
        FOR_EACH (change, tried->changes.items, tried->changes.count)
            remember(&lines, tried, change);

    add_line(out, 0, "%s",
             lines.count > 0     ? "This plan changes these settings. Nothing is deployed."
             : tryout->count > 0 ? "The agents already run with these settings."
                                 : "No agent has published settings that these flags could change.");
    FOR_EACH (line, lines.items, lines.count)
        add_line(out, 0, "  %s", *line);
    buffer_add_text(out, "\n");
}

void tryout_add_json(const Tryout *tryout, cJSON *root)
{
    CLEAR(strlist_clear) StrList lines = {0};
    cJSON *array = json_add_array(root, "changedSettings");
    FOR_EACH (tried, tryout->items, tryout->count)
        FOR_EACH (change, tried->changes.items, tried->changes.count) {
            if (!remember(&lines, tried, change))
                continue;
            cJSON *item = json_append_object(array);
            json_add_string(item, "flag", change->flag->name);
            add_text_or_null(item, "pool", tried->running->pool);
            add_texts(item, "from", &change->before);
            add_texts(item, "to", &change->after);
        }
}
