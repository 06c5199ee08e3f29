/* kured's message templates: Go format strings with the node's name as their one argument. */
#pragma once

#include "base/error.h"

/* Fails for a verb other than %s, %v, %q, %[1]s and %%. */
[[nodiscard]] int template_check(const char *template, Error *err);
/* Every verb gives the name, and a template may have none. What is no verb stays as it is. The caller owns
 * the result. */
char *template_expand(const char *template, const char *node);
