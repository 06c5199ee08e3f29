/* The matchers of one silence, as Alertmanager's users write them: alertname="TargetDown", job=~"node.*".
 * In a value, %s stands for a name that is filled in. No I/O. */
#pragma once

#include "base/json.h"

#define MATCHERS_MAX 16

/* The array that Alertmanager's API takes. In a regular expression `name` matches only itself. The caller
 * owns *ret. */
[[nodiscard]] int matchers_parse(const char *text, const char *name, cJSON **ret, Error *err);

/* Also fails if they would mute nearly every alert. */
[[nodiscard]] int matchers_check(const char *text, Error *err);
