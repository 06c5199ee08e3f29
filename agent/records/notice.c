#include "records/notice.h"

#include "base/text.h"

Notice notice_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text);
    Notice notice = {.annotated = record_flag(&reader, "annotated")};
    const char *taint = record_string(&reader, "taint");
    TEXT_COPY(notice.taint, taint ? taint : "");
    if (reader.state != RECORD_OK)
        notice = (Notice){0};
    notice.state = reader.state;
    return notice;
}

char *notice_encode(const Notice *notice)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new();
    record_add_string(record, "taint", notice->taint);
    if (notice->annotated)
        json_add_bool(record, "annotated", true);
    return json_print(record);
}
