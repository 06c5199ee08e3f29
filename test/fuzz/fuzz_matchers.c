/* Matchers that pass the check can be filled in with any node's name. */
#include "fuzz.h"

#include "alertmanager/matchers.h"

static void fuzz(char *text)
{
    Error err;
    CLEANUP(cJSON_Delete) cJSON *matchers = NULL;
    if (matchers_check(text, &err) < 0)
        ASSERT(is_clean_line(err.text));
    else
        ASSERT(matchers_parse(text, "n1.example", &matchers, &err) == 0 && cJSON_GetArraySize(matchers) > 0);
}
