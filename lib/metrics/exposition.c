#include "metrics/exposition.h"

static void add_label(Buffer *out, const char *name, const char *value)
{
    buffer_printf(out, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            buffer_add_text(out, "\\");
        buffer_add(out, *value == '\n' ? "n" : value, 1);
    }
    buffer_add_text(out, "\"");
}

void exposition_begin(Exposition *exposition, const char *name, const char *type, const char *help)
{
    exposition->name = name;
    buffer_printf(exposition->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_sample(Exposition *exposition, const char *label, const char *label_value, double value)
{
    Buffer *out = exposition->out;
    buffer_printf(out, "%s{", exposition->name);
    add_label(out, exposition->common_label, exposition->common_value);
    if (label) {
        buffer_add_text(out, ",");
        add_label(out, label, label_value);
    }
    buffer_printf(out, "} %.15g\n", value);
}
