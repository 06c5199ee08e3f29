/* One mail for each recipient. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/loop.h"
#include "base/platform.h"
#include "http/syntax.h"
#include "notify/delivery/service.h"

#define IMPLICIT_TLS_PORT "465"
#define SUBJECT_SIZE_MAX 200
/* What makes an encoded word of RFC 2047 fit a line. */
#define ENCODED_WORD_BYTES_MAX 39

static bool is_plain_ascii(const char *text)
{
    for (; *text; text++)
        if (!isprint((unsigned char)*text))
            return false;
    return true;
}

static void add_encoded_words(Buffer *header, const char *text)
{
    while (*text) {
        size_t length = 0;
        while (text[length] && length + utf8_char_length(text + length) <= ENCODED_WORD_BYTES_MAX)
            length += utf8_char_length(text + length);
        buffer_add_text(header, "=?utf-8?b?");
        buffer_add_base64(header, text, length);
        text += length;
        buffer_add_text(header, *text ? "?=\r\n " : "?=");
    }
}

/* libcurl sends headers as they are given. `quote` goes around plain text. The caller owns the result. */
static char *header_text(const char *text, const char *quote)
{
    char line[SUBJECT_SIZE_MAX];
    TEXT_COPY(line, text);
    if (is_plain_ascii(line) && !strstr(line, "=?") && !(*quote && strpbrk(line, "\"\\")))
        return xasprintf("%s%s%s", quote, line, quote);
    Buffer words = {0};
    add_encoded_words(&words, line);
    return buffer_take(&words);
}

/* Frees `header`. */
static void add_header(Mail *mail, char *header)
{
    strlist_add(&mail->headers, header);
    free(header);
}

static void write_mail(Mail *mail, const Target *target, const Delivery *delivery)
{
    char date[64];
    struct tm parts;
    time_t now = clock_realtime() / SECONDS;
    strftime(date, sizeof(date), "%a, %d %b %Y %T +0000", gmtime_r(&now, &parts));
    const char *domain = strrchr(mail->from, '@'), *sender = option(target, "fromname");
    CLEANUP(free) char *name = sender ? header_text(sender, "\"") : NULL;
    CLEANUP(free) char *subject = header_text(option_or(target, "subject", delivery->message), "");
    add_header(mail, xasprintf("Date: %s", date));
    add_header(mail, xasprintf("Message-ID: <%016" PRIx64 "%s>", random_u64(), domain ? domain : "@rota"));
    add_header(mail, xasprintf("From: %s%s<%s>", name ? name : "", name ? " " : "", mail->from));
    add_header(mail, xasprintf("To: <%s>", mail->to));
    add_header(mail, xasprintf("Subject: %s", subject));

    mail->text = xstrdup(delivery->message);
    if (option_is_on(target, "usehtml", false))
        mail->html = cluster_name_prefix(delivery->cluster, delivery->original, MARKUP_HTML);
}

/* A '+' in a query is a space, and people write addresses with one. The caller owns the result. */
static char *address_of(const char *text)
{
    char *address = xstrdup(text + strspn(text, " "));
    for (char *at = address; (at = strchr(at, ' '));)
        *at = '+';
    return address;
}

static int check_address(const char *address, const char *name, Error *err)
{
    if (!*address || strpbrk(address, "<>") || !is_plain_ascii(address))
        return error_set(err, -EINVAL, "%s must be a bare address, in ASCII", name);
    return 0;
}

static bool is_local(const char *url)
{
    CLEANUP(free) char *name = http_url_part(url, CURLUPART_HOST, 0);
    return streq(name, "localhost") || streq(name, "127.0.0.1") || streq(name, "[::1]");
}

static const char *mechanisms_of(const Target *target)
{
    const char *auth = option_or(target, "auth", "Unknown");
    if (streq(auth, "None") || (streq(auth, "Unknown") && !*target->url.user))
        return NULL;
    return streq(auth, "CRAMMD5")  ? "AUTH=CRAM-MD5"
           : streq(auth, "OAuth2") ? "AUTH=XOAUTH2"
                                   : "AUTH=PLAIN;AUTH=LOGIN";
}

static MailSecurity security_of(const Target *target, const char *url, const char *mechanisms)
{
    if (streq(option(target, "encryption"), "ExplicitTLS"))
        return MAIL_TLS;
    if (!option_is_on(target, "starttls", true))
        return MAIL_CLEAR;
    bool shows_password = mechanisms && !strstr(mechanisms, "CRAM");
    return shows_password && !is_local(url) ? MAIL_TLS : MAIL_TLS_IF_OFFERED;
}

static Request *add_server_request(Delivery *delivery, const Target *target)
{
    const char *host = target->url.host, *encryption = option_or(target, "encryption", "Auto");
    CLEANUP(free) char *server = xasprintf("smtp://%s", host);
    CLEANUP(free) char *port = http_url_part(server, CURLUPART_PORT, 0);
    bool implicit =
        streq(encryption, "ImplicitTLS") || (streq(encryption, "Auto") && streq(port, IMPLICIT_TLS_PORT));
    char own_name[_POSIX_HOST_NAME_MAX + 1];
    const char *client = option_or(target, "clienthost", "localhost");
    if (streq(client, "auto"))
        client = gethostname(own_name, sizeof(own_name)) == 0 ? own_name : "localhost";

    /* With no port, libcurl would take 465 for smtps. */
    CLEANUP(free) char *name = port ? NULL : http_url_part(server, CURLUPART_HOST, 0);
    Request *request = delivery_add(delivery, "%s://%s%s", implicit ? "smtps" : "smtp", name ? name : host,
                                    name ? ":25" : "");
    request_add_segment(request, client);
    return request;
}

static int add_mail(Delivery *delivery, const Target *target, const char *to, Error *err)
{
    Request *request = add_server_request(delivery, target);
    Mail *mail = request->mail = xcalloc(1, sizeof(*mail));
    *mail = (Mail){
        .mechanisms = mechanisms_of(target),
        .security = security_of(target, request->url.data, mechanisms_of(target)),
        .user = xstrdup(target->url.user),
        .password = xstrdup(target->url.password),
        .from = address_of(option(target, "from")),
        .to = address_of(to),
    };
    if (check_address(mail->from, "from", err) < 0 || check_address(mail->to, "each of to", err) < 0)
        return err->code;
    write_mail(mail, target, delivery);
    return 0;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    CLEAR(strlist_clear) StrList recipients = option_list(target, "to");
    if (!option(target, "from") || recipients.count == 0)
        return error_set(err, -EINVAL, "from or to is missing");
    if (*target->url.password && require(target->url.user, "the user", err) < 0)
        return err->code;
    if (*target->url.user && !mechanisms_of(target))
        TEXT_LIST_ADD(delivery->unused, "the login, with auth=None");
    FOR_EACH (to, recipients.items, recipients.count)
        if (add_mail(delivery, target, *to, err) < 0)
            return err->code;
    return 0;
}

const Service SMTP = {
    "smtp://[USER:PASSWORD@]HOST[:PORT]/?from=ADDRESS&to=ADDRESS,..",
    compose,
    OPTIONS({"from,fromaddress"}, {"fromname"}, {"to,toaddresses"}, {"subject,title"},
            {"auth", OPTION_CHOICE, "None,Plain,CRAMMD5,OAuth2,Unknown"},
            {"encryption", OPTION_CHOICE, "Auto,None,ExplicitTLS,ImplicitTLS"},
            {"starttls,usestarttls", OPTION_BOOLEAN}, {"usehtml", OPTION_BOOLEAN}, {"clienthost"}),
    .takes = {TAKES_LOGIN},
};
