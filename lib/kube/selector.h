/* Label selectors, as text and as objects hold them. No I/O. */
#pragma once

#include "base/json.h"

typedef struct Requirement {
    char *key;
    enum {
        LABEL_IN,
        LABEL_NOT_IN,
        LABEL_EXISTS,
        LABEL_ABSENT,
        LABEL_BELOW,
        LABEL_ABOVE
    } test;
    StrList values;
} Requirement;

/* Zeroed, it matches everything. */
typedef struct Selector {
    Requirement *items;
    size_t count;
} Selector;

/* As in "app=web,tier in (a, b)". */
[[nodiscard]] int selector_parse(const char *text, Selector *ret, Error *err);
[[nodiscard]] int check_selector(const char *text, Error *err);
/* From matchLabels and matchExpressions. A missing one matches nothing. */
Selector selector_decode(const cJSON *json);
/* These take one of the two, under whatever name an object has it. */
void selector_add_labels(Selector *selector, const cJSON *labels);
void selector_add_expressions(Selector *selector, const cJSON *expressions);
bool selector_matches(const Selector *selector, const StrMap *labels);
void selector_clear(Selector *selector);
