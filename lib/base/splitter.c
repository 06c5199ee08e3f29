#include "base/splitter.h"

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

/* How many brackets are open between two objects. */
static int depth_between(const Splitter *splitter)
{
    if (!splitter->arrays)
        return 0;
    int depth = 2;
    for (const char *at = splitter->arrays[0]; *at; at++)
        depth += *at == '.';
    return depth;
}

static bool opens_items(const Splitter *splitter)
{
    const Buffer *envelope = &splitter->envelope;
    for (const char *const *path = splitter->arrays; *path; path++) {
        const char *dot = strrchr(*path, '.');
        CLEANUP(free) char *opening = xasprintf("\"%s\":[", dot ? dot + 1 : *path);
        if (envelope->length >= strlen(opening) &&
            streq(envelope->data + envelope->length - strlen(opening), opening))
            return true;
    }
    return false;
}

/* Takes a byte that stands between the objects. */
static int take_between(Splitter *splitter, char byte, Error *err)
{
    bool bare = scan(splitter, byte);
    bool among_objects = !splitter->arrays || splitter->in_items;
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
    splitter->in_items =
        bare && byte == '[' && splitter->depth == depth_between(splitter) && opens_items(splitter);
    if (splitter->envelope.length > ENVELOPE_SIZE_MAX)
        return error_set(err, -E2BIG, "the reply has over %zu bytes beside its items", ENVELOPE_SIZE_MAX);
    return 0;
}

int splitter_feed(Splitter *splitter, const char *bytes, size_t length, Error *err)
{
    int outside = depth_between(splitter), r = 0;
    for (size_t at = 0; at < length && r >= 0;) {
        if (!splitter->in_object) {
            r = take_between(splitter, bytes[at++], err);
            continue;
        }
        size_t start = at;
        while (at < length && splitter->depth > outside)
            scan(splitter, bytes[at++]);
        if (splitter->object.length + (at - start) > splitter->object_size_max)
            return error_set(err, -E2BIG, "an object in the reply is larger than %zu bytes",
                             splitter->object_size_max);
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
    const cJSON *items = NULL;
    for (const char *const *path = splitter->arrays; *path && !items; path++)
        items = json_at(envelope, *path);
    if (!cJSON_IsNull(items) && !(cJSON_IsArray(items) && cJSON_GetArraySize(items) == 0))
        return error_set(err, -EBADMSG, "the reply is no list");
    *ret_envelope = TAKE(envelope);
    return 0;
}

void splitter_clear(Splitter *splitter)
{
    buffer_clear(&splitter->object);
    buffer_clear(&splitter->envelope);
    *splitter = (Splitter){.arrays = splitter->arrays,
                           .object_size_max = splitter->object_size_max,
                           .on_object = splitter->on_object,
                           .userdata = splitter->userdata};
}
