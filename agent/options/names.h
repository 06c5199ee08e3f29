/* Kubernetes' rules for names, labels and selectors, so that a mistake shows at start and not in mid-cycle.
 */
#pragma once

#include "base/error.h"

[[nodiscard]] int check_object_name(const char *text, Error *err);
[[nodiscard]] int check_namespace(const char *text, Error *err);
[[nodiscard]] int check_pool_name(const char *text, Error *err);
/* A taint's key too. */
[[nodiscard]] int check_label_key(const char *text, Error *err);
[[nodiscard]] int check_label_value(const char *text, Error *err);
[[nodiscard]] int check_annotation_key(const char *text, Error *err);
[[nodiscard]] int check_selector(const char *text, Error *err);
