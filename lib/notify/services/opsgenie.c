#include "notify/delivery/service.h"

#define HEADLINE_SIZE_MAX 130
#define UUID_LENGTH 36

static void add_texts(cJSON *body, const Target *target, const char *message)
{
    const char *title = option(target, "title"), *more = option_or(target, "description", "");
    CLEANUP(free) char *headline = message_cut(title ? title : message, HEADLINE_SIZE_MAX);
    json_add_string(body, "message", headline);
    const char *whole = streq(headline, message) ? "" : message;
    CLEANUP(free) char *description = xasprintf("%s%s%s", whole, *whole && *more ? "\n" : "", more);
    json_add_if_set(body, "description", description);
}

static void add_list(cJSON *body, const Target *target, const char *name)
{
    CLEAR(strlist_clear) StrList items = option_list(target, name);
    if (items.count > 0)
        cJSON_AddItemToObject(
            body, name, must(cJSON_CreateStringArray((const char *const *)items.items, (int)items.count)));
}

static void add_entity(cJSON *array, const char *type, const char *name)
{
    bool is_id = strlen(name) == UUID_LENGTH && !name[strspn(name, "0123456789abcdef-")];
    cJSON *entity = json_append_object(array);
    json_add_string(entity, "type", type);
    json_add_string(entity, is_id ? "id" : streq(type, "user") ? "username" : "name", name);
}

/* An option like "team:ops,user:ann" becomes an array of entities or, with `as_map`, an object. */
static int add_pairs(cJSON *body, const Target *target, const char *name, bool as_map, Error *err)
{
    CLEAR(strlist_clear) StrList items = option_list(target, name);
    if (items.count == 0)
        return 0;
    cJSON *all = as_map ? json_ensure_object(body, name) : json_add_array(body, name);
    FOR_EACH (item, items.items, items.count) {
        char *value = *item;
        const char *key = strsep(&value, ":");
        if (is_empty(value))
            return error_set(err, -EINVAL, "each of %s needs a colon, as in team:ops", name);
        (as_map ? json_add_string : add_entity)(all, key, value);
    }
    return 0;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    const char *key = url_segment(url, url->segments.count - 1);
    /* That is where Jira Service Management's own path ends. */
    if (streq(key, "integration") || streq(key, "alerts"))
        key = NULL;
    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    add_texts(body, target, delivery->message);
    json_add_options(body, target, "alias,entity,source,priority,note,user");
    add_list(body, target, "actions");
    add_list(body, target, "tags");
    if (require(key, "the key", err) < 0 || add_pairs(body, target, "responders", false, err) < 0 ||
        add_pairs(body, target, "visibleTo", false, err) < 0 ||
        add_pairs(body, target, "details", true, err) < 0)
        return err->code;
    Request *request = delivery_add(delivery, "https://%s", url->host);
    FOR_EACH (segment, url->segments.items, url->segments.count - 1)
        request_add_segment(request, *segment);
    buffer_add_text(&request->url, "/v2/alerts");
    request_set_authorization(request, "GenieKey", key);
    request_take_json(request, TAKE(body));
    return 0;
}

const Service OPSGENIE = {
    "opsgenie://HOST[/PATH]/KEY",
    compose,
    OPTIONS({"title"}, {"description"}, {"alias"}, {"entity"}, {"source"}, {"priority"}, {"note"}, {"user"},
            {"actions"}, {"tags"}, {"responders"}, {"visibleTo"}, {"details"}),
    .takes = {.segments = ANY_PATH},
};
