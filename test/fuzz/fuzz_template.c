/* Any text is safe to expand, and any text with its percent signs doubled is a template for itself. */
#include "fuzz.h"

#include "notify/template.h"

static void fuzz(char *text)
{
    Error err;
    if (template_check(text, &err) < 0)
        ASSERT(is_clean_line(err.text));
    free(template_expand(text, "%n%s"));

    CLEAR(buffer_clear) Buffer doubled = {0};
    for (const char *at = text; *at; at++)
        buffer_add(&doubled, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    ASSERT(template_check(buffer_text(&doubled), &err) == 0);
    CLEANUP(free) char *message = template_expand(buffer_text(&doubled), "node");
    ASSERT(streq(message, text));
}
