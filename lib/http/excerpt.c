#include "http/excerpt.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/collections.h"
#include "http/encoding.h"
#include "http/syntax.h"

#define READ_MAX 1024
#define BLANKS " \t\r\n"
#define BETWEEN_WORDS " \t\""
#define BETWEEN_PARTS "/?#&=:@"
/* A shorter secret counts only where it stands alone, or "v1" and "a" would hide half of every reply. */
#define INSIDE_LENGTH_MIN 4
/* So much of a longer secret counts, since servers shorten what they quote. */
#define PIECE_LENGTH 8

typedef struct Secrets {
    StrList texts;
    bool beyond_ascii;
} Secrets;

/* Replaces *text. Gives whether there was an escape. */
static bool decode_once(char **text)
{
    CLEANUP(free) char *encoded = *text;
    *text = percent_decoded(encoded, strlen(encoded));
    return strcmp(*text, encoded) != 0;
}

static void add_secret(Secrets *secrets, const char *text, size_t length)
{
    CLEANUP(free) char *secret = xstrndup(text, length);
    if (length > 0 && !strlist_has(&secrets->texts, secret))
        strlist_add(&secrets->texts, secret);
}

/* Each part, and each run of letters and digits: those stay the same however an echo escapes the rest. */
static void add_parts(Secrets *secrets, const char *text)
{
    const char *part = text, *run = text;
    for (const char *at = text; at == text || at[-1]; at++) {
        secrets->beyond_ascii |= (unsigned char)*at >= 0x80;
        if (!isalnum((unsigned char)*at)) {
            add_secret(secrets, run, (size_t)(at - run));
            run = at + 1;
        }
        if (!*at || strchr(BETWEEN_PARTS, *at)) {
            add_secret(secrets, part, (size_t)(at - part));
            part = at + 1;
        }
    }
}

static void add_spellings(Secrets *secrets, const char *text)
{
    CLEANUP(free) char *spelling = xstrndup(text, strlen(text));
    do
        add_parts(secrets, spelling);
    while (decode_once(&spelling));
}

/* The server gets the user and password in base64, and may echo that header. */
static void add_authorization(Secrets *secrets, const char *url)
{
    CLEANUP(free) char *user = http_url_part(url, CURLUPART_USER, 0);
    CLEANUP(free) char *password = http_url_part(url, CURLUPART_PASSWORD, 0);
    if (!user && !password)
        return;
    CLEANUP(free) char *login = xasprintf("%s:%s", user ? user : "", password ? password : "");
    CLEAR(buffer_clear) Buffer encoded = {0};
    decode_once(&login);
    buffer_add_base64(&encoded, login, strlen(login));
    add_parts(secrets, buffer_text(&encoded));
}

static Secrets find_secrets(const char *url)
{
    static const CURLUPart PARTS[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_PATH, CURLUPART_QUERY,
                                      CURLUPART_FRAGMENT};
    Secrets secrets = {0};
    FOR_EACH (part, PARTS, ARRAY_SIZE(PARTS)) {
        CLEANUP(free) char *text = http_url_part(url, *part, 0);
        add_spellings(&secrets, text ? text : "");
    }
    add_authorization(&secrets, url);
    return secrets;
}

static bool holds(const char *word, const char *secret)
{
    size_t length = strlen(secret), piece = length < PIECE_LENGTH ? length : PIECE_LENGTH;
    for (const char *at = word; *at; at++)
        for (size_t offset = 0; offset + piece <= length; offset++) {
            if (strncasecmp(at, secret + offset, piece) != 0)
                continue;
            bool alone =
                (at == word || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[piece]);
            if (alone || length >= INSIDE_LENGTH_MIN)
                return true;
        }
    return false;
}

static bool is_echo(const Secrets *secrets, const char *text, size_t length)
{
    CLEANUP(free) char *word = xstrndup(text, length);
    /* JSON and HTML may spell such characters as numbers. */
    if (secrets->beyond_ascii && (strstr(word, "\\u") || strstr(word, "&#")))
        return true;
    do {
        FOR_EACH (secret, secrets->texts.items, secrets->texts.count)
            if (holds(word, *secret))
                return true;
    } while (decode_once(&word));
    return false;
}

void http_excerpt(const char *url, const char *body, char *line, size_t size)
{
    body += strspn(body, BLANKS);
    size_t line_length = strcspn(body, "\r\n");
    bool cut = line_length > READ_MAX;
    CLEANUP(free) char *first = xstrndup(body, cut ? READ_MAX : line_length);
    CLEAR(buffer_clear) Buffer shown = {0};
    Secrets secrets = find_secrets(url);

    for (const char *at = first; *at;) {
        size_t length = strcspn(at, BETWEEN_WORDS), gap = strspn(at + length, BETWEEN_WORDS);
        /* Half of a secret might not be recognized. */
        if (cut && !at[length])
            break;
        if (is_echo(&secrets, at, length))
            buffer_add_text(&shown, "(hidden)");
        else
            buffer_add(&shown, at, length);
        buffer_add(&shown, at + length, gap);
        at += length + gap;
    }
    strlist_clear(&secrets.texts);
    buffer_add_text(&shown, cut ? "..." : "");
    text_format(line, size, "%s", text_trim(shown.data));
}
