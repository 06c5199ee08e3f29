/* Prometheus's text format. No I/O. */
#pragma once

#include "base/text.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct Exposition {
    Buffer *out;
    const char *common_label, *common_value; /* On every sample. */
    const char *name;                        /* Of the metric being written. */
} Exposition;

/* `type` is "gauge" or "counter". */
void exposition_begin(Exposition *exposition, const char *name, const char *type, const char *help);
/* `label` may be NULL. */
void exposition_sample(Exposition *exposition, const char *label, const char *label_value, double value);
