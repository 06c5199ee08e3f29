#include "options/print.h"

#include "options/given.h"

#define HELP_INDENT 6
#define HELP_WIDTH 80
#define SOURCE_COLUMN 48

static void add_usage(Buffer *text, const Flag *flag)
{
    buffer_printf(text, "--%s", flag->name);
    for (size_t i = 0; flag->choices && flag->choices[i]; i++)
        buffer_printf(text, "%c%s", i == 0 ? '=' : '|', flag->choices[i]);
    if (flag->type->placeholder && !flag->choices)
        buffer_printf(text, "=%s", flag->type->placeholder);
}

/* `mark` goes around a value. */
static void add_description(Buffer *text, const Flag *flag, const char *mark)
{
    buffer_printf(text, "%s%s", flag->help, flag->repetition == ONCE ? "" : " Repeatable.");
    if (flag->example)
        buffer_printf(text, " Example: %s%s%s", mark, flag->example, mark);
}

static void print_wrapped(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " ");
        for (size_t next; text[length] &&
                          (next = length + 1 + strcspn(text + length + 1, " ")) <= HELP_WIDTH - HELP_INDENT;)
            length = next;
        fprintf(out, "%*s%.*s\n", HELP_INDENT, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void options_print_help(FILE *out)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        CLEAR(buffer_clear) Buffer usage = {0};
        CLEAR(buffer_clear) Buffer description = {0};
        add_usage(&usage, flag);
        add_description(&description, flag, "");
        if (flag->fallback && flag->type->placeholder)
            buffer_printf(&usage, " (default: %s)", flag->fallback);
        if (flag->section)
            fprintf(out, "%s%s\n", flag == FLAGS ? "" : "\n", flag->section);
        fprintf(out, "  %s\n", usage.data);
        print_wrapped(out, description.data);
    }
    fputs("\nEach flag has a variable that overrides it: KURED_LOCK_TTL for --lock-ttl.\n"
          "Durations are written like 90s, 1h30m or 7d.\n",
          out);
}

static void print_cell(FILE *out, const char *mark, const char *text)
{
    fprintf(out, " %s", mark);
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '|' ? "\\" : "", *text);
    fprintf(out, "%s |", mark);
}

void options_print_reference(FILE *out)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        CLEAR(buffer_clear) Buffer usage = {0};
        CLEAR(buffer_clear) Buffer description = {0};
        add_usage(&usage, flag);
        add_description(&description, flag, "`");
        if (flag->section)
            fprintf(out, "\n## %s\n\n| Flag | Default | Meaning |\n|---|---|---|\n", flag->section);
        fputs("|", out);
        print_cell(out, "`", usage.data);
        print_cell(out, flag->fallback ? "`" : "", flag->fallback ? flag->fallback : "");
        print_cell(out, "", description.data);
        fputs("\n", out);
    }
}

static void print_value(FILE *out, const Flag *flag, const GivenFlag *each, const char *value)
{
    Source source = each->source;
    CLEANUP(free) char *shown = given_shown(flag, each, value);
    char line[TEXT_SIZE_MAX];
    TEXT_FORMAT(line, "--%s=%s", flag->name, shown);
    if (source == SOURCE_ARGUMENT)
        fprintf(out, "%s\n", line);
    else if (source == SOURCE_VARIABLE)
        fprintf(out, "%-*s # %s\n", SOURCE_COLUMN, line, flag_variable(flag).text);
    else
        fprintf(out, "%-*s # %s\n", SOURCE_COLUMN, line, source == SOURCE_IMPLIED ? "implied" : "default");
}

void options_print_effective(FILE *out, const Settings *settings)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const GivenFlag *each = &settings->given[flag - FLAGS];
        if (each->values.count == 0 || flag->repetition == BY_COMMAS) {
            CLEAR(buffer_clear) Buffer list = {0};
            FOR_EACH (value, each->values.items, each->values.count)
                buffer_printf(&list, "%s%s", list.length > 0 ? "," : "", *value);
            print_value(out, flag, each, buffer_text(&list));
        } else {
            FOR_EACH (value, each->values.items, each->values.count)
                print_value(out, flag, each, *value);
        }
    }
}
