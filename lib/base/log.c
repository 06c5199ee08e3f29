#include "base/log.h"

#include <stdio.h>

#include "base/json.h"
#include "base/loop.h"
#include "base/text.h"

static LogFormat chosen_format;

void log_set_format(LogFormat format)
{
    chosen_format = format;
}

void log_write(LogLevel level, const LogField *fields, const char *format, ...)
{
    static const char *const LEVELS[] = {"info", "warning", "error"};

    char message[2048];
    va_list args;
    va_start(args, format);
    text_vformat(message, sizeof(message), format, args);
    va_end(args);
    TimeText now = time_text_micro(clock_realtime());

    CLEAR(buffer_clear) Buffer line = {0};
    if (chosen_format == LOG_FORMAT_JSON) {
        CLEANUP(cJSON_Delete) cJSON *object = json_new_object();
        json_add_string(object, "time", now.text);
        json_add_string(object, "level", LEVELS[level]);
        json_add_string(object, "msg", message);
        for (; fields && fields->key; fields++)
            json_add_string(object, fields->key, fields->value);
        CLEANUP(free) char *text = json_print(object);
        buffer_add_text(&line, text);
    } else {
        buffer_printf(&line, "%s %s %s", now.text, LEVELS[level], message);
        for (; fields && fields->key; fields++) {
            char value[512];
            TEXT_COPY(value, fields->value);
            buffer_printf(&line, " %s=%s", fields->key, value);
        }
    }
    buffer_add_text(&line, "\n");
    fputs(buffer_text(&line), stderr);
}
