/* Chat services that take a line of text in one request. */
#include "notify/delivery/service.h"

static cJSON *text_from(const Delivery *delivery, const char *username, const char *channel)
{
    cJSON *body = json_new_object();
    json_add_string(body, "text", delivery->message);
    json_add_if_set(body, "username", username);
    json_add_if_set(body, "channel", channel);
    return body;
}

/* In a webhook's own URL, that word would be taken for the token. */
static int refuse_pasted_path(const Url *url, Error *err)
{
    return streq(url_segment(url, 0), "hooks") ? error_set(err, -EINVAL, "leave /hooks out of the path") : 0;
}

static int compose_mattermost(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    Request *request = delivery_add(delivery, "https://%s/hooks", url->host);
    request_add_segment(request, url_segment(url, 0));
    cJSON *body = text_from(delivery, url->user, url_segment(url, 1));
    json_add_icon(body, option(target, "icon"));
    request_take_json(request, body);
    return refuse_pasted_path(url, err) < 0 ? err->code : require(url_segment(url, 0), "the token", err);
}

const Service MATTERMOST = {
    "mattermost://[NAME@]HOST/TOKEN[/CHANNEL]",
    compose_mattermost,
    OPTIONS({"icon,icon_emoji,icon_url"}, {"title", OPTION_UNUSED}),
    .takes = {TAKES_USER, .segments = 2},
    .markup = MARKUP_MARKDOWN,
};

static int compose_rocket_chat(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (refuse_pasted_path(url, err) < 0 ||
        (*url->fragment && refuse_unused(url_segment(url, 2), "the first of two channels", err) < 0) ||
        (url->keys.count > 0 && refuse_unused(url->keys.items[0], "the query", err) < 0))
        return err->code;
    const char *name = *url->fragment ? url->fragment : url_segment(url, 2);
    CLEANUP(free) char *channel = xasprintf("%s%s", strchr("@#", *name) ? "" : "#", name);
    Request *request = delivery_add(delivery, "https://%s/hooks", url->host);
    request_add_segment(request, url_segment(url, 0));
    request_add_segment(request, url_segment(url, 1));
    request_take_json(request, text_from(delivery, url->user, channel));
    return require(url_segment(url, 1), "a half of the token", err);
}

const Service ROCKET_CHAT = {"rocketchat://[NAME@]HOST/A/B[/CHANNEL]", compose_rocket_chat,
                             .takes = {TAKES_USER, .segments = 3, .fragment = true}};

static int compose_google_chat(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (require(url_parameter(url, "key"), "key", err) < 0 ||
        require(url_parameter(url, "token"), "token", err) < 0)
        return err->code;
    Request *request = delivery_add(delivery, "https://%s%s", url->host, url->path);
    for (size_t i = 0; i < url->keys.count; i++)
        request_add_parameter(request, url->keys.items[i], url->values.items[i]);
    request_take_json(request, text_from(delivery, NULL, NULL));
    return 0;
}

const Service GOOGLE_CHAT = {"googlechat://HOST/PATH?key=KEY&token=TOKEN", compose_google_chat,
                             .takes = {.segments = ANY_PATH}};

static int compose_zulip(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (require(url->user, "the bot's address", err) < 0 || require(url->password, "the key", err) < 0 ||
        require(option(target, "stream"), "stream", err) < 0)
        return err->code;
    Request *request = delivery_add(delivery, "https://%s/api/v1/messages", url->host);
    request_set_basic_login(request, url->user, url->password);
    request_add_field(request, "type", "stream");
    request_add_field(request, "to", option(target, "stream"));
    request_add_field(request, "topic", option(target, "topic"));
    request_add_field(request, "content", delivery->message);
    return 0;
}

const Service ZULIP = {"zulip://ADDRESS:KEY@HOST?stream=STREAM&topic=TOPIC", compose_zulip,
                       OPTIONS({"stream"}, {"topic"}), .takes = {TAKES_LOGIN}};
