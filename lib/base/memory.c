#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void assert_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "rota: bug at %s:%d: %s\n", file, line, condition);
    abort();
}

void *must(void *allocated)
{
    if (!allocated) {
        fputs("rota: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    size_t bytes;
    return must(__builtin_mul_overflow(count ? count : 1, size, &bytes) ? NULL : realloc(old, bytes));
}

char *xstrdup(const char *text)
{
    return text ? must(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    return must(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

void str_replace(char **slot, const char *text)
{
    char *copy = xstrdup(text);
    free(*slot);
    *slot = copy;
}
