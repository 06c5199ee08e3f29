/* Services that push a message to phones. */
#include "notify/delivery/service.h"

#define PUSHOVER_SIZE_MAX 1024

static int compose_ntfy(Delivery *delivery, const Target *target, Error *err)
{
    static const char *const HEADERS[][2] = {
        {"title", "Title"}, {"priority", "Priority"}, {"tags", "Tags"},         {"delay", "Delay"},
        {"click", "Click"}, {"actions", "Actions"},   {"attach", "Attach"},     {"filename", "Filename"},
        {"email", "Email"}, {"icon", "X-Icon"},       {"firebase", "Firebase"}, {"cache", "Cache"},
    };
    const Url *url = &target->url;
    Request *request = delivery_add(delivery, "%s://%s%s", option_scheme(target), url->host, url->path);
    FOR_EACH (header, HEADERS, ARRAY_SIZE(HEADERS))
        request_set_header(request, (*header)[1], option(target, (*header)[0]));
    if (*url->user && require(url->password, "the password", err) < 0)
        return err->code;
    if (*url->password)
        request_set_basic_login(request, url->user, url->password);
    CLEANUP(free) char *body = cluster_name_in_body(delivery->cluster, delivery->original, MARKUP_NONE);
    request_set_body(request, "text/plain; charset=utf-8", body);
    return require(url_segment(url, 0), "the topic", err);
}

const Service NTFY = {
    "ntfy://[USER:PASSWORD@]HOST/TOPIC",
    compose_ntfy,
    OPTIONS({"scheme", OPTION_CHOICE, "https,http"}, {"title"},
            {"priority", OPTION_CHOICE, "min,low,default,high,max,urgent,1,2,3,4,5"}, {"tags"},
            {"delay,at,in"}, {"click"}, {"actions"}, {"attach"}, {"filename"}, {"email"}, {"icon"},
            {"firebase", OPTION_BOOLEAN}, {"cache", OPTION_BOOLEAN}),
    .has_plain_address = true,
    .takes = {TAKES_LOGIN, ANY_PATH},
};

static int compose_gotify(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (require(url_segment(url, 0), "the token", err) < 0)
        return err->code;
    Request *request = delivery_add(delivery, "%s://%s", option_scheme(target), url->host);
    FOR_EACH (segment, url->segments.items, url->segments.count - 1)
        request_add_segment(request, *segment);
    request_add_segment(request, "message");
    request_add_parameter(request, "token", url_segment(url, url->segments.count - 1));

    cJSON *body = json_new_object();
    json_add_string(body, "message", delivery->message);
    json_add_options(body, target, "title");
    json_add_int(body, "priority", option_integer(target, "priority", 0));
    request_take_json(request, body);
    return 0;
}

const Service GOTIFY = {
    "gotify://HOST[/PATH]/TOKEN",
    compose_gotify,
    OPTIONS({"title"}, {"priority", OPTION_INTEGER}, {"disabletls", OPTION_BOOLEAN}),
    .takes = {.segments = ANY_PATH},
};

static int compose_pushover(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (require(url->password, "the token", err) < 0 || require(url->host, "the user's key", err) < 0)
        return err->code;
    CLEANUP(free) char *message = message_cut(delivery->message, PUSHOVER_SIZE_MAX);
    Request *request = delivery_add(delivery, "https://api.pushover.net/1/messages.json");
    request->body_is_secret = true;
    request_add_field(request, "token", url->password);
    request_add_field(request, "user", url->host);
    request_add_field(request, "device", option(target, "devices"));
    request_add_field(request, "title", option(target, "title"));
    request_add_field(request, "priority", option_or(target, "priority", "0"));
    request_add_field(request, "message", message);
    return 0;
}

const Service PUSHOVER = {
    "pushover://:TOKEN@USER",
    compose_pushover,
    OPTIONS({"devices"}, {"title"}, {"priority", OPTION_CHOICE, "-2,-1,0,1"}),
    .takes = {TAKES_PASSWORD},
};

