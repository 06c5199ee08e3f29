/* Watches and lists: the pieces do not matter, and a list that is taken has lost no item. */
#include "fuzz.h"

#include "base/splitter.h"

#define OBJECT_SIZE_MAX 512

static bool count_object([[maybe_unused]] const cJSON *object, void *count)
{
    ++*(int *)count;
    return true;
}

/* The number of objects, or -1 for a failure. */
static int split_in_steps(const char *text, size_t step, const char *const *arrays)
{
    Error err;
    int count = 0;
    CLEAR(splitter_clear) Splitter splitter = {arrays, OBJECT_SIZE_MAX, count_object, &count, "m"};
    for (size_t at = 0, length = strlen(text); at < length; at += step)
        if (splitter_feed(&splitter, text + at, strnlen(text + at, step), &err) < 0) {
            cJSON_Delete(splitter_failed_object(&splitter));
            return -1;
        }
    CLEANUP(cJSON_Delete) cJSON *envelope = NULL;
    return arrays && splitter_finish(&splitter, &envelope, &err) < 0 ? -1 : count;
}

static void fuzz(char *text)
{
    static const char *const ITEMS[] = {"items", NULL};
    ASSERT(split_in_steps(text, strlen(text), NULL) == split_in_steps(text, 1, NULL));
    int count = split_in_steps(text, strlen(text), ITEMS);
    ASSERT(count == split_in_steps(text, 1, ITEMS));

    Error err;
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (count >= 0 && json_parse(text, strlen(text), &list, &err) == 0)
        ASSERT(count >= cJSON_GetArraySize(json_member(list, "items")));
}
