/* A Node, its metadata, or a row of a table. */
#include "fuzz.h"

#include "records/node.h"

static void fuzz(char *text)
{
    Error err;
    CLEANUP(cJSON_Delete) cJSON *json = NULL;
    CLEAR(node_clear) Node node = {0};
    if (json_parse(text, strlen(text), &json, &err) < 0 || node_decode(json, &node, &err) < 0)
        return;
    CLEAR(node_clear) Node copy = node_copy(&node);
    ASSERT(node.name && streq(copy.name, node.name) && node_is_in_cycle(&copy) == node_is_in_cycle(&node));
    ASSERT(is_clean_line(copy.condition.message));
}
