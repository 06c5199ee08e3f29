/* One line a message on standard error, as text or JSON. */
#pragma once

#include "base/memory.h"

typedef enum LogFormat {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
} LogFormat;

typedef enum LogLevel {
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
} LogLevel;

typedef struct LogField {
    const char *key;
    const char *value; /* One word. */
} LogField;

void log_set_format(LogFormat format);

/* `fields` is NULL, or ends with a NULL key. */
PRINTF(3) void log_write(LogLevel level, const LogField *fields, const char *format, ...);

#define log_info(...) log_write(LEVEL_INFO, NULL, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, NULL, __VA_ARGS__)
#define log_error(...) log_write(LEVEL_ERROR, NULL, __VA_ARGS__)
