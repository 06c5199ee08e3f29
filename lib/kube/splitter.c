#include "kube/splitter.h"

#include <ctype.h>

#define ENVELOPE_SIZE_MAX ((size_t)64 * 1024)
#define BUFFER_KEPT ((size_t)64 * 1024)

static int deliver(Splitter *splitter, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *object = NULL;
    int r = json_parse(splitter->object.data, splitter->object.length, &object, err);
    splitter->object.length = 0;
    if (splitter->object.capacity > BUFFER_KEPT)
        buffer_clear(&splitter->object);
    if (r < 0)
        return r;
    return splitter->on_object(object, splitter->userdata)
               ? 0
               : error_set(err, -ECANCELED, "an object in the reply cannot be read");
}

/* Follows strings and brackets. Returns whether the byte is outside any string. */
static bool scan(Splitter *splitter, char byte)
{
    if (splitter->in_string) {
        splitter->in_string = splitter->escaped || byte != '"';
        splitter->escaped = !splitter->escaped && byte == '\\';
        return false;
    }
    splitter->in_string = byte == '"';
    splitter->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
    return !splitter->in_string;
}

static bool opens_items(const Buffer *envelope)
{
    static const char *const KEYS[] = {"\"items\":[", "\"rows\":["};
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS))
        if (envelope->length >= strlen(*key) && streq(envelope->data + envelope->length - strlen(*key), *key))
            return true;
    return false;
}

/* Takes a byte that stands between the objects. */
static int take_between(Splitter *splitter, char byte, Error *err)
{
    bool bare = scan(splitter, byte);
    bool among_objects = splitter->mode == SPLIT_EVENTS || splitter->in_items;
    if (bare && (isspace((unsigned char)byte) || (splitter->in_items && byte == ',')))
        return 0;
    if (among_objects && byte == '{') {
        splitter->in_object = true;
        buffer_add(&splitter->object, &byte, 1);
        return 0;
    }
    if (among_objects && !(splitter->in_items && byte == ']'))
        return error_set(err, -EBADMSG, "the reply holds something other than JSON objects");

    buffer_add(&splitter->envelope, &byte, 1);
    splitter->in_items = bare && splitter->depth == 2 && opens_items(&splitter->envelope);
    if (splitter->envelope.length > ENVELOPE_SIZE_MAX)
        return error_set(err, -E2BIG, "the reply has over %zu bytes beside its items", ENVELOPE_SIZE_MAX);
    return 0;
}

int splitter_feed(Splitter *splitter, const char *bytes, size_t length, Error *err)
{
    int outside = splitter->mode == SPLIT_LIST ? 2 : 0, r = 0;
    for (size_t at = 0; at < length && r >= 0;) {
        if (!splitter->in_object) {
            r = take_between(splitter, bytes[at++], err);
            continue;
        }
        size_t start = at;
        while (at < length && splitter->depth > outside)
            scan(splitter, bytes[at++]);
        if (splitter->object.length + (at - start) > KUBE_OBJECT_SIZE_MAX)
            return error_set(err, -E2BIG, "an object in the reply is larger than %zu bytes",
                             KUBE_OBJECT_SIZE_MAX);
        buffer_add(&splitter->object, bytes + start, at - start);
        splitter->in_object = splitter->depth > outside;
        if (!splitter->in_object)
            r = deliver(splitter, err);
    }
    return r;
}

int splitter_finish(Splitter *splitter, cJSON **ret_envelope, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *envelope = NULL;
    if (json_parse(buffer_text(&splitter->envelope), splitter->envelope.length, &envelope, err) < 0)
        return error_wrap(err, "the list is incomplete");
    /* Taking anything else for an empty list would make a full node look drained. */
    const cJSON *items = json_member(envelope, json_member(envelope, "rows") ? "rows" : "items");
    if (!cJSON_IsNull(items) && !(cJSON_IsArray(items) && !items->child))
        return error_set(err, -EBADMSG, "the reply is no list");
    *ret_envelope = TAKE(envelope);
    return 0;
}

void splitter_clear(Splitter *splitter)
{
    buffer_clear(&splitter->object);
    buffer_clear(&splitter->envelope);
    *splitter =
        (Splitter){.mode = splitter->mode, .on_object = splitter->on_object, .userdata = splitter->userdata};
}
