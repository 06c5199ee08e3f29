#include "notify/delivery/mail.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/text.h"
#include "http/environment.h"

struct MailCall {
    /* The thread's, until it is joined. */
    CURL *easy;
    struct curl_slist *recipients, *headers;
    curl_mime *parts;
    CURLcode result;

    pthread_t thread;
    bool running;
    atomic_bool cancelled;
    bool has_pipe;
    int ended[2]; /* The thread writes a byte to this pipe. */
    Listener *listener;
    Timer *no_thread; /* Reports that none could be started. */
    MailFn *done;
    void *userdata;
};

void mail_free(Mail *mail)
{
    if (!mail)
        return;
    free(mail->user);
    free(mail->password);
    free(mail->from);
    free(mail->to);
    strlist_clear(&mail->headers);
    free(mail->text);
    free(mail->html);
    free(mail);
}

static void join(MailCall *call)
{
    if (call->running)
        pthread_join(call->thread, NULL);
    call->running = false;
}

void mail_cancel(MailCall *call)
{
    if (!call)
        return;
    call->cancelled = true;
    join(call);
    listener_free(call->listener);
    if (call->has_pipe) {
        close(call->ended[0]);
        close(call->ended[1]);
    }
    timer_free(call->no_thread);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->recipients);
    curl_slist_free_all(call->headers);
    curl_mime_free(call->parts);
    free(call);
}

static void finish(void *userdata)
{
    MailCall *call = userdata;
    join(call);
    long code = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &code);
    CURLcode result = call->result;
    char failure[256];
    if (code >= 400)
        TEXT_FORMAT(failure, "SMTP status %ld", code);
    else if (result == CURLE_USE_SSL_FAILED)
        TEXT_COPY(failure, "the server offers no STARTTLS, which this URL needs");
    else
        TEXT_COPY(failure, curl_easy_strerror(result));

    MailFn *done = call->done;
    userdata = call->userdata;
    mail_cancel(call);
    done(result == CURLE_OK ? NULL : failure, code >= 500 || result == CURLE_USE_SSL_FAILED, userdata);
}

static void on_ended([[maybe_unused]] int fd, [[maybe_unused]] int events, void *userdata)
{
    finish(userdata);
}

/* libcurl asks at least once a second. */
static int is_cancelled(void *userdata, [[maybe_unused]] curl_off_t to_get, [[maybe_unused]] curl_off_t got,
                        [[maybe_unused]] curl_off_t to_send, [[maybe_unused]] curl_off_t sent)
{
    MailCall *call = userdata;
    return call->cancelled;
}

static void *run(void *userdata)
{
    MailCall *call = userdata;
    call->result = curl_easy_perform(call->easy);
    ASSERT(write(call->ended[1], "", 1) == 1);
    return NULL;
}

static void set_route(MailCall *call, const Mail *mail)
{
    static const long LEVELS[] = {
        [MAIL_CLEAR] = CURLUSESSL_NONE, [MAIL_TLS_IF_OFFERED] = CURLUSESSL_TRY, [MAIL_TLS] = CURLUSESSL_ALL};
    CURL *easy = call->easy;
    call->recipients = must(curl_slist_append(NULL, mail->to));
    curl_easy_setopt(easy, CURLOPT_USE_SSL, LEVELS[mail->security]);
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, mail->from);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, call->recipients);
    if (!mail->mechanisms)
        return;
    curl_easy_setopt(easy, CURLOPT_LOGIN_OPTIONS, mail->mechanisms);
    curl_easy_setopt(easy, CURLOPT_SASL_IR, 1L);
    curl_easy_setopt(easy, CURLOPT_USERNAME, mail->user);
    if (strstr(mail->mechanisms, "OAUTH"))
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, mail->password);
    else
        curl_easy_setopt(easy, CURLOPT_PASSWORD, mail->password);
}

/* Quoted-printable passes any server, and stays readable. */
static void add_part(curl_mime *parts, const char *type, const char *text)
{
    /* Mail's lines end in CRLF, and libcurl would encode a bare LF as data. */
    CLEAR(buffer_clear) Buffer lines = {0};
    for (const char *at = text; *at; at++) {
        if (*at == '\n' && (at == text || at[-1] != '\r'))
            buffer_add_text(&lines, "\r");
        buffer_add(&lines, at, 1);
    }
    curl_mimepart *part = must(curl_mime_addpart(parts));
    ASSERT(curl_mime_data(part, buffer_text(&lines), lines.length) == CURLE_OK);
    ASSERT(curl_mime_type(part, type) == CURLE_OK);
    ASSERT(curl_mime_encoder(part, "quoted-printable") == CURLE_OK);
}

static void set_content(MailCall *call, const Mail *mail)
{
    call->parts = must(curl_mime_init(call->easy));
    add_part(call->parts, "text/plain; charset=utf-8", mail->text);
    if (mail->html)
        add_part(call->parts, "text/html; charset=utf-8", mail->html);
    call->headers = must(curl_slist_append(NULL, "Content-Type: multipart/alternative"));
    FOR_EACH (header, mail->headers.items, mail->headers.count)
        must(curl_slist_append(call->headers, *header));
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(call->easy, CURLOPT_MIMEPOST, call->parts);
}

static void set_limits(MailCall *call, Usec timeout)
{
    CURL *easy = call->easy;
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(timeout / MILLISECONDS));
    /* QUIT is outside the time limit above. */
    curl_easy_setopt(easy, CURLOPT_SERVER_RESPONSE_TIMEOUT, (long)(timeout / SECONDS));
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, call);
}

MailCall *mail_start(const char *url, const Mail *mail, Usec timeout, MailFn *done, void *userdata)
{
    MailCall *call = xcalloc(1, sizeof(*call));
    call->easy = must(curl_easy_init());
    call->result = CURLE_FAILED_INIT;
    call->no_thread = timer_new(finish, call);
    call->done = done;
    call->userdata = userdata;

    curl_easy_setopt(call->easy, CURLOPT_URL, url);
    set_route(call, mail);
    set_content(call, mail);
    set_limits(call, timeout);
    http_apply_environment(call->easy, url);

    call->has_pipe = pipe_open(call->ended) >= 0;
    call->listener = call->has_pipe ? listener_new(call->ended[0], POLLIN, on_ended, call) : NULL;
    call->running = call->listener && pthread_create(&call->thread, NULL, run, call) == 0;
    if (!call->running)
        timer_set(call->no_thread, 0);
    return call;
}
