#include "kube/names.h"

#include <ctype.h>

#include "base/text.h"

#define SUBDOMAIN_LENGTH_MAX 253
#define NAME_LENGTH_MAX 63
#define NAME_RULE "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

static bool is_word(const char *text, size_t length, const char *inner, bool capitals)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = text[i];
        bool at_end = i == 0 || i == length - 1;
        if (isalnum(byte) ? isupper(byte) && !capitals : at_end || !strchr(inner, byte))
            return false;
    }
    return length > 0;
}

static bool is_subdomain(const char *text, size_t length, bool capitals)
{
    for (const char *dot; length <= SUBDOMAIN_LENGTH_MAX && (dot = memchr(text, '.', length));
         text = dot + 1) {
        if (!is_word(text, (size_t)(dot - text), "-", capitals))
            return false;
        length -= (size_t)(dot - text) + 1;
    }
    return length <= SUBDOMAIN_LENGTH_MAX && is_word(text, length, "-", capitals);
}

static bool is_name(const char *text)
{
    return strlen(text) <= NAME_LENGTH_MAX && is_word(text, strlen(text), "-_.", true);
}

int check_object_name(const char *text, Error *err)
{
    if (!is_subdomain(text, strlen(text), false))
        return error_set(err, -EINVAL, "\"%s\" is not a name: at most 253 small letters, digits, '-' and '.'",
                         text);
    return 0;
}

int check_dns_label(const char *text, const char *what, Error *err)
{
    if (strlen(text) > NAME_LENGTH_MAX || !is_word(text, strlen(text), "-", false))
        return error_set(err, -EINVAL, "\"%s\" is not %s: at most 63 small letters, digits and '-'", text,
                         what);
    return 0;
}

int check_namespace(const char *text, Error *err)
{
    return check_dns_label(text, "a namespace", err);
}

static int check_key(const char *text, bool capitals_in_prefix, Error *err)
{
    const char *slash = strchr(text, '/');
    if ((slash && !is_subdomain(text, (size_t)(slash - text), capitals_in_prefix)) ||
        !is_name(slash ? slash + 1 : text))
        return error_set(err, -EINVAL, "\"%s\" is not a key: a domain and '/' if you like, then " NAME_RULE,
                         text);
    return 0;
}

int check_label_key(const char *text, Error *err)
{
    return check_key(text, false, err);
}

int check_annotation_key(const char *text, Error *err)
{
    return check_key(text, true, err);
}

int check_label_value(const char *text, Error *err)
{
    if (*text && !is_name(text))
        return error_set(err, -EINVAL, "\"%s\" is not a label's value: " NAME_RULE, text);
    return 0;
}
