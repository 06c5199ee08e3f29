/* Columns for a terminal. What others wrote reaches it with no control characters. */
#pragma once

#include "base/collections.h"
#include "base/text.h"
#include "base/usec.h"

#define TABLE_COLUMNS_MAX 16

/* Starts zeroed, but for the least widths. */
typedef struct Table {
    int widths[TABLE_COLUMNS_MAX];
    StrList *rows;
    size_t count;
} Table;

void table_add_row(Table *table);
/* To the last row. A row's last cell does not widen its column, so it may run on. */
PRINTF(2) void table_add_cell(Table *table, const char *format, ...);
void table_add_heading(Table *table, const char *const *names, size_t count);
/* A `width` of 0 is no limit. */
void table_write(Table *table, int width, Buffer *out);
void table_clear(Table *table);

PRINTF(3) void add_line(Buffer *out, int width, const char *format, ...);
/* In its largest unit, as kubectl shows ages, or "-" if `then` is 0. */
TimeText age_text(Usec now, Usec then, const char *suffix);

static inline const char *or_dash(const char *text)
{
    return is_empty(text) ? "-" : text;
}

/* To standard output. A reader that has gone gives -EPIPE. */
[[nodiscard]] int print_text(const char *text, Error *err);
