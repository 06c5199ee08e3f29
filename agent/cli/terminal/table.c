#include "cli/terminal/table.h"

#include <stdio.h>

#include "base/array.h"

#define LINE_SIZE_MAX 2048
#define GAP 2

void table_add_row(Table *table)
{
    ARRAY_APPEND(table->rows, table->count, (StrList){0});
}

void table_add_cell(Table *table, const char *format, ...)
{
    char cell[LINE_SIZE_MAX];
    va_list args;
    va_start(args, format);
    text_vformat(cell, sizeof(cell), format, args);
    va_end(args);
    ASSERT(table->rows[table->count - 1].count < TABLE_COLUMNS_MAX);
    strlist_add(&table->rows[table->count - 1], cell);
}

void table_add_heading(Table *table, const char *const *names, size_t count)
{
    table_add_row(table);
    FOR_EACH (name, names, count)
        if (*name)
            table_add_cell(table, "%s", *name);
}

void table_write(Table *table, int width, Buffer *out)
{
    FOR_EACH (row, table->rows, table->count)
        for (size_t i = 0; i + 1 < row->count; i++)
            table->widths[i] = (int)usec_max(table->widths[i], (Usec)strlen(row->items[i]));

    FOR_EACH (row, table->rows, table->count) {
        CLEAR(buffer_clear) Buffer line = {0};
        for (size_t i = 0; i < row->count; i++)
            buffer_printf(&line, "%-*s", i + 1 < row->count ? table->widths[i] + GAP : 0, row->items[i]);
        add_line(out, width, "%s", buffer_text(&line));
    }
}

void table_clear(Table *table)
{
    FOR_EACH (row, table->rows, table->count)
        strlist_clear(row);
    free(table->rows);
}

void add_line(Buffer *out, int width, const char *format, ...)
{
    char line[LINE_SIZE_MAX];
    va_list args;
    va_start(args, format);
    text_vformat(line, width >= 20 && (size_t)width < sizeof(line) ? (size_t)width + 1 : sizeof(line), format,
                 args);
    va_end(args);
    size_t length = strlen(line);
    while (length > 0 && line[length - 1] == ' ')
        length--;
    buffer_printf(out, "%.*s\n", (int)length, line);
}

TimeText age_text(Usec now, Usec then, const char *suffix)
{
    static const struct {
        Usec from, size;
        char letter;
    } UNITS[] = {
        {2 * DAYS, DAYS, 'd'}, {2 * HOURS, HOURS, 'h'}, {2 * MINUTES, MINUTES, 'm'}, {0, SECONDS, 's'}};
    TimeText out = {"-"};
    if (!then)
        return out;
    Usec passed = usec_max(now - then, 0);
    FOR_EACH (unit, UNITS, ARRAY_SIZE(UNITS))
        if (passed >= unit->from) {
            TEXT_FORMAT(out.text, "%lld%c%s", (long long)(passed / unit->size), unit->letter, suffix);
            break;
        }
    return out;
}

int print_text(const char *text, Error *err)
{
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        return error_set(err, -errno, "cannot write: %s", strerror(errno));
    return 0;
}
