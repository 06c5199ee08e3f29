#include "kube/selector.h"

#include "base/array.h"
#include "base/text.h"
#include "kube/names.h"

#define BLANKS " \t\r\n"

static Requirement *append(Selector *selector, const char *key)
{
    return ARRAY_APPEND(selector->items, selector->count, (Requirement){xstrdup(key), LABEL_IN});
}

void selector_clear(Selector *selector)
{
    FOR_EACH (requirement, selector->items, selector->count) {
        free(requirement->key);
        strlist_clear(&requirement->values);
    }
    free(selector->items);
    *selector = (Selector){0};
}

/* Moves past `symbol` if it comes next. */
static bool take(const char **cursor, const char *symbol)
{
    const char *rest = after_prefix(*cursor + strspn(*cursor, BLANKS), symbol);
    if (rest)
        *cursor = rest;
    return rest;
}

static char *take_word(const char **cursor)
{
    *cursor += strspn(*cursor, BLANKS);
    char *word = xstrndup(*cursor, strcspn(*cursor, BLANKS "=!(),<>"));
    *cursor += strlen(word);
    return word;
}

static int take_value(const char **cursor, Requirement *requirement, Error *err)
{
    CLEANUP(free) char *word = take_word(cursor);
    strlist_add(&requirement->values, word);
    if (requirement->test != LABEL_BELOW && requirement->test != LABEL_ABOVE)
        return check_label_value(word, err);
    if (!*word || word[strspn(word, "0123456789")])
        return error_set(err, -EINVAL, "< and > need a whole number, not \"%s\"", word);
    return 0;
}

static int take_requirement(const char **cursor, Selector *selector, Error *err)
{
    static const struct {
        const char *symbol;
        int test;
        bool takes_list;
    } OPERATORS[] = {
        {"==", LABEL_IN},   {"=", LABEL_IN},        {"!=", LABEL_NOT_IN},         {"<", LABEL_BELOW},
        {">", LABEL_ABOVE}, {"in", LABEL_IN, true}, {"notin", LABEL_NOT_IN, true}};
    bool negated = take(cursor, "!");
    CLEANUP(free) char *key = take_word(cursor);
    if (check_label_key(key, err) < 0)
        return err->code;
    Requirement *requirement = append(selector, key);
    requirement->test = negated ? LABEL_ABSENT : LABEL_EXISTS;

    size_t found = 0;
    while (!negated && found < ARRAY_SIZE(OPERATORS) && !take(cursor, OPERATORS[found].symbol))
        found++;
    if (negated || found == ARRAY_SIZE(OPERATORS))
        return 0;
    requirement->test = OPERATORS[found].test;
    if (!OPERATORS[found].takes_list)
        return take_value(cursor, requirement, err);

    if (!take(cursor, "("))
        return error_set(err, -EINVAL, "\"in\" and \"notin\" need their values in parentheses");
    do {
        if (take_value(cursor, requirement, err) < 0)
            return err->code;
    } while (take(cursor, ","));
    return take(cursor, ")") ? 0 : error_set(err, -EINVAL, "a ')' is missing");
}

int selector_parse(const char *text, Selector *ret, Error *err)
{
    CLEAR(selector_clear) Selector selector = {0};
    const char *cursor = text;
    do {
        if (take_requirement(&cursor, &selector, err) < 0)
            return error_wrap(err, "in the selector \"%s\"", text);
    } while (take(&cursor, ","));
    cursor += strspn(cursor, BLANKS);
    if (*cursor)
        return error_set(err, -EINVAL, "in the selector \"%s\": \"%s\" is out of place", text, cursor);
    *ret = selector;
    selector = (Selector){0};
    return 0;
}

int check_selector(const char *text, Error *err)
{
    CLEAR(selector_clear) Selector selector = {0};
    return selector_parse(text, &selector, err);
}

void selector_add_labels(Selector *selector, const cJSON *labels)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, labels)
        if (item->string && cJSON_IsString(item))
            strlist_add(&append(selector, item->string)->values, item->valuestring);
}

void selector_add_expressions(Selector *selector, const cJSON *expressions)
{
    static const char *const OPERATORS[] = {[LABEL_IN] = "In",         [LABEL_NOT_IN] = "NotIn",
                                            [LABEL_EXISTS] = "Exists", [LABEL_ABSENT] = "DoesNotExist",
                                            [LABEL_BELOW] = "Lt",      [LABEL_ABOVE] = "Gt"};
    const cJSON *item, *value;
    cJSON_ArrayForEach (item, expressions) {
        Requirement *requirement = append(selector, json_string_or(item, "key", ""));
        int test = text_index(OPERATORS, ARRAY_SIZE(OPERATORS), json_string_or(item, "operator", ""));
        if (test < 0)
            continue;
        cJSON_ArrayForEach (value, json_member(item, "values"))
            if (cJSON_IsString(value))
                strlist_add(&requirement->values, value->valuestring);
        if (test < LABEL_BELOW || requirement->values.count > 0)
            requirement->test = test;
    }
}

Selector selector_decode(const cJSON *json)
{
    Selector selector = {0};
    if (!cJSON_IsObject(json))
        append(&selector, "");
    selector_add_labels(&selector, json_member(json, "matchLabels"));
    selector_add_expressions(&selector, json_member(json, "matchExpressions"));
    return selector;
}

static bool meets(const Requirement *requirement, const char *value)
{
    if (!value)
        return requirement->test == LABEL_ABSENT || requirement->test == LABEL_NOT_IN;
    if (requirement->test == LABEL_EXISTS || requirement->test == LABEL_ABSENT)
        return requirement->test == LABEL_EXISTS;
    if (requirement->test == LABEL_IN || requirement->test == LABEL_NOT_IN)
        return strlist_has(&requirement->values, value) == (requirement->test == LABEL_IN);

    char *end;
    long long number = strtoll(value, &end, 10), bound = strtoll(requirement->values.items[0], NULL, 10);
    return *value && !*end && (requirement->test == LABEL_BELOW ? number < bound : number > bound);
}

bool selector_matches(const Selector *selector, const StrMap *labels)
{
    FOR_EACH (requirement, selector->items, selector->count)
        if (!meets(requirement, strmap_get(labels, requirement->key)))
            return false;
    return true;
}
