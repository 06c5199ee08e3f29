/* What the stored records have in common: a version, a size limit, and strict fields.
 *
 * Each kind of record has its own versions. An agent leaves a record of a higher version alone, so write the
 * lowest one that holds the content. A field that earlier agents may ignore needs no new version. */
#pragma once

#include "base/json.h"
#include "base/usec.h"

#define RECORD_SIZE_MAX ((size_t)64 * 1024)

typedef enum RecordState {
    RECORD_ABSENT,
    RECORD_OK,
    RECORD_UNREADABLE,
    RECORD_NEWER, /* From a later version: reported, and never rewritten. */
} RecordState;

static inline bool record_is_usable(RecordState state)
{
    return state == RECORD_ABSENT || state == RECORD_OK;
}

/* A UID, a boot ID or a resourceVersion. */
typedef struct Id {
    char text[64];
} Id;

/* Empty for NULL, and for text that does not fit. */
Id id_from(const char *text);
bool id_equal(const Id *a, const Id *b);

/* Reads the fields of one record. A field may be missing, but one of the wrong type or range makes the
 * whole record unreadable. */
typedef struct RecordReader {
    cJSON *owned;
    const cJSON *root;
    RecordState state;
} RecordReader;

/* Both read versions 1 to `newest_version`. `text` is NULL for an absent record. */
RecordReader record_open(const char *text, int newest_version);
RecordReader record_open_json(const cJSON *root, int newest_version);
void record_close(RecordReader *reader);
void record_require(RecordReader *reader, bool condition);
const char *record_string(RecordReader *reader, const char *key);
/* Copies it into an array, as one line that fits. */
#define RECORD_TEXT(reader, key, array) record_text((reader), (key), (array), sizeof(array))
void record_text(RecordReader *reader, const char *key, char *line, size_t size);
Id record_id(RecordReader *reader, const char *key);
/* 0 when missing, or no later than the epoch. */
Usec record_time(RecordReader *reader, const char *key);
int record_count(RecordReader *reader, const char *key);
/* It may be negative. */
int record_integer(RecordReader *reader, const char *key);
bool record_flag(RecordReader *reader, const char *key);
StrList record_list(RecordReader *reader, const char *key);
StrMap record_map(RecordReader *reader, const char *key);
/* A reader of the object under `key`. It owns nothing, and has a state of its own. */
RecordReader record_part(RecordReader *reader, const char *key);

/* Writers leave out what is zero or empty. */
cJSON *record_new(int version);
void record_add_time(cJSON *record, const char *key, Usec time);
void record_add_count(cJSON *record, const char *key, int count);
void record_add_flag(cJSON *record, const char *key, bool flag);
void record_add_string(cJSON *record, const char *key, const char *value);
void record_add_list(cJSON *record, const char *key, const StrList *list);
void record_add_map(cJSON *record, const char *key, const StrMap *map);

/* "cannot be read" or "is from a newer version of rota". */
const char *record_problem(RecordState state);
