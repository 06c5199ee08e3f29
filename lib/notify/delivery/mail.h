/* Hands one mail to an SMTP server. libcurl waits in place for the reply to a mail's end and to QUIT, even
 * under its multi interface, so each mail has a thread, which shares nothing with the loop. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

typedef enum MailSecurity {
    MAIL_CLEAR,
    MAIL_TLS_IF_OFFERED,
    MAIL_TLS,
} MailSecurity;

typedef struct Mail {
    MailSecurity security;
    const char *mechanisms; /* As libcurl takes them: "AUTH=PLAIN". NULL: no login. */
    char *user, *password;
    char *from, *to;
    StrList headers;   /* Encoded already. libcurl adds those of MIME. */
    char *text, *html; /* UTF-8. `html` may be NULL. */
} Mail;

void mail_free(Mail *mail);

typedef struct MailCall MailCall;

/* `failure` is NULL if the server took the mail. `lasting` says that another try is no use. */
typedef void MailFn(const char *failure, bool lasting, void *userdata);

/* `url` is smtp://HOST:PORT/OUR-NAME or smtps://.
 * `done` runs once, from the loop; the call is gone by then. libcurl must be initialised. */
MailCall *mail_start(const char *url, const Mail *mail, Usec timeout, MailFn *done, void *userdata);
/* No callback follows. It may wait a second or two for the thread. Accepts NULL. */
void mail_cancel(MailCall *call);
