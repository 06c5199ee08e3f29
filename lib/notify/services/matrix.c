/* Each step needs the reply to the one before: log in, find the rooms, send to each. */
#include <inttypes.h>

#include "notify/delivery/service.h"

static Request *add_call(Delivery *delivery, const Target *target, const char *endpoint)
{
    return delivery_add(delivery, "%s://%s/_matrix/client/v3/%s", option_scheme(target), target->url.host,
                        endpoint);
}

static void add_token(Request *request, const Delivery *delivery, const Target *target)
{
    request_set_authorization(request, "Bearer",
                              delivery->session ? delivery->session : target->url.password);
}

static int send_to_room(Delivery *delivery, const Target *target, const char *room, Error *err)
{
    if (require(room, "the room's ID", err) < 0)
        return err->code;
    Request *request = add_call(delivery, target, "rooms");
    request_add_segment(request, room);
    /* The server drops a message whose transaction ID it has seen from this device. */
    buffer_printf(&request->url, "/send/m.room.message/%016" PRIx64 "%016" PRIx64, delivery->id,
                  text_hash(TEXT_HASH_START, room));
    request->method = xstrdup("PUT");
    add_token(request, delivery, target);
    cJSON *body = json_new_object();
    json_add_string(body, "msgtype", "m.text");
    json_add_string(body, "body", delivery->message);
    request_take_json(request, body);
    return 0;
}

static int on_joined(Delivery *delivery, const Target *target, const cJSON *reply, Error *err)
{
    return send_to_room(delivery, target, json_string(reply, "room_id"), err);
}

static int on_room_list(Delivery *delivery, const Target *target, const cJSON *reply, Error *err)
{
    const cJSON *rooms = json_member(reply, "joined_rooms"), *room;
    if (cJSON_GetArraySize(rooms) == 0 || cJSON_GetArraySize(rooms) > DELIVERY_REQUESTS_MAX)
        return error_set(err, -EIO, "the account is in no room, or in more than %d: set rooms",
                         DELIVERY_REQUESTS_MAX);
    cJSON_ArrayForEach (room, rooms)
        if (send_to_room(delivery, target, cJSON_GetStringValue(room), err) < 0)
            return err->code;
    return 0;
}

static void find_rooms(Delivery *delivery, const Target *target)
{
    CLEAR(strlist_clear) StrList rooms = option_list(target, "rooms");
    if (rooms.count == 0) {
        Request *request = add_call(delivery, target, "joined_rooms");
        add_token(request, delivery, target);
        request->on_reply = on_room_list;
    }
    FOR_EACH (room, rooms.items, rooms.count) {
        CLEANUP(free) char *name = xasprintf("%s%s", strchr("#!", **room) ? "" : "#", *room);
        Request *request = add_call(delivery, target, "join");
        request_add_segment(request, name);
        add_token(request, delivery, target);
        request_take_json(request, json_new_object());
        request->on_reply = on_joined;
    }
}

static int on_login(Delivery *delivery, const Target *target, const cJSON *reply, Error *err)
{
    if (require(json_string(reply, "access_token"), "the login's token", err) < 0)
        return err->code;
    str_replace(&delivery->session, json_string(reply, "access_token"));
    find_rooms(delivery, target);
    return 0;
}

/* A login ends the other tokens of its device, so neither two agents nor two URLs may share one. */
static char *device_id(const Delivery *delivery, const Target *target)
{
    CLEANUP(free)
    char *sender = xasprintf("%s\n%s\n%s", delivery->cluster ? delivery->cluster : "",
                             delivery->node ? delivery->node : "", option_or(target, "rooms", ""));
    return xasprintf("rota-%016" PRIx64, text_hash(TEXT_HASH_START, sender));
}

static void log_in(Delivery *delivery, const Target *target)
{
    cJSON *body = json_new_object();
    json_add_string(body, "type", "m.login.password");
    cJSON *identifier = json_ensure_object(body, "identifier");
    json_add_string(identifier, "type", "m.id.user");
    json_add_string(identifier, "user", target->url.user);
    json_add_string(body, "password", target->url.password);
    CLEANUP(free) char *device = device_id(delivery, target);
    json_add_string(body, "device_id", device);
    Request *request = add_call(delivery, target, "login");
    request_take_json(request, body);
    request->body_is_secret = true;
    request->on_reply = on_login;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    if (*target->url.user && !delivery->session)
        log_in(delivery, target);
    else
        find_rooms(delivery, target);
    return require(target->url.password, "the password or token", err);
}

const Service MATRIX = {
    "matrix://USER:PASSWORD@HOST?rooms=ROOM,.. or matrix://:TOKEN@HOST",
    compose,
    OPTIONS({"rooms,room"}, {"disabletls", OPTION_BOOLEAN}, {"title", OPTION_UNUSED}),
    .takes = {.login = TAKES_LOGIN},
};
