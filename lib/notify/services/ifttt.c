#include "notify/delivery/service.h"

static cJSON *values_of(const Target *target, const char *message)
{
    static const char *const NAMES[] = {"value1", "value2", "value3"};
    cJSON *body = json_new_object();
    for (int number = 1; number <= 3; number++) {
        const char *value = option_or(target, NAMES[number - 1], "");
        if (number == option_integer(target, "titlevalue", 0))
            value = option_or(target, "title", value);
        if (number == option_integer(target, "messagevalue", 2))
            value = message;
        json_add_string(body, NAMES[number - 1], value);
    }
    return body;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    CLEAR(strlist_clear) StrList events = option_list(target, "events");
    if (events.count == 0)
        return error_set(err, -EINVAL, "events is missing");
    if (option(target, "title") && option_integer(target, "titlevalue", 0) == 0)
        TEXT_LIST_ADD(delivery->unused, "title, without titlevalue");
    FOR_EACH (event, events.items, events.count) {
        Request *request = delivery_add(delivery, "https://maker.ifttt.com/trigger");
        request_add_segment(request, *event);
        buffer_add_text(&request->url, "/with/key");
        request_add_segment(request, target->url.host);
        request_take_json(request, values_of(target, delivery->message));
    }
    return require(target->url.host, "the key", err);
}

const Service IFTTT = {
    "ifttt://KEY?events=EVENT,..",
    compose,
    OPTIONS({"events"}, {"value1"}, {"value2"}, {"value3"}, {"messagevalue", OPTION_CHOICE, "1,2,3"},
            {"title"}, {"titlevalue", OPTION_CHOICE, "0,1,2,3"}),
};
