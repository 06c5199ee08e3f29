/* A search of alert names with a regular expression, which reads Go's syntax as Go does. */
#pragma once

#include "base/error.h"

typedef struct AlertFilter AlertFilter;

[[nodiscard]] int alert_filter_new(const char *pattern, AlertFilter **ret, Error *err);
void alert_filter_free(AlertFilter *filter);

/* 1 if the pattern occurs in `name`, else 0. Fails when the search takes too many steps. */
[[nodiscard]] int alert_filter_matches(const AlertFilter *filter, const char *name, Error *err);
