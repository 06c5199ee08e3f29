#include "notify/delivery/service.h"

#define ATTACHMENTS_MAX 100
#define TOKEN_PARTS 3
#define KIND_LENGTH 4

static void set_message(Request *request, const Target *target, const char *message, const char *user,
                        const char *channel)
{
    cJSON *body = json_new_object();
    json_add_string(body, "text", option_or(target, "title", ""));
    json_add_if_set(body, "username", option_or(target, "botname", user));
    json_add_if_set(body, "channel", channel);
    json_add_icon(body, option(target, "icon"));
    json_add_options(body, target, "thread_ts");
    cJSON *attachments = json_add_array(body, "attachments");
    CLEAR(strlist_clear) StrList lines = message_lines(message, ATTACHMENTS_MAX);
    FOR_EACH (line, lines.items, lines.count) {
        cJSON *attachment = json_append_object(attachments);
        json_add_string(attachment, "text", *line);
        json_add_options(attachment, target, "color");
    }
    request_take_json(request, body);
}

/* Splits "xoxb:A-B-C", "hook-A-B-C" or "A/B/C". `kind` is left alone if the token has none. */
static StrList split_token(char *token, char kind[KIND_LENGTH + 1])
{
    if ((after_prefix(token, "xox") || after_prefix(token, "hook")) && strcspn(token, ":-") == KIND_LENGTH) {
        memcpy(kind, token, KIND_LENGTH);
        token += KIND_LENGTH;
    }
    StrList parts = {0};
    for (char *part; (part = strsep(&token, ":-/,"));)
        if (*part)
            strlist_add(&parts, part);
    return parts;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    bool token_in_path = url->segments.count > 0;
    CLEANUP(free)
    char *token = token_in_path ? xasprintf("%s%s", url->host, url->path)
                                : xasprintf("%s:%s", url->user, url->password);
    char kind[] = "hook";
    CLEAR(strlist_clear) StrList parts = split_token(token, kind);
    bool is_hook = streq(kind, "hook");
    if (parts.count < TOKEN_PARTS || (is_hook && parts.count > TOKEN_PARTS))
        return error_set(err, -EINVAL, "the token must have three parts");
    if ((token_in_path && refuse_unused(url->password, "the password", err) < 0) ||
        (*url->host && refuse_unused(url->fragment, "what follows the #", err) < 0))
        return err->code;
    const char *channel = token_in_path || streq(url->host, "webhook") ? NULL
                          : *url->host                                 ? url->host
                                                                       : url->fragment;

    Request *request;
    if (is_hook) {
        request = delivery_add(delivery, "https://hooks.slack.com/services");
        FOR_EACH (part, parts.items, parts.count)
            request_add_segment(request, *part);
    } else {
        if (require(channel, "the channel", err) < 0)
            return err->code;
        CLEAR(buffer_clear) Buffer bearer = {0};
        buffer_add_text(&bearer, kind);
        FOR_EACH (part, parts.items, parts.count)
            buffer_printf(&bearer, "-%s", *part);
        request = delivery_add(delivery, "https://slack.com/api/chat.postMessage");
        request_set_authorization(request, "Bearer", bearer.data);
        request->on_reply = reply_says_ok;
    }
    set_message(request, target, delivery->message, token_in_path ? url->user : NULL, channel);
    return 0;
}

const Service SLACK = {
    "slack://[NAME@]A/B/C, slack://hook:A-B-C@webhook or slack://xoxb:A-B-C@CHANNEL",
    compose,
    OPTIONS({"botname,username"}, {"icon,icon_emoji,icon_url"}, {"color"}, {"title"}, {"thread_ts"}),
    .markup = MARKUP_HTML,
    .takes = {TAKES_LOGIN, ANY_PATH, .fragment = true},
};

static int compose_webhook(Delivery *delivery, const Target *target, Error *err)
{
    if (require(url_segment(&target->url, 0), "the path", err) < 0)
        return err->code;
    set_message(delivery_add_as_given(delivery, &target->url), target, delivery->message, NULL,
                option(target, "channel"));
    return 0;
}

const Service SLACK_WEBHOOK = {"https://hooks.slack.com/services/A/B/C", compose_webhook,
                               .markup = MARKUP_HTML, .takes = {TAKES_LOGIN, ANY_PATH}};
