#include "http/excerpt.h"

#include <ctype.h>

#include "base/collections.h"
#include "base/encoding.h"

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

/* In place. Gives whether there was an escape. */
static bool percent_decode(char *text)
{
    char *to = text;
    const char *from = text;
    for (; *from; from++, to++) {
        *to = *from;
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            long byte = strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            *to = (char)(byte ? byte : ' ');
            from += 2;
        }
    }
    *to = '\0';
    return to != from;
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

static void add_spellings(Secrets *secrets, const char *text, size_t length)
{
    CLEANUP(free) char *spelling = xstrndup(text, length);
    do
        add_parts(secrets, spelling);
    while (percent_decode(spelling));
}

/* The server gets the user and password in base64, and may echo that header. */
static void add_authorization(Secrets *secrets, const char *text, size_t length)
{
    CLEANUP(free) char *login = xasprintf("%.*s%s", (int)length, text, memchr(text, ':', length) ? "" : ":");
    CLEAR(buffer_clear) Buffer encoded = {0};
    percent_decode(login);
    buffer_add_base64(&encoded, login, strlen(login));
    add_parts(secrets, buffer_text(&encoded));
}

static Secrets find_secrets(const char *url)
{
    Secrets secrets = {0};
    const char *authority = strstr(url, "://") + strlen("://");
    const char *path = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', (size_t)(path - authority));
    if (at) {
        add_spellings(&secrets, authority, (size_t)(at - authority));
        add_authorization(&secrets, authority, (size_t)(at - authority));
    }
    add_spellings(&secrets, path, strlen(path));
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
    } while (percent_decode(word));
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
