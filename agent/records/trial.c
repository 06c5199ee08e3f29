#include "records/trial.h"

#include "base/json.h"
#include "base/text.h"

static const char *const STATES[] = {NULL, "open", "passed", "failed", "reverted", "postponed", "stuck"};

Trial trial_decode(RecordReader *record)
{
    RecordReader reader = record_part(record, "trial");
    int state = text_index(STATES, ARRAY_SIZE(STATES), record_string(&reader, "state"));
    Trial trial = {
        .state = state < 0 ? TRIAL_NONE : (TrialState)state,
        .kernel = record_id(&reader, "kernel"),
        .previous = record_id(&reader, "previous"),
        .cycle = record_time(&reader, "cycle"),
        .boot_id = record_id(&reader, "bootID"),
        .repeated = record_flag(&reader, "repeated"),
    };
    RECORD_TEXT(&reader, "cause", trial.cause);
    record_require(record, reader.state == RECORD_OK && (trial.state != TRIAL_NONE || !reader.root));
    return trial;
}

void trial_encode(cJSON *record, const Trial *trial)
{
    if (trial->state == TRIAL_NONE)
        return;
    cJSON *json = json_ensure_object(record, "trial");
    record_add_string(json, "state", STATES[trial->state]);
    record_add_string(json, "kernel", trial->kernel.text);
    record_add_string(json, "previous", trial->previous.text);
    record_add_time(json, "cycle", trial->cycle);
    record_add_string(json, "bootID", trial->boot_id.text);
    record_add_flag(json, "repeated", trial->repeated);
    record_add_string(json, "cause", trial->cause);
}
