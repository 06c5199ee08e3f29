#include "notify/delivery/service.h"

#define DIGITS "0123456789"
#define THREAD_DIGITS_MAX 15

static Markup markup_of(const char *mode)
{
    return streq(mode, "HTML")         ? MARKUP_HTML
           : streq(mode, "Markdown")   ? MARKUP_TELEGRAM_MARKDOWN
           : streq(mode, "MarkdownV2") ? MARKUP_TELEGRAM_MARKDOWN_V2
                                       : MARKUP_NONE;
}

static void add_text(cJSON *body, const Target *target, const Delivery *delivery)
{
    const char *title = option(target, "title"), *mode = option_or(target, "parsemode", "None");
    bool plain = streq(mode, "None");
    CLEAR(buffer_clear) Buffer text = {0};
    /* A title is bold, which takes HTML. */
    bool titled = title && (plain || streq(mode, "HTML"));
    if (titled) {
        buffer_add_text(&text, "<b>");
        buffer_add_escaped(&text, title, MARKUP_HTML);
        buffer_add_text(&text, "</b>\n");
    }
    CLEANUP(free) char *message = cluster_name_prefix(delivery->cluster, delivery->original, markup_of(mode));
    buffer_add_escaped(&text, message, titled && plain ? MARKUP_HTML : MARKUP_NONE);
    json_add_string(body, "text", buffer_text(&text));
    json_add_if_set(body, "parse_mode", titled ? "HTML" : plain ? NULL : mode);
}

/* `chat` is "CHAT" or "CHAT:THREAD", and is cut in two. */
static int add_chat(Delivery *delivery, const Target *target, char *chat, Error *err)
{
    char *thread = chat;
    strsep(&thread, ":");
    if (thread && (!*thread || thread[strspn(thread, DIGITS)] || strlen(thread) > THREAD_DIGITS_MAX))
        return error_set(err, -EINVAL, "a chat's thread must be a number");

    cJSON *body = json_new_object();
    json_add_string(body, "chat_id", chat);
    if (thread)
        json_add_int(body, "message_thread_id", strtoll(thread, NULL, 10));
    add_text(body, target, delivery);
    json_add_bool(body, "disable_web_page_preview", !option_is_on(target, "preview", true));
    json_add_bool(body, "disable_notification", !option_is_on(target, "notification", true));
    Request *request = delivery_add(delivery, "https://api.telegram.org/bot%s:%s/sendMessage",
                                    target->url.user, target->url.password);
    request_take_json(request, body);
    request->on_reply = reply_says_ok;
    return 0;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    if (!*url->user || url->user[strspn(url->user, DIGITS)] || !*url->password ||
        strpbrk(url->password, "/?#% "))
        return error_set(err, -EINVAL, "the token must be the bot's number, a colon and its secret");
    if (option(target, "title") && after_prefix(option_or(target, "parsemode", ""), "Markdown"))
        TEXT_LIST_ADD(delivery->unused, "title");
    CLEAR(strlist_clear) StrList chats = option_list(target, "chats");
    FOR_EACH (chat, chats.items, chats.count)
        if (add_chat(delivery, target, *chat, err) < 0)
            return err->code;
    return chats.count > 0 ? 0 : error_set(err, -EINVAL, "chats is missing");
}

const Service TELEGRAM = {
    "telegram://ID:SECRET@telegram?chats=CHAT[:THREAD],..",
    compose,
    OPTIONS({"chats,channels"}, {"title"}, {"parsemode", OPTION_CHOICE, "None,Markdown,HTML,MarkdownV2"},
            {"preview", OPTION_BOOLEAN}, {"notification", OPTION_BOOLEAN}),
    .takes = {TAKES_LOGIN, .host = "telegram"},
};
