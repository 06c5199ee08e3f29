/* Puts the cluster's name into a message, so that no service takes it for markup. No I/O.
 * With no name, the message stays as it is. The caller owns each result. */
#pragma once

#include "base/text.h"

typedef enum Markup {
    MARKUP_NONE,
    MARKUP_HTML, /* Slack has the same three escapes. */
    MARKUP_MARKDOWN,
    MARKUP_TELEGRAM_MARKDOWN,
    MARKUP_TELEGRAM_MARKDOWN_V2,
} Markup;

/* Adds `text` so that it shows as it is written. */
void buffer_add_escaped(Buffer *buffer, const char *text, Markup markup);

/* "[NAME] MESSAGE". Only the prefix is escaped, since a template may use markup on purpose. */
char *cluster_name_prefix(const char *name, const char *message, Markup markup);
/* For a message that is a request's whole body. JSON stays JSON: an object gets the prefix in its "text",
 * "content" or "message", or else the field "cluster". Anything else gets the prefix. */
char *cluster_name_in_body(const char *name, const char *message, Markup markup);
/* For a service that shows only the fields that it knows. `key` is added if the JSON object lacks it. */
char *cluster_name_in_field(const char *name, const char *message, const char *key, Markup markup);
