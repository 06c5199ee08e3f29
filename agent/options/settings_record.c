#include "options/settings_record.h"

#include "base/file.h"
#include "options/options.h"
#include "records/record.h"

#define SETTINGS_VERSION 1

static const char *const SOURCES[SOURCE_COUNT] = {"default", "implied", "argument", "variable"};

static bool is_public(const Flag *flag, const GivenFlag *each)
{
    if (flag->publicity == PUBLIC || each->source == SOURCE_DEFAULT)
        return true;
    CLEANUP(free) char *shown = flag->publicity == IF_ORIGIN ? flag->type->hide(each->values.items[0]) : NULL;
    return shown && !strstr(shown, HIDDEN);
}

char *settings_encode(const Settings *settings, Secrecy secrecy)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new(SETTINGS_VERSION);
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const GivenFlag *each = &settings->given[flag - FLAGS];
        if (each->values.count == 0)
            continue;
        cJSON *group = json_ensure_object(record, SOURCES[each->source]);
        if (secrecy == WITH_SECRETS || is_public(flag, each))
            record_add_list(group, flag->name, &each->values);
        else
            json_add_string(group, flag->name, NULL);
    }
    json_add_int(record, "prometheus", settings->prometheus_digest);
    record_add_list(record, "warnings", &settings->warnings);

    CLEANUP(free) char *text = json_print(record);
    if (secrecy == WITH_SECRETS || strlen(text) <= PUBLISHED_SIZE_MAX)
        return TAKE(text);
    CLEANUP(cJSON_Delete) cJSON *excuse = record_new(SETTINGS_VERSION);
    record_add_flag(excuse, "tooLarge", true);
    return json_print(excuse);
}

static void decode_flag(RecordReader *group, const Flag *flag, Source source, GivenFlag *each)
{
    strlist_clear(&each->values);
    *each = (GivenFlag){record_list(group, flag->name), source};
    each->hidden = each->values.count == 0;
    if (each->hidden && flag->type->stand_in)
        strlist_add(&each->values, flag->type->stand_in);
    size_t most = flag->repetition == ONCE ? 1 : FLAG_VALUES_MAX;
    record_require(group, each->values.count > 0 && each->values.count <= most);
}

int settings_decode(const char *text, Settings **ret, Error *err)
{
    CLEAR(record_close) RecordReader reader = record_open(text, SETTINGS_VERSION);
    if (record_flag(&reader, "tooLarge"))
        return error_set(err, -E2BIG, "they take more than %zu KiB", PUBLISHED_SIZE_MAX / 1024);

    CLEANUP(given_free) Given *given = xcalloc(FLAG_COUNT, sizeof(*given));
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        RecordReader group = record_part(&reader, SOURCES[source]);
        const cJSON *item;
        cJSON_ArrayForEach (item, group.root) {
            const Flag *flag = flag_find(item->string);
            if (flag)
                decode_flag(&group, flag, source, &given[flag - FLAGS]);
            else if (source != SOURCE_DEFAULT)
                return error_set(err, -EBADMSG, "--%s is from a newer version of rota", item->string);
        }
        record_require(&reader, group.state == RECORD_OK && (group.root || source != SOURCE_DEFAULT));
    }
    int digest = record_integer(&reader, "prometheus");
    CLEAR(strlist_clear) StrList warnings = record_list(&reader, "warnings");
    if (reader.state != RECORD_OK)
        return error_set(err, -EBADMSG, "their record %s", record_problem(reader.state));
    if (settings_from_given(TAKE(given), ret, err) < 0)
        return err->code;

    /* These two depend on values that may be hidden. */
    (*ret)->prometheus_digest = digest;
    strlist_clear(&(*ret)->warnings);
    (*ret)->warnings = strlist_copy(&warnings);
    return 0;
}

int settings_read_own(Settings **ret, Error *err)
{
    CLEANUP(free) char *text = NULL;
    if (file_read_text(OWN_SETTINGS_FILE, RECORD_SIZE_MAX, &text, err) < 0 ||
        settings_decode(text, ret, err) < 0)
        return error_wrap(err, "no agent has left its settings here");
    return 0;
}
