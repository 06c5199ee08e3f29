/* One mail for each recipient. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/loop.h"
#include "notify/service.h"

#define IMPLICIT_TLS_PORT ":465"
#define SUBJECT_SIZE_MAX 200
#define LINE_LENGTH_MAX 76
/* What makes an encoded word of RFC 2047 fit a line. */
#define ENCODED_WORD_BYTES_MAX 39

static bool is_plain_ascii(const char *text)
{
    for (; *text; text++)
        if (!isprint((unsigned char)*text))
            return false;
    return true;
}

static void add_encoded_words(Buffer *mail, const char *text)
{
    while (*text) {
        size_t length = 0;
        while (text[length] && length + utf8_char_length(text + length) <= ENCODED_WORD_BYTES_MAX)
            length += utf8_char_length(text + length);
        buffer_add_text(mail, "=?utf-8?b?");
        buffer_add_base64(mail, text, length);
        text += length;
        buffer_add_text(mail, *text ? "?=\r\n " : "?=");
    }
}

/* `quote` goes around plain text. */
static void add_header_text(Buffer *mail, const char *text, const char *quote)
{
    char line[SUBJECT_SIZE_MAX];
    TEXT_COPY(line, text);
    if (is_plain_ascii(line) && !strstr(line, "=?") && !(*quote && strpbrk(line, "\"\\")))
        buffer_printf(mail, "%s%s%s", quote, line, quote);
    else
        add_encoded_words(mail, line);
}

/* Quoted-printable passes any server, and stays readable. */
static void add_part(Buffer *mail, const char *type, const char *text)
{
    buffer_printf(
        mail, "Content-Type: %s; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n", type);
    for (size_t line_start = mail->length; *text; text++) {
        if (*text == '\n' || mail->length - line_start >= LINE_LENGTH_MAX - strlen("=XX")) {
            buffer_add_text(mail, *text == '\n' ? "\r\n" : "=\r\n");
            line_start = mail->length;
        }
        bool at_end = !text[1] || text[1] == '\n';
        bool literal = isprint((unsigned char)*text) && *text != '=' && !(*text == ' ' && at_end);
        if (*text != '\n')
            buffer_printf(mail, literal ? "%c" : "=%02X", (unsigned char)*text);
    }
    buffer_add_text(mail, "\r\n");
}

static void add_body(Buffer *mail, const char *message, bool html)
{
    /* Quoted-printable text cannot hold "=_". */
    static const char BOUNDARY[] = "=_rota";
    if (!html) {
        add_part(mail, "text/plain", message);
        return;
    }
    buffer_printf(mail, "Content-Type: multipart/alternative; boundary=\"%s\"\r\n\r\n--%s\r\n", BOUNDARY,
                  BOUNDARY);
    add_part(mail, "text/plain", message);
    buffer_printf(mail, "--%s\r\n", BOUNDARY);
    add_part(mail, "text/html", message);
    buffer_printf(mail, "--%s--\r\n", BOUNDARY);
}

static void write_mail(Buffer *mail, const Target *target, const MailRoute *route, const char *message)
{
    char date[64];
    struct tm parts;
    time_t now = clock_realtime() / SECONDS;
    strftime(date, sizeof(date), "%a, %d %b %Y %T +0000", gmtime_r(&now, &parts));
    const char *domain = strrchr(route->from, '@');
    buffer_printf(mail, "Date: %s\r\nMessage-ID: <%016" PRIx64 "%s>\r\nFrom: ", date, random_u64(),
                  domain ? domain : "@rota");
    if (option(target, "fromname")) {
        add_header_text(mail, option(target, "fromname"), "\"");
        buffer_add_text(mail, " ");
    }
    buffer_printf(mail, "<%s>\r\nTo: <%s>\r\nSubject: ", route->from, route->to);
    add_header_text(mail, option_or(target, "subject", message), "");
    buffer_add_text(mail, "\r\nMIME-Version: 1.0\r\n");
    add_body(mail, message, option_is_on(target, "usehtml", false));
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

/* The host's ":PORT", or its end. */
static const char *port_of(const char *host)
{
    const char *bracket = strchr(host, ']');
    return strchrnul(bracket ? bracket : host, ':');
}

static bool is_local(const char *host)
{
    CLEANUP(free) char *name = xstrndup(host, (size_t)(port_of(host) - host));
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

static MailSecurity security_of(const Target *target, const char *mechanisms)
{
    if (streq(option(target, "encryption"), "ExplicitTLS"))
        return MAIL_TLS;
    if (!option_is_on(target, "starttls", true))
        return MAIL_CLEAR;
    bool shows_password = mechanisms && !strstr(mechanisms, "CRAM");
    return shows_password && !is_local(target->url.host) ? MAIL_TLS : MAIL_TLS_IF_OFFERED;
}

static Request *add_server_request(Delivery *delivery, const Target *target)
{
    const char *host = target->url.host, *encryption = option_or(target, "encryption", "Auto");
    bool implicit = streq(encryption, "ImplicitTLS") ||
                    (streq(encryption, "Auto") && streq(port_of(host), IMPLICIT_TLS_PORT));
    char own_name[HOST_NAME_MAX + 1];
    const char *client = option_or(target, "clienthost", "localhost");
    if (streq(client, "auto"))
        client = gethostname(own_name, sizeof(own_name)) == 0 ? own_name : "localhost";

    Request *request =
        delivery_add(delivery, "%s://%s%s", implicit ? "smtps" : "smtp", host, *port_of(host) ? "" : ":25");
    request_add_segment(request, client);
    return request;
}

static int add_mail(Delivery *delivery, const Target *target, const char *to, Error *err)
{
    Request *request = add_server_request(delivery, target);
    MailRoute *route = request->mail = xcalloc(1, sizeof(*route));
    *route = (MailRoute){
        .mechanisms = mechanisms_of(target),
        .security = security_of(target, mechanisms_of(target)),
        .user = xstrdup(target->url.user),
        .password = xstrdup(target->url.password),
        .from = address_of(option(target, "from")),
        .to = address_of(to),
    };
    if (check_address(route->from, "from", err) < 0 || check_address(route->to, "each of to", err) < 0)
        return err->code;
    write_mail(&request->body, target, route, delivery->message);
    return 0;
}

static int compose(Delivery *delivery, const Target *target, Error *err)
{
    CLEAR(strlist_clear) StrList recipients = option_list(target, "to");
    if (!option(target, "from") || recipients.count == 0)
        return error_set(err, -EINVAL, "from or to is missing");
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
};
