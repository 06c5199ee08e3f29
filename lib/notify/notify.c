#include "notify/notify.h"

#include <ctype.h>

#include "base/log.h"
#include "base/loop.h"
#include "notify/service.h"

#define FIRST_RETRY_DELAY SECONDS
#define RETRY_DELAY_MAX (10 * SECONDS)
#define REPLY_SIZE_MAX ((size_t)256 * 1024)
#define EXPLANATION_LENGTH_MAX 80

/* The messages of one target. */
typedef struct Line {
    Notifier *notifier;
    const Target *target;
    char *waiting[NOTIFY_QUEUE_MAX];
    size_t waiting_count;

    Delivery delivery; /* Its message is NULL between two. */
    bool session_is_old;
    int attempts; /* Of the delivery's first request. */
    Timer *timer; /* The next attempt. */
    HttpCall *http;
    MailCall *mail;
    Buffer reply;
} Line;

struct Notifier {
    HttpClient *client;
    void (*on_idle)(void *userdata);
    void *userdata;
    Line *lines;
    size_t line_count;
    char last_failure[512];
};

static bool line_is_idle(const Line *line)
{
    return !line->delivery.message && line->waiting_count == 0;
}

bool notifier_is_idle(const Notifier *notifier)
{
    FOR_EACH (line, notifier->lines, notifier->line_count)
        if (!line_is_idle(line))
            return false;
    return true;
}

const char *notifier_last_failure(const Notifier *notifier)
{
    return notifier->last_failure[0] ? notifier->last_failure : NULL;
}

/* Any other part of the URL may be a secret. */
static void report_failure(Line *line, const char *cause)
{
    Notifier *notifier = line->notifier;
    TEXT_FORMAT(notifier->last_failure, "cannot notify target %td (%s): %s", line - notifier->lines + 1,
                line->target->url.scheme, cause);
    log_warning("%s", notifier->last_failure);
}

static char *take_oldest(Line *line)
{
    char *message = line->waiting[0];
    memmove(line->waiting, line->waiting + 1, --line->waiting_count * sizeof(*line->waiting));
    return message;
}

/* Takes `message`. */
static void begin_delivery(Line *line, char *message)
{
    Error err;
    delivery_reset(&line->delivery);
    line->delivery.message = message;
    line->session_is_old = line->delivery.session;
    line->attempts = 0;
    if (line->target->service->compose(&line->delivery, line->target, &err) < 0)
        report_failure(line, err.text);
}

/* `failure` is NULL after a success. `retry_after` is NEVER if another try is no use. */
static void end_attempt(Line *line, const char *failure, Usec retry_after)
{
    if (failure && line->attempts < NOTIFY_ATTEMPTS_MAX && retry_after <= RETRY_DELAY_MAX) {
        Usec delay = jittered(usec_doubled(FIRST_RETRY_DELAY, line->attempts - 1, RETRY_DELAY_MAX));
        timer_set_after(line->timer, retry_after + delay);
        return;
    }
    if (failure)
        report_failure(line, failure);
    delivery_drop_first(&line->delivery);
    line->attempts = 0;
    timer_set(line->timer, 0);
}

/* Adds the service's own words, such as "channel_not_found", if they cannot be an echo of a secret. */
static void add_explanation(const Line *line, const char *body, const cJSON *reply, Error *err)
{
    static const char *const FIELDS[] = {"error", "description", "message", "msg"};
    const char *text = reply ? NULL : body;
    FOR_EACH (field, FIELDS, ARRAY_SIZE(FIELDS))
        text = text ? text : json_string(reply, *field);
    if (is_empty(text) || strlen(text) > EXPLANATION_LENGTH_MAX || url_is_echoed(&line->target->url, text) ||
        (line->delivery.session && strstr(text, line->delivery.session)))
        return;
    for (const char *at = text; *at; at++)
        if (!isalpha((unsigned char)*at) && !strchr(" _:,.'", *at))
            return;
    TEXT_FORMAT(err->text, "%s: %s", err->text, text);
}

static int judge_reply(Line *line, const HttpReply *http, Error *err)
{
    if (http->status == 0)
        return error_set(err, -EIO, "%s", http->failure);
    const char *body = http->status == 200 ? buffer_text(&line->reply) : http->body;
    CLEANUP(cJSON_Delete) cJSON *reply = NULL;
    if (json_parse(body, strlen(body), &reply, err) < 0)
        reply = NULL;

    const Request *request = line->delivery.requests;
    if (http->status < 200 || http->status > 299)
        error_fill(err, -EIO, "HTTP status %ld", http->status);
    else if (!request->on_reply || request->on_reply(&line->delivery, line->target, reply, err) >= 0)
        return 0;
    add_explanation(line, body, reply, err);
    return -EIO;
}

