#include "notify/template.h"

#include "base/text.h"

/* The letter of the verb at `percent`, or NULL if it is not one of ours. */
static const char *find_verb(const char *percent)
{
    if (percent[1] == '%')
        return percent + 1;
    const char *indexed = after_prefix(percent, "%[1]");
    const char *verb = indexed ? indexed : percent + 1;
    return *verb && strchr("svq", *verb) ? verb : NULL;
}

int template_check(const char *template, Error *err)
{
    for (const char *at = template; (at = strchr(at, '%')); at++) {
        const char *verb = find_verb(at);
        if (!verb)
            return error_set(err, -EINVAL,
                             "\"%.4s\" is not understood: write %%s for the node and %%%% for a percent sign",
                             at);
        at = verb;
    }
    return 0;
}

char *template_expand(const char *template, const char *node)
{
    Buffer message = {0};
    for (const char *at = template; *at; at++) {
        const char *verb = *at == '%' ? find_verb(at) : NULL;
        if (!verb || *verb == '%')
            buffer_add(&message, at, 1);
        else if (*verb == 'q') /* A node's name has nothing to escape. */
            buffer_printf(&message, "\"%s\"", node);
        else
            buffer_add_text(&message, node);
        at = verb ? verb : at;
    }
    return buffer_take(&message);
}
