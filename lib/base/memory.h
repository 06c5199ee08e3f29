/* Allocation and ownership. Running out of memory aborts, since a restart is always safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Visits `count` elements through the pointer `item`. */
#define FOR_EACH(item, array, count)                                                                  \
    for (size_t item##_index = 0, item##_go = 1; item##_go && item##_index < (count); item##_index++) \
        for (__typeof__ (&(array)[0])(item) = (item##_go = 0, &(array)[item##_index]); !item##_go;    \
             item##_go = 1)

/* CLEANUP(thing_free) on a pointer calls thing_free at the end of its scope, unless TAKE emptied it. */
#define DEFINE_CLEANUP(Type, function)                                \
    static inline void function##_at_exit(__typeof__(Type) **pointer) \
    {                                                                 \
        if (*pointer)                                                 \
            function(*pointer);                                       \
    }
#define CLEANUP(function) __attribute__((cleanup(function##_at_exit)))
/* CLEAR(thing_clear) on a struct calls thing_clear with its address at the end of its scope. */
#define CLEAR(function) __attribute__((cleanup(function)))
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline void free_at_exit(void *pointer)
{
    free(*(void **)pointer);
}

/* For bugs, never for input. It stays in release builds. */
#define ASSERT(condition) ((condition) ? (void)0 : assert_failed(#condition, __FILE__, __LINE__))
_Noreturn void assert_failed(const char *condition, const char *file, int line);

/* Aborts if another library's allocator returned NULL. */
__attribute__((returns_nonnull)) void *must(void *allocated);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull)) PRINTF(1) char *xasprintf(const char *format, ...);

/* Frees *slot and puts a copy of `text`, which may be NULL, in its place. */
void str_replace(char **slot, const char *text);
