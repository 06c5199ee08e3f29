/* A webhook's URL as its service shows it. The host tells the format. */
#include "notify/delivery/service.h"
#include "notify/services/teams.h"

static cJSON *slack_text(const char *message)
{
    cJSON *body = json_new_object();
    json_add_string(body, "text", message);
    return body;
}

static cJSON *discord_content(const char *message)
{
    cJSON *body = json_new_object();
    json_add_string(body, "content", message);
    return body;
}

static cJSON *teams_card(const char *message)
{
    return teams_adaptive_card(NULL, message);
}

static const struct {
    const char *domain;
    cJSON *(*body)(const char *message);
    Markup markup;
} FORMATS[] = {
    {"hooks.slack.com", slack_text, MARKUP_HTML},
    {"hooks.slack-gov.com", slack_text, MARKUP_HTML},
    {"chat.googleapis.com", slack_text},
    {"discord.com", discord_content, MARKUP_MARKDOWN},
    {"discordapp.com", discord_content, MARKUP_MARKDOWN},
    {"logic.azure.com", teams_card},
    {"api.powerplatform.com", teams_card},
    {"webhook.office.com", teams_card},
};

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    FOR_EACH (format, FORMATS, ARRAY_SIZE(FORMATS))
        if (streq(url->scheme, "https") && url_host_is_in(url->host, format->domain)) {
            CLEANUP(free)
            char *named = cluster_name_prefix(delivery->cluster, delivery->original, format->markup);
            CLEANUP(free) char *message = message_cut(named, NOTIFY_MESSAGE_SIZE_MAX);
            request_take_json(delivery_add_as_given(delivery, url), format->body(message));
            return require(url_segment(url, 0), "the path", err);
        }
    return error_set(err, -EINVAL, "this is no webhook of Slack, Discord, Teams or Google Chat");
}

const Service PLAIN_WEBHOOK = {"generic+https://HOST/PATH for any other receiver", compose,
                               .takes = {TAKES_LOGIN, ANY_PATH}};
