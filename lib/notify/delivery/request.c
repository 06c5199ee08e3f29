#include "notify/delivery/request.h"

#include <stdio.h>

#include "http/encoding.h"
#include "http/syntax.h"

Request *delivery_add(Delivery *delivery, const char *url_format, ...)
{
    CLEANUP(free) char *url = NULL;
    va_list args;
    va_start(args, url_format);
    ASSERT(vasprintf(&url, url_format, args) >= 0);
    va_end(args);

    Request **end = &delivery->requests;
    while (*end)
        end = &(*end)->next;
    *end = xcalloc(1, sizeof(**end));
    buffer_add_text(&(*end)->url, url);
    return *end;
}

Request *delivery_add_as_given(Delivery *delivery, const Url *url)
{
    Request *request = delivery_add(delivery, "%s://%s%s", url->scheme, url->host, url->path);
    for (size_t i = 0; i < url->keys.count; i++)
        request_add_parameter(request, url->keys.items[i], url->values.items[i]);
    if (*url->user || *url->password)
        request_set_basic_login(request, url->user, url->password);
    return request;
}

void delivery_drop_first(Delivery *delivery)
{
    Request *request = delivery->requests;
    delivery->requests = request->next;
    free(request->method);
    free(request->user);
    free(request->password);
    buffer_clear(&request->url);
    strlist_clear(&request->headers);
    buffer_clear(&request->body);
    mail_free(request->mail);
    free(request);
}

void delivery_reset(Delivery *delivery)
{
    while (delivery->requests)
        delivery_drop_first(delivery);
    str_replace(&delivery->original, NULL);
    str_replace(&delivery->message, NULL);
}

void request_add_segment(Request *request, const char *text)
{
    const char *end = request->url.data + request->url.length;
    /* After "://" the slash is added all the same, so that a segment never stands in for a missing host. */
    if (end[-1] != '/' || end[-2] == '/')
        buffer_add_text(&request->url, "/");
    buffer_add_percent_encoded(&request->url, text);
}

void request_add_parameter(Request *request, const char *key, const char *value)
{
    if (!strchr(request->url.data, '?'))
        buffer_add_text(&request->url, "?");
    buffer_add_parameter(&request->url, key, value);
}

void request_set_header(Request *request, const char *name, const char *value)
{
    if (is_empty(value))
        return;
    CLEANUP(free) char *header = xasprintf("%s: %s", name, value);
    FOR_EACH (earlier, request->headers.items, request->headers.count)
        if (strncasecmp(*earlier, header, strlen(name) + 1) == 0) {
            str_replace(earlier, header);
            return;
        }
    strlist_add(&request->headers, header);
}

void request_set_authorization(Request *request, const char *kind, const char *credentials)
{
    CLEANUP(free) char *value = xasprintf("%s %s", kind, credentials);
    request_set_header(request, "Authorization", value);
}

void request_set_basic_login(Request *request, const char *user, const char *password)
{
    str_replace(&request->user, user);
    str_replace(&request->password, password);
}

void request_set_body(Request *request, const char *content_type, const char *body)
{
    request_set_header(request, "Content-Type", content_type);
    buffer_add_text(&request->body, body);
}

void request_take_json(Request *request, cJSON *body)
{
    CLEANUP(free) char *text = json_print(body);
    cJSON_Delete(body);
    request_set_body(request, "application/json", text);
}

void request_add_field(Request *request, const char *key, const char *value)
{
    request_set_header(request, "Content-Type", "application/x-www-form-urlencoded");
    if (!is_empty(value))
        buffer_add_parameter(&request->body, key, value);
}

int reply_says_ok([[maybe_unused]] Delivery *delivery, [[maybe_unused]] const Target *target,
                  const cJSON *reply, Error *err)
{
    return json_is_true(reply, "ok") ? 0 : error_set(err, -EIO, "the service refused it");
}

void json_add_if_set(cJSON *object, const char *key, const char *value)
{
    if (!is_empty(value))
        json_add_string(object, key, value);
}

void json_add_icon(cJSON *object, const char *icon)
{
    json_add_if_set(object, icon && http_is_url(icon) ? "icon_url" : "icon_emoji", icon);
}

bool message_is_json(const char *message)
{
    Error err;
    CLEANUP(cJSON_Delete) cJSON *value = NULL;
    return json_parse(message, strlen(message), &value, &err) >= 0;
}

StrList message_lines(const char *message, size_t most)
{
    StrList lines = {0};
    while (*(message += strspn(message, "\r\n"))) {
        CLEANUP(free) char *line = xstrndup(message, strcspn(message, lines.count + 1 < most ? "\r\n" : ""));
        strlist_add(&lines, line);
        message += strlen(line);
    }
    return lines;
}

char *message_cut(const char *message, size_t size)
{
    bool cut = strlen(message) > size;
    size_t room = cut ? size - strlen("...") : size;
    Buffer text = {0};
    for (const char *at = message; *at; at = message + text.length) {
        size_t length = utf8_char_length(at);
        if (text.length + (length ? length : 1) > room)
            break;
        buffer_add(&text, length ? at : "?", length ? length : 1);
    }
    buffer_add_text(&text, cut ? "..." : "");
    return buffer_take(&text);
}
