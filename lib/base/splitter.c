#include "base/splitter.h"

#include <ctype.h>

#define ENVELOPE_SIZE_MAX ((size_t)64 * 1024)
#define BUFFER_KEPT ((size_t)64 * 1024)
#define HEAD_SIZE_MAX ((size_t)8 * 1024)
#define HEAD_DEPTH_MAX 16

/* An object that fails stays in the buffer, for splitter_failed_object. */
static int deliver(Splitter *splitter, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *object = NULL;
    int r = json_parse(splitter->object.data, splitter->object.length, &object, err);
    if (r < 0)
        return r;
    if (!splitter->on_object(object, splitter->userdata))
        return error_set(err, -ECANCELED, "an object in the reply cannot be read");
    splitter->object.length = 0;
    if (splitter->object.capacity > BUFFER_KEPT)
        buffer_clear(&splitter->object);
    return 0;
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

static bool ends_by_opening(const Buffer *text, const char *key)
{
    size_t length = strlen("\"") + strlen(key) + strlen("\":[");
    const char *tail = text->length >= length ? text->data + text->length - length : NULL;
    return streq(after_prefix(after_prefix(tail, "\""), key), "\":[");
}

static bool opens_items(const Splitter *splitter)
{
    for (const char *const *path = splitter->arrays; *path; path++) {
        const char *dot = strrchr(*path, '.');
        if (ends_by_opening(&splitter->envelope, dot ? dot + 1 : *path))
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
        splitter->object_size = 1;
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

/* Takes bytes of an object, as far as its end or the next array. Returns how many. */
static size_t take_kept(Splitter *splitter, const char *bytes, size_t length, int outside)
{
    size_t count = 0;
    bool opens_array = false;
    for (; count < length && splitter->depth > outside && !opens_array; count++)
        opens_array = scan(splitter, bytes[count]) && bytes[count] == '[';
    buffer_add(&splitter->object, bytes, count);
    if (opens_array && splitter->ignored_array && ends_by_opening(&splitter->object, splitter->ignored_array))
        splitter->ignored_depth = splitter->depth;
    return count;
}

/* The same as far as the end of the ignored array, and keeps only its closing bracket. */
static size_t take_ignored(Splitter *splitter, const char *bytes, size_t length)
{
    size_t count = 0;
    while (count < length && splitter->depth >= splitter->ignored_depth)
        scan(splitter, bytes[count++]);
    if (splitter->depth < splitter->ignored_depth) {
        buffer_add(&splitter->object, bytes + count - 1, 1);
        splitter->ignored_depth = 0;
    }
    return count;
}

int splitter_feed(Splitter *splitter, const char *bytes, size_t length, Error *err)
{
    int outside = depth_between(splitter), r = 0;
    for (size_t at = 0; at < length && r >= 0;) {
        if (!splitter->in_object) {
            r = take_between(splitter, bytes[at++], err);
            continue;
        }
        size_t count = splitter->ignored_depth ? take_ignored(splitter, bytes + at, length - at)
                                               : take_kept(splitter, bytes + at, length - at, outside);
        at += count;
        splitter->object_size += count;
        if (splitter->object_size > splitter->object_size_max)
            return error_set(err, -E2BIG, "an object in the reply is larger than %zu bytes",
                             splitter->object_size_max);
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

cJSON *splitter_failed_object(const Splitter *splitter)
{
    const char *text = splitter->object.data;
    char closers[HEAD_DEPTH_MAX], closers_at_cut[HEAD_DEPTH_MAX];
    Splitter scanner = {0};
    size_t cut = 0;
    int depth_at_cut = 0;
    /* Cut after the last whole value, and close the brackets that are open there. */
    for (size_t at = 0; at < splitter->object.length && at < HEAD_SIZE_MAX; at++) {
        if (!scan(&scanner, text[at]))
            continue;
        if (scanner.depth < 0 || scanner.depth > HEAD_DEPTH_MAX)
            break;
        if (scanner.depth > 0 && (text[at] == '{' || text[at] == '[')) {
            closers[scanner.depth - 1] = text[at] == '{' ? '}' : ']';
        } else if (text[at] == ',' || text[at] == '}' || text[at] == ']') {
            cut = text[at] == ',' ? at : at + 1;
            depth_at_cut = scanner.depth;
            memcpy(closers_at_cut, closers, (size_t)scanner.depth);
        }
    }

    CLEAR(buffer_clear) Buffer head = {0};
    buffer_add(&head, text, cut);
    while (depth_at_cut > 0)
        buffer_add(&head, &closers_at_cut[--depth_at_cut], 1);
    Error ignored;
    cJSON *object;
    return json_parse(head.data, head.length, &object, &ignored) < 0 ? NULL : object;
}

void splitter_clear(Splitter *splitter)
{
    buffer_clear(&splitter->object);
    buffer_clear(&splitter->envelope);
    *splitter = (Splitter){.arrays = splitter->arrays,
                           .object_size_max = splitter->object_size_max,
                           .on_object = splitter->on_object,
                           .userdata = splitter->userdata,
                           .ignored_array = splitter->ignored_array};
}
