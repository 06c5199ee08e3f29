#include "notify/services/teams.h"

#include "http/syntax.h"
#include "notify/delivery/service.h"

#define OLDEST_HOST "outlook.office.com"
#define SECTIONS_MAX 10
#define SUMMARY_SIZE_MAX 80

static cJSON *add_text_block(cJSON *blocks, const char *text)
{
    cJSON *block = json_append_object(blocks);
    json_add_string(block, "type", "TextBlock");
    json_add_string(block, "text", text);
    json_add_bool(block, "wrap", true);
    return block;
}

cJSON *teams_adaptive_card(const char *title, const char *message)
{
    cJSON *body = json_new_object();
    json_add_string(body, "type", "message");
    cJSON *attachment = json_append_object(json_add_array(body, "attachments"));
    json_add_string(attachment, "contentType", "application/vnd.microsoft.card.adaptive");
    cJSON *card = json_ensure_object(attachment, "content");
    json_add_string(card, "type", "AdaptiveCard");
    json_add_string(card, "version", "1.2");
    cJSON *blocks = json_add_array(card, "body");
    if (title)
        json_add_string(add_text_block(blocks, title), "weight", "Bolder");
    add_text_block(blocks, message);
    return body;
}

/* For the Office 365 connectors that Workflows replace. */
static cJSON *message_card(const Target *target, const char *message)
{
    CLEANUP(free) char *summary = message_cut(option_or(target, "title", message), SUMMARY_SIZE_MAX);
    cJSON *body = json_new_object();
    json_add_string(body, "@type", "MessageCard");
    json_add_string(body, "@context", "http://schema.org/extensions");
    json_add_bool(body, "markdown", true);
    json_add_string(body, "summary", summary);
    json_add_options(body, target, "title");
    json_add_if_set(body, "themeColor", option(target, "color"));
    cJSON *sections = json_add_array(body, "sections");
    CLEAR(strlist_clear) StrList lines = message_lines(message, SECTIONS_MAX);
    FOR_EACH (line, lines.items, lines.count)
        json_add_string(json_append_object(sections), "text", *line);
    return body;
}

static int add_connector_request(Delivery *delivery, const Target *target, Request **ret, Error *err)
{
    const Url *url = &target->url;
    if (streq(url->scheme, "teams+https")) {
        *ret = delivery_add(delivery, "https://%s%s", url->host, url->path);
        if (refuse_unused(url->user, "the name before the @", err) < 0 ||
            refuse_unused(option(target, "host"), "the option host", err) < 0)
            return err->code;
        return require(url_segment(url, 3), "a part of the path", err);
    }
    const char *host = option_or(target, "host", OLDEST_HOST);
    Request *request = *ret =
        delivery_add(delivery, "https://%s/%s/", host, streq(host, OLDEST_HOST) ? "webhook" : "webhookb2");
    /* An older form is teams://GROUP@TENANT:ALT@OWNER. */
    bool old = *url->password;
    const char *last = old ? url->host : url_segment(url, 1);
    if (require(url->user, "the group", err) < 0 || require(last, "the owner", err) < 0 ||
        (old && refuse_unused(url_segment(url, 0), "the path", err) < 0))
        return err->code;
    if (old)
        buffer_printf(&request->url, "%s/IncomingWebhook/%s/%s", url->user, url->password, url->host);
    else
        buffer_printf(&request->url, "%s@%s/IncomingWebhook%s", url->user, url->host, url->path);
    return 0;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const char *workflow = option_or(target, "host", "");
    if (http_is_url(workflow)) {
        const Url *url = &target->url;
        if (*url->user || *url->password || *url->host || url->segments.count > 0)
            return error_set(err, -EINVAL, "with a workflow's URL, nothing goes between the // and the ?");
        if (option(target, "color"))
            TEXT_LIST_ADD(delivery->unused, "color");
        request_take_json(delivery_add(delivery, "%s", workflow),
                          teams_adaptive_card(option(target, "title"), delivery->message));
        return 0;
    }
    Request *request;
    if (add_connector_request(delivery, target, &request, err) < 0)
        return err->code;
    request_take_json(request, message_card(target, delivery->message));
    return 0;
}

const Service TEAMS = {
    "teams://?host=ENCODED-WORKFLOW-URL",
    compose,
    OPTIONS({"host"}, {"title"}, {"color"}),
    .takes = {TAKES_LOGIN, ANY_PATH},
};
