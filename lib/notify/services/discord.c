#include "notify/delivery/service.h"

#define EMBEDS_MAX 10
#define DEFAULT_COLOR "50d9ff"

static int read_color(const Target *target, long *ret, Error *err)
{
    const char *text = option_or(target, "color", DEFAULT_COLOR);
    char *end;
    *ret = strtol(text + (*text == '#'), &end, 16);
    return *end || *ret < 0 || *ret > 0xffffff ? error_set(err, -EINVAL, "color must be like 0x50d9ff") : 0;
}

static cJSON *embeds_of(const Target *target, const char *message, long color)
{
    cJSON *body = json_new_object();
    cJSON *embeds = json_add_array(body, "embeds");
    CLEAR(strlist_clear)
    StrList lines = message_lines(message, option_is_on(target, "splitlines", true) ? EMBEDS_MAX : 1);
    FOR_EACH (line, lines.items, lines.count) {
        cJSON *embed = json_append_object(embeds);
        if (line == lines.items)
            json_add_options(embed, target, "title");
        json_add_string(embed, "description", *line);
        json_add_int(embed, "color", color);
    }
    json_add_options(body, target, "username");
    json_add_if_set(body, "avatar_url", option(target, "avatar"));
    return body;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    long color;
    if (require(url->user, "the token", err) < 0 || require(url->host, "the webhook's ID", err) < 0 ||
        read_color(target, &color, err) < 0)
        return err->code;
    bool raw = streq(url->path, "/raw");
    if (url->segments.count > 0 && !raw)
        return error_set(err, -EINVAL, "the only path is /raw");

    Request *request = delivery_add(delivery, "https://discord.com/api/webhooks");
    request_add_segment(request, url->host);
    request_add_segment(request, url->user);
    CLEANUP(free)
    char *own = cluster_name_in_field(delivery->cluster, delivery->original, "content", MARKUP_MARKDOWN);
    if ((raw || option_is_on(target, "json", false)) && message_is_json(own))
        request_set_body(request, "application/json", own);
    else
        request_take_json(request, embeds_of(target, delivery->message, color));
    return 0;
}

/* The four colours of levels are for messages that kured never sent either. */
const Service DISCORD = {
    "discord://TOKEN@ID",
    compose,
    OPTIONS({"title"}, {"username"}, {"avatar,avatarurl"}, {"color"}, {"splitlines", OPTION_BOOLEAN},
            {"json", OPTION_BOOLEAN}, {"colorerror", OPTION_UNUSED}, {"colorwarn", OPTION_UNUSED},
            {"colorinfo", OPTION_UNUSED}, {"colordebug", OPTION_UNUSED}),
    .takes = {TAKES_USER, .segments = 1},
    .markup = MARKUP_MARKDOWN,
};
