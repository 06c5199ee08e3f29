#include "records/record.h"

#include "base/text.h"

#define COUNT_MAX 1000000

Id id_from(const char *text)
{
    Id id = {0};
    if (text && strlen(text) < sizeof(id.text))
        memcpy(id.text, text, strlen(text) + 1);
    return id;
}

bool id_equal(const Id *a, const Id *b)
{
    return streq(a->text, b->text);
}

RecordReader record_open_json(const cJSON *root, int newest_version)
{
    int64_t version = json_int(root, "v", 0);
    if (version >= 1 && version <= newest_version)
        return (RecordReader){.root = root, .state = RECORD_OK};
    return (RecordReader){.state = version > newest_version ? RECORD_NEWER : RECORD_UNREADABLE};
}

RecordReader record_open(const char *text, int newest_version)
{
    cJSON *root;
    Error ignored;
    if (!text)
        return (RecordReader){.state = RECORD_ABSENT};
    if (strlen(text) > RECORD_SIZE_MAX || json_parse_exact(text, &root, &ignored) < 0)
        return (RecordReader){.state = RECORD_UNREADABLE};
    RecordReader reader = record_open_json(root, newest_version);
    reader.owned = root;
    return reader;
}

void record_close(RecordReader *reader)
{
    cJSON_Delete(reader->owned);
}

void record_require(RecordReader *reader, bool condition)
{
    if (!condition && reader->state == RECORD_OK)
        reader->state = RECORD_UNREADABLE;
}

static const cJSON *field(RecordReader *reader, const char *key, cJSON_bool (*has_type)(const cJSON *))
{
    const cJSON *item = json_member(reader->root, key);
    record_require(reader, !item || cJSON_IsNull(item) || has_type(item));
    return has_type(item) ? item : NULL;
}

const char *record_string(RecordReader *reader, const char *key)
{
    return cJSON_GetStringValue(field(reader, key, cJSON_IsString));
}

void record_text(RecordReader *reader, const char *key, char *line, size_t size)
{
    const char *text = record_string(reader, key);
    text_format(line, size, "%s", text ? text : "");
}

Id record_id(RecordReader *reader, const char *key)
{
    const char *text = record_string(reader, key);
    Id id = id_from(text);
    record_require(reader, !text || streq(text, id.text));
    return id;
}

Usec record_time(RecordReader *reader, const char *key)
{
    const char *text = record_string(reader, key);
    Usec time = 0;
    Error ignored;
    record_require(reader, !text || time_parse(text, &time, &ignored) >= 0);
    return usec_max(time, 0);
}

int record_count(RecordReader *reader, const char *key)
{
    int64_t count = field(reader, key, cJSON_IsRaw) ? json_int(reader->root, key, -1) : 0;
    record_require(reader, count >= 0);
    return count < 0 ? 0 : count > COUNT_MAX ? COUNT_MAX : (int)count;
}

int record_integer(RecordReader *reader, const char *key)
{
    int64_t value = field(reader, key, cJSON_IsRaw) ? json_int(reader->root, key, INT64_MAX) : 0;
    bool fits = value >= INT32_MIN && value <= INT32_MAX;
    record_require(reader, fits);
    return fits ? (int)value : 0;
}

bool record_flag(RecordReader *reader, const char *key)
{
    return cJSON_IsTrue(field(reader, key, cJSON_IsBool));
}

StrList record_list(RecordReader *reader, const char *key)
{
    StrList list = {0};
    const cJSON *array = field(reader, key, cJSON_IsArray), *item;
    cJSON_ArrayForEach (item, array) {
        record_require(reader, cJSON_IsString(item));
        if (cJSON_IsString(item))
            strlist_add(&list, item->valuestring);
    }
    return list;
}

StrMap record_map(RecordReader *reader, const char *key)
{
    const cJSON *object = field(reader, key, cJSON_IsObject);
    StrMap map = json_strmap(object);
    record_require(reader, map.count == (size_t)cJSON_GetArraySize(object));
    return map;
}

RecordReader record_part(RecordReader *reader, const char *key)
{
    return (RecordReader){.root = field(reader, key, cJSON_IsObject), .state = RECORD_OK};
}

cJSON *record_new(int version)
{
    cJSON *record = json_new_object();
    json_add_int(record, "v", version);
    return record;
}

void record_add_time(cJSON *record, const char *key, Usec time)
{
    if (time)
        json_add_string(record, key, time_text(time).text);
}

void record_add_count(cJSON *record, const char *key, int count)
{
    if (count)
        json_add_int(record, key, count);
}

void record_add_flag(cJSON *record, const char *key, bool flag)
{
    if (flag)
        json_add_bool(record, key, true);
}

void record_add_string(cJSON *record, const char *key, const char *value)
{
    if (!is_empty(value))
        json_add_string(record, key, value);
}

void record_add_list(cJSON *record, const char *key, const StrList *list)
{
    if (list->count > 0)
        cJSON_AddItemToObject(
            record, key, must(cJSON_CreateStringArray((const char *const *)list->items, (int)list->count)));
}

void record_add_map(cJSON *record, const char *key, const StrMap *map)
{
    if (map->count > 0)
        json_add_strmap(json_ensure_object(record, key), map);
}

const char *record_problem(RecordState state)
{
    return state == RECORD_NEWER ? "is from a newer version of rota" : "cannot be read";
}
