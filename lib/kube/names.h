/* Kubernetes' rules for names and labels, so that a mistake shows before it is sent. */
#pragma once

#include "base/error.h"

[[nodiscard]] int check_object_name(const char *text, Error *err);
[[nodiscard]] int check_namespace(const char *text, Error *err);
/* `what` is as in "a namespace". */
[[nodiscard]] int check_dns_label(const char *text, const char *what, Error *err);
/* A taint's key too. */
[[nodiscard]] int check_label_key(const char *text, Error *err);
[[nodiscard]] int check_label_value(const char *text, Error *err);
[[nodiscard]] int check_annotation_key(const char *text, Error *err);
