/* Any webhook. In the query, @Name is a header and $name a field of the JSON. */
#include <ctype.h>

#include "http/encoding.h"
#include "http/syntax.h"
#include "notify/delivery/service.h"

/* With generic+http and generic+https, even these keys belong to the receiver. */
static bool is_own_option(const Url *url, const char *key)
{
    static const char *const KEYS[] = {"template", "contenttype", "method",    "messagekey",
                                       "titlekey", "title",       "disabletls"};
    return streq(url->scheme, "generic") && text_index(KEYS, ARRAY_SIZE(KEYS), key) >= 0;
}

static const char *own_option(const Url *url, const char *key, const char *fallback)
{
    const char *value = is_own_option(url, key) ? url_parameter(url, key) : NULL;
    return is_empty(value) ? fallback : value;
}

/* "acceptLanguage" is Accept-Language. Unlike shoutrrr, this leaves the "API" of "X-API-Key" whole. */
static void set_header(Request *request, const char *key, const char *value)
{
    CLEAR(buffer_clear) Buffer name = {0};
    for (size_t i = 0; key[i]; i++) {
        if (i > 0 && isupper((unsigned char)key[i]) && islower((unsigned char)key[i - 1]) &&
            !strchr(key, '-'))
            buffer_add_text(&name, "-");
        buffer_printf(&name, "%c", i == 0 || key[i - 1] == '-' ? toupper((unsigned char)key[i]) : key[i]);
    }
    request_set_header(request, buffer_text(&name), value);
}

static char *json_body(const Url *url, const Delivery *delivery)
{
    CLEAR(strmap_clear) StrMap fields = {0};
    if (!is_empty(delivery->cluster))
        strmap_set(&fields, "cluster", delivery->cluster);
    strmap_set(&fields, own_option(url, "messagekey", "message"), delivery->message);
    for (size_t i = 0; i < url->keys.count; i++)
        if (url->keys.items[i][0] == '$')
            strmap_set(&fields, url->keys.items[i] + 1, url->values.items[i]);
    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    json_add_strmap(body, &fields);
    return json_print(body);
}

static char *raw_body(const Delivery *delivery, const char *content_type)
{
    if (is_empty(delivery->cluster) || !strcasestr(content_type, "x-www-form-urlencoded"))
        return cluster_name_in_body(delivery->cluster, delivery->original,
                                    strcasestr(content_type, "html") ? MARKUP_HTML : MARKUP_NONE);
    /* A prefix would become part of the form's first key. */
    Buffer form = {0};
    buffer_add_text(&form, delivery->original);
    buffer_add_parameter(&form, "cluster", delivery->cluster);
    return buffer_take(&form);
}

static void pass_query_on(Request *request, const Url *url)
{
    for (size_t i = 0; i < url->keys.count; i++) {
        const char *key = url->keys.items[i], *value = url->values.items[i];
        const char *escaped = after_prefix(key, "__");
        if (*key == '@')
            set_header(request, key + 1, value);
        else if (*key == '$')
            request->body_is_secret = own_option(url, "template", NULL); /* Such a field may be a key. */
        else if (!is_own_option(url, key))
            request_add_parameter(request, is_own_option(url, escaped) ? escaped : key, value);
    }
}

static void note_unused(Delivery *delivery, const Url *url)
{
    static const char *const OF_THE_TITLE[] = {"title", "titlekey"};
    FOR_EACH (key, OF_THE_TITLE, ARRAY_SIZE(OF_THE_TITLE))
        if (own_option(url, *key, NULL))
            TEXT_LIST_ADD(delivery->unused, *key);
    bool has_field = own_option(url, "messagekey", NULL);
    FOR_EACH (key, url->keys.items, url->keys.count)
        has_field |= **key == '$';
    if (has_field && !own_option(url, "template", NULL))
        TEXT_LIST_ADD(delivery->unused, "messagekey and $fields, without template=json");
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    const Url *url = &target->url;
    const char *template = own_option(url, "template", NULL), *method = own_option(url, "method", "POST");
    bool clear;
    if (boolean_parse("disabletls",
                      own_option(url, "disabletls", streq(url->scheme, "generic+http") ? "yes" : "no"),
                      &clear, err) < 0)
        return err->code;
    if (template && strcasecmp(template, "json") != 0)
        return error_set(err, -EINVAL, "the only template is json");
    if (!http_is_token(method, strlen(method)))
        return error_set(err, -EINVAL, "method must be a word such as PUT");

    const char *content_type = own_option(url, "contenttype", "application/json");
    CLEANUP(free) char *body = template ? json_body(url, delivery) : raw_body(delivery, content_type);
    Request *request = delivery_add(delivery, "%s://%s%s", clear ? "http" : "https", url->host, url->path);
    request->method = xstrdup(method);
    request_set_body(request, content_type, body);
    request_set_header(request, "Accept", content_type);
    if (*url->user || *url->password)
        request_set_basic_login(request, url->user, url->password);
    pass_query_on(request, url);
    note_unused(delivery, url);
    return 0;
}

const Service GENERIC = {"generic://HOST/PATH[?template=json] or generic+https://HOST/PATH", compose,
                         .has_plain_address = true, .takes = {TAKES_LOGIN, ANY_PATH}};

static int compose_nothing([[maybe_unused]] Delivery *delivery, [[maybe_unused]] const Target *target,
                           [[maybe_unused]] Error *err)
{
    return 0;
}

/* kured discarded these messages too. The log tells of every step anyway. */
const Service LOGGER = {"logger://", compose_nothing, .takes = {TAKES_LOGIN, ANY_PATH, .fragment = true}};
