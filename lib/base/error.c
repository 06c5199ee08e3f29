#include "base/error.h"

#include <stdarg.h>

#include "base/text.h"

void error_fill(Error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(err->text, sizeof(err->text), format, args);
    va_end(args);
    err->code = code;
}

void error_prefix(Error *err, const char *format, ...)
{
    char attempt[sizeof(err->text)];
    va_list args;
    va_start(args, format);
    text_vformat(attempt, sizeof(attempt), format, args);
    va_end(args);
    TEXT_FORMAT(err->text, "%s: %s", attempt, err->text);
}