static void add_pushbullet_note(Delivery *delivery, const Target *target, const char *field, const char *to)
{
    cJSON *body = json_new_object();
    json_add_string(body, "type", "note");
    json_add_options(body, target, "title");
    json_add_string(body, "body", delivery->message);
    json_add_if_set(body, field, to);
    Request *request = delivery_add(delivery, "https://api.pushbullet.com/v2/pushes");
    request_set_header(request, "Access-Token", target->url.host);
    request_take_json(request, body);
}

static int compose_pushbullet(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    /* A channel's '#' starts the fragment, so the path goes on there. */
    CLEAR(buffer_clear) Buffer all = {0};
    FOR_EACH (segment, url->segments.items, url->segments.count)
        buffer_printf(&all, "%s/", *segment);
    if (*url->fragment)
        buffer_printf(&all, "#%s", url->fragment);
    for (char *rest = all.data, *to; (to = strsep(&rest, "/"));) {
        if (*to == '#')
            add_pushbullet_note(delivery, target, "channel_tag", to + 1);
        else if (*to)
            add_pushbullet_note(delivery, target, strchr(to, '@') ? "email" : "device_iden", to);
    }
    if (!delivery->requests) /* To all of the user's devices. */
        add_pushbullet_note(delivery, target, NULL, NULL);
    return require(url->host, "the token", err);
}

const Service PUSHBULLET = {"pushbullet://TOKEN[/DEVICE][/ADDRESS][/#CHANNEL]", compose_pushbullet,
                            OPTIONS({"title"}), .takes = {.segments = ANY_PATH, .fragment = true}};

static int on_bark_reply([[maybe_unused]] Delivery *delivery, [[maybe_unused]] const Target *target,
                         const cJSON *reply, Error *err)
{
    return json_int(reply, "code", 0) == 200 ? 0 : error_set(err, -EIO, "the service refused it");
}

static int compose_bark(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    cJSON *body = json_new_object();
    json_add_string(body, "device_key", url->password);
    json_add_string(body, "body", delivery->message);
    json_add_options(body, target, "title,sound,icon,group,url,category,copy");
    json_add_int(body, "badge", option_integer(target, "badge", 0));
    Request *request = delivery_add(delivery, "%s://%s%s", option_scheme(target), url->host, url->path);
    request_add_segment(request, "push");
    request_take_json(request, body);
    request->body_is_secret = true;
    request->on_reply = on_bark_reply;
    return require(url->password, "the device's key", err);
}

const Service BARK = {
    "bark://:KEY@HOST[/PATH]",
    compose_bark,
    OPTIONS({"scheme", OPTION_CHOICE, "https,http"}, {"title"}, {"sound"}, {"icon"}, {"group"}, {"url"},
            {"category"}, {"copy"}, {"badge", OPTION_INTEGER}),
    .takes = {TAKES_PASSWORD, ANY_PATH},
};

static int compose_join(Delivery *delivery, const Target *target, Error *err)
{
    if (require(target->url.password, "the key", err) < 0 ||
        require(option(target, "devices"), "devices", err) < 0)
        return err->code;
    Request *request =
        delivery_add(delivery, "https://joinjoaomgcd.appspot.com/_ah/api/messaging/v1/sendPush");
    request_add_parameter(request, "apikey", target->url.password);
    request_add_parameter(request, "deviceIds", option(target, "devices"));
    request_add_parameter(request, "text", delivery->message);
    if (option(target, "title"))
        request_add_parameter(request, "title", option(target, "title"));
    if (option(target, "icon"))
        request_add_parameter(request, "icon", option(target, "icon"));
    request_set_body(request, "text/plain", "");
    return 0;
}

const Service JOIN = {"join://:KEY@join?devices=DEVICE,..", compose_join,
                      OPTIONS({"devices"}, {"title"}, {"icon"}), .takes = {TAKES_PASSWORD, .host = "join"}};
