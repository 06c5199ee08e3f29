/* The answer does not depend on how the reply is cut into pieces, and a no hides no series. */
#include "fuzz.h"

#include "prometheus/reply.h"

#define DETAIL_SIZE 768

static Answer read_in_steps(const char *text, size_t step, const AlertRules *rules, char detail[DETAIL_SIZE])
{
    CLEAR(reply_clear) Reply reply;
    reply_init(&reply, rules);
    for (size_t at = 0, length = strlen(text); at < length; at += step)
        reply_feed(&reply, text + at, strnlen(text + at, step));
    return reply_finish(&reply, detail, DETAIL_SIZE);
}

static void fuzz(char *text)
{
    const AlertRules *const RULES[] = {NULL, &(AlertRules){.firing_only = true}};
    FOR_EACH (rules, RULES, ARRAY_SIZE(RULES)) {
        char whole[DETAIL_SIZE], pieces[DETAIL_SIZE];
        Answer answer = read_in_steps(text, strlen(text), *rules, whole);
        ASSERT(read_in_steps(text, 3, *rules, pieces) == answer && streq(whole, pieces) &&
               is_clean_line(whole));

        Error err;
        CLEANUP(cJSON_Delete) cJSON *root = NULL;
        if (answer == ANSWER_NO && !*rules && json_parse(text, strlen(text), &root, &err) == 0)
            ASSERT(cJSON_GetArraySize(json_at(root, "data.result")) == 0);
    }
}