static void on_http_done(const HttpReply *http, void *userdata)
{
    Line *line = userdata;
    line->http = NULL;
    Error err;
    bool failed = judge_reply(line, http, &err) < 0;
    buffer_clear(&line->reply);

    if (http->status == 401 && line->session_is_old) {
        str_replace(&line->delivery.session, NULL);
        begin_delivery(line, TAKE(line->delivery.message));
        timer_set(line->timer, 0);
        return;
    }
    bool passing = http->status == 0 || http->status == 408 || http->status == 429 || http->status >= 500;
    end_attempt(line, failed ? err.text : NULL, passing ? http->retry_after : NEVER);
}

/* A long reply is cut, not refused: the message has arrived. */
static bool on_http_data(const char *bytes, size_t length, void *userdata)
{
    Line *line = userdata;
    if (line->reply.length < REPLY_SIZE_MAX)
        buffer_add(&line->reply, bytes, length);
    return true;
}

static void on_mail_done(const char *failure, bool lasting, void *userdata)
{
    Line *line = userdata;
    line->mail = NULL;
    end_attempt(line, failure, lasting ? NEVER : 0);
}

static void start_attempt(Line *line, const Request *request)
{
    line->attempts++;
    if (request->mail) {
        line->mail = mail_start(request->url.data, request->mail, request->body.data, NOTIFY_TIMEOUT,
                                on_mail_done, line);
        return;
    }
    HttpRequest http = {
        .url = request->url.data,
        .method = request->method,
        .headers = &request->headers,
        .body = request->body.data,
        .timeout = NOTIFY_TIMEOUT,
        .on_data = on_http_data,
        .on_done = on_http_done,
        .userdata = line,
    };
    line->http = http_start(line->notifier->client, &http);
}

static void advance(void *userdata)
{
    Line *line = userdata;
    while (!line->delivery.requests && line->waiting_count > 0)
        begin_delivery(line, take_oldest(line));
    if (line->delivery.requests) {
        start_attempt(line, line->delivery.requests);
        return;
    }
    delivery_reset(&line->delivery);
    Notifier *notifier = line->notifier;
    if (notifier->on_idle && notifier_is_idle(notifier))
        notifier->on_idle(notifier->userdata);
}

void notifier_send(Notifier *notifier, const char *message)
{
    if (notifier_is_idle(notifier))
        notifier->last_failure[0] = '\0';
    FOR_EACH (line, notifier->lines, notifier->line_count) {
        if (line_is_idle(line))
            timer_set(line->timer, 0);
        if (line->waiting_count == NOTIFY_QUEUE_MAX) {
            free(take_oldest(line));
            report_failure(line, "too many messages are waiting, so the oldest was dropped");
        }
        line->waiting[line->waiting_count++] = message_cut(message, NOTIFY_MESSAGE_SIZE_MAX);
    }
}

Notifier *notifier_new(HttpClient *client, const NotifyTargets *targets, void (*on_idle)(void *userdata),
                       void *userdata)
{
    Notifier *notifier = xcalloc(1, sizeof(*notifier));
    *notifier = (Notifier){.client = client, .on_idle = on_idle, .userdata = userdata};
    if (!targets || targets->count == 0)
        return notifier;
    notifier->lines = xcalloc(targets->count, sizeof(*notifier->lines));
    FOR_EACH (target, targets->items, targets->count) {
        Line *line = &notifier->lines[notifier->line_count++];
        *line = (Line){.notifier = notifier, .target = *target, .timer = timer_new(advance, line)};
    }
    return notifier;
}

void notifier_free(Notifier *notifier)
{
    if (!notifier)
        return;
    FOR_EACH (line, notifier->lines, notifier->line_count) {
        http_cancel(line->http);
        mail_cancel(line->mail);
        timer_free(line->timer);
        while (line->waiting_count > 0)
            free(take_oldest(line));
        delivery_reset(&line->delivery);
        free(line->delivery.session);
        buffer_clear(&line->reply);
    }
    free(notifier->lines);
    free(notifier);
}
