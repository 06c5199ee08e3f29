#include "notify/delivery/cluster_name.h"

#include "base/json.h"

void buffer_add_escaped(Buffer *buffer, const char *text, Markup markup)
{
    static const char *const SPECIAL[] = {
        [MARKUP_NONE] = "",
        [MARKUP_HTML] = "<>&",
        [MARKUP_MARKDOWN] = "\\_*`~|<>[]",
        [MARKUP_TELEGRAM_MARKDOWN] = "_*`[",
        [MARKUP_TELEGRAM_MARKDOWN_V2] = "\\_*`~|>[](){}#+-=.!",
    };
    for (; *text; text++) {
        if (!strchr(SPECIAL[markup], *text))
            buffer_add(buffer, text, 1);
        else if (markup == MARKUP_HTML)
            buffer_add_text(buffer, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
        else
            buffer_printf(buffer, "\\%c", *text);
    }
}

char *cluster_name_prefix(const char *name, const char *message, Markup markup)
{
    Buffer text = {0};
    if (!is_empty(name)) {
        /* Only Telegram needs brackets escaped where they make no link. */
        bool strict = markup == MARKUP_TELEGRAM_MARKDOWN || markup == MARKUP_TELEGRAM_MARKDOWN_V2;
        buffer_add_escaped(&text, "[", strict ? markup : MARKUP_NONE);
        buffer_add_escaped(&text, name, markup);
        buffer_add_escaped(&text, "] ", strict ? markup : MARKUP_NONE);
    }
    buffer_add_text(&text, message);
    return buffer_take(&text);
}

static void prefix_field(cJSON *object, const char *key, const char *name, Markup markup)
{
    CLEANUP(free) char *text = cluster_name_prefix(name, json_string_or(object, key, ""), markup);
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    json_add_string(object, key, text);
}

static void name_object(cJSON *object, const char *name)
{
    /* People see these, and some services refuse a field that they do not know. */
    static const char *const SHOWN[] = {"text", "content", "message"};
    FOR_EACH (key, SHOWN, ARRAY_SIZE(SHOWN))
        if (json_string(object, *key)) {
            prefix_field(object, *key, name, MARKUP_NONE);
            return;
        }
    json_add_string(object, json_member(object, "cluster") ? "rota_cluster" : "cluster", name);
}

/* NULL if there is no name to add, or the message is not JSON. */
static cJSON *parse_if_named(const char *name, const char *message)
{
    Error ignored;
    cJSON *value;
    return !is_empty(name) && json_parse_exact(message, &value, &ignored) >= 0 ? value : NULL;
}

char *cluster_name_in_body(const char *name, const char *message, Markup markup)
{
    CLEANUP(cJSON_Delete) cJSON *body = parse_if_named(name, message);
    /* Some receivers take a list of events. */
    cJSON *object = body && cJSON_IsArray(body) ? body->child : body;
    if (!cJSON_IsObject(object))
        return cluster_name_prefix(name, message, markup);
    for (; object; object = object->next)
        if (cJSON_IsObject(object))
            name_object(object, name);
    return json_print(body);
}

char *cluster_name_in_field(const char *name, const char *message, const char *key, Markup markup)
{
    CLEANUP(cJSON_Delete) cJSON *body = parse_if_named(name, message);
    if (!cJSON_IsObject(body))
        return cluster_name_prefix(name, message, markup);
    prefix_field(body, key, name, markup);
    return json_print(body);
}
