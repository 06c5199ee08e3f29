#include "notify/delivery/service.h"

#include <ctype.h>

#define OPTION_NAME_LENGTH_MAX 20

static StrList split_commas(const char *text)
{
    StrList items = {0};
    CLEANUP(free) char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (*item)
            strlist_add(&items, item);
    return items;
}

static const char *find_any_case(const StrList *list, const char *text)
{
    FOR_EACH (item, list->items, list->count)
        if (strcasecmp(*item, text) == 0)
            return *item;
    return NULL;
}

int require(const char *value, const char *name, Error *err)
{
    return is_empty(value) ? error_set(err, -EINVAL, "%s is missing", name) : 0;
}

int refuse_unused(const char *value, const char *name, Error *err)
{
    return is_empty(value) ? 0 : error_set(err, -EINVAL, "%s would not be used", name);
}

int target_check_parts(const Target *target, Error *err)
{
    const Url *url = &target->url;
    const UrlParts *takes = &target->service->takes;
    /* shoutrrr's manual puts these before a key, as in pushover://shoutrrr:TOKEN@USER. */
    bool filler = *url->password && (streq(url->user, "shoutrrr") || streq(url->user, "Token"));
    if (!(takes->login & TAKES_USER) && !filler && refuse_unused(url->user, "the name before the @", err) < 0)
        return err->code;
    if (!(takes->login & TAKES_PASSWORD) && refuse_unused(url->password, "the password", err) < 0)
        return err->code;
    if (takes->host && !streq(url->host, takes->host) && refuse_unused(url->host, "the host", err) < 0)
        return err->code;
    if (refuse_unused(url_segment(url, takes->segments), takes->segments ? "the end of the path" : "the path",
                      err) < 0)
        return err->code;
    return takes->fragment ? 0 : refuse_unused(url->fragment, "what follows the #", err);
}

int boolean_parse(const char *name, const char *text, bool *ret, Error *err)
{
    CLEAR(strlist_clear) StrList yes = split_commas("true,1,yes,y");
    CLEAR(strlist_clear) StrList no = split_commas("false,0,no,n");
    if (!find_any_case(&yes, text) && !find_any_case(&no, text))
        return error_set(err, -EINVAL, "%s must be yes or no", name);
    *ret = find_any_case(&yes, text);
    return 0;
}

/* Decimal, or hexadecimal after 0x or #. */
static bool read_integer(const char *text, int64_t *ret)
{
    char *end;
    bool hash = *text == '#';
    *ret = strtoll(text + hash, &end, hash || strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return end > text + hash && !*end && *ret >= INT32_MIN && *ret <= INT32_MAX;
}

static int set_option(Target *target, const Option *known, const char *name, const char *value, Error *err)
{
    CLEAR(strlist_clear) StrList choices = split_commas(known->choices);
    bool on;
    int64_t number;
    if (known->kind == OPTION_BOOLEAN) {
        if (boolean_parse(name, value, &on, err) < 0)
            return err->code;
        value = on ? "yes" : "no";
    }
    if (known->kind == OPTION_INTEGER && !read_integer(value, &number))
        return error_set(err, -EINVAL, "%s must be a whole number", name);
    if (known->kind == OPTION_CHOICE && !(value = find_any_case(&choices, value)))
        return error_set(err, -EINVAL, "%s must be one of %s", name, known->choices);
    if (option(target, name) && !streq(option(target, name), value))
        return error_set(err, -EINVAL, "%s is given twice; put commas between the items of a list", name);
    strmap_set(&target->options, name, value);
    return 0;
}

static int read_option(Target *target, const char *key, const char *value, Error *err)
{
    char all[256] = "";
    for (const Option *known = target->service->options; known->names; known++) {
        CLEAR(strlist_clear) StrList names = split_commas(known->names);
        const char *name = names.items[0];
        if (find_any_case(&names, key))
            return is_empty(value) ? 0 : set_option(target, known, name, value, err);
        TEXT_LIST_ADD(all, name);
    }
    /* A key that does not look like one may be the rest of a password with a '?' in it. */
    bool quotable = *value && strlen(key) <= OPTION_NAME_LENGTH_MAX;
    for (const char *at = key; *at; at++)
        quotable = quotable && (isalpha((unsigned char)*at) || *at == '_');
    return error_set(err, -EINVAL, "the option \"%s\" is not one of %s", quotable ? key : "(hidden)", all);
}

int target_read_options(Target *target, Error *err)
{
    const Url *url = &target->url;
    for (size_t i = 0; target->service->options && i < url->keys.count; i++)
        if (read_option(target, url->keys.items[i], url->values.items[i], err) < 0)
            return err->code;
    return 0;
}

int target_compose(const Target *target, Delivery *delivery, char *message, Error *err)
{
    delivery_reset(delivery);
    delivery->original = message;
    CLEANUP(free) char *named = cluster_name_prefix(delivery->cluster, message, target->service->markup);
    delivery->message = message_cut(named, NOTIFY_MESSAGE_SIZE_MAX);
    delivery->unused[0] = '\0';
    for (const Option *known = target->service->options; known && known->names; known++)
        if (known->kind == OPTION_UNUSED && option(target, known->names))
            TEXT_LIST_ADD(delivery->unused, known->names);
    return target->service->compose(delivery, target, err);
}

bool target_is_echoed(const Target *target, const Delivery *delivery, const char *text)
{
    return url_is_echoed(&target->url, text) || (delivery->session && strstr(text, delivery->session));
}

const char *option(const Target *target, const char *name)
{
    return strmap_get(&target->options, name);
}

const char *option_or(const Target *target, const char *name, const char *fallback)
{
    return option(target, name) ? option(target, name) : fallback;
}

bool option_is_on(const Target *target, const char *name, bool fallback)
{
    return option(target, name) ? streq(option(target, name), "yes") : fallback;
}

int64_t option_integer(const Target *target, const char *name, int64_t fallback)
{
    int64_t value;
    return read_integer(option_or(target, name, ""), &value) ? value : fallback;
}

StrList option_list(const Target *target, const char *name)
{
    return split_commas(option(target, name));
}

const char *option_scheme(const Target *target)
{
    return option_or(target, "scheme", option_is_on(target, "disabletls", false) ? "http" : "https");
}

void json_add_options(cJSON *object, const Target *target, const char *names)
{
    CLEAR(strlist_clear) StrList list = split_commas(names);
    FOR_EACH (name, list.items, list.count)
        json_add_if_set(object, *name, option(target, *name));
}
