#include "notify/notify.h"

#include <ctype.h>

#include "base/array.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/platform.h"
#include "notify/redirect.h"

#define FIRST_RETRY_DELAY SECONDS
#define RETRY_DELAY_MAX (10 * SECONDS)
#define REPLY_SIZE_MAX ((size_t)256 * 1024)
#define EXPLANATION_LENGTH_MAX 80

/* The messages of one target. */
typedef struct Outbox {
    Notifier *notifier;
    const Target *target;
    char *waiting[NOTIFY_QUEUE_MAX];
    size_t waiting_count;

    Delivery delivery; /* Its message is NULL between two. */
    bool session_is_old;
    int attempts;  /* Of the delivery's first request. */
    Timer *timer;  /* The next attempt. */
    Usec deadline; /* Of the attempt, with all its redirects. */
    Hop hop;
    HttpCall *http;
    MailCall *mail;
    Buffer reply;
} Outbox;

struct Notifier {
    HttpClient *client;
    void (*on_idle)(void *userdata);
    void *userdata;
    Outbox *outboxes;
    size_t outbox_count;
    char last_failure[512];
};

static bool outbox_is_idle(const Outbox *outbox)
{
    return !outbox->delivery.message && outbox->waiting_count == 0;
}

bool notifier_is_idle(const Notifier *notifier)
{
    FOR_EACH (outbox, notifier->outboxes, notifier->outbox_count)
        if (!outbox_is_idle(outbox))
            return false;
    return true;
}

const char *notifier_last_failure(const Notifier *notifier)
{
    return notifier->last_failure[0] ? notifier->last_failure : NULL;
}

/* Any other part of the URL may be a secret. */
static void report_failure(Outbox *outbox, const char *cause)
{
    Notifier *notifier = outbox->notifier;
    TEXT_FORMAT(notifier->last_failure, "cannot notify target %td (%s): %s", outbox - notifier->outboxes + 1,
                outbox->target->url.scheme, cause);
    log_warning("%s", notifier->last_failure);
}

static char *take_oldest(Outbox *outbox)
{
    char *message = outbox->waiting[0];
    ARRAY_REMOVE(outbox->waiting, outbox->waiting_count, &outbox->waiting[0]);
    return message;
}

/* Takes `message`. */
static void begin_delivery(Outbox *outbox, char *message)
{
    Error err;
    outbox->session_is_old = outbox->delivery.session;
    outbox->attempts = 0;
    if (target_compose(outbox->target, &outbox->delivery, message, &err) < 0)
        report_failure(outbox, err.text);
}

/* `failure` is NULL after a success. `retry_after` is NEVER if another try is no use. */
static void end_attempt(Outbox *outbox, const char *failure, Usec retry_after)
{
    if (failure && outbox->attempts < NOTIFY_ATTEMPTS_MAX && retry_after <= RETRY_DELAY_MAX) {
        Usec delay = jittered(usec_doubled(FIRST_RETRY_DELAY, outbox->attempts - 1, RETRY_DELAY_MAX));
        timer_set_after(outbox->timer, retry_after + delay);
        return;
    }
    if (failure)
        report_failure(outbox, failure);
    delivery_drop_first(&outbox->delivery);
    outbox->attempts = 0;
    timer_set(outbox->timer, 0);
}

/* Adds the service's own words, such as "channel_not_found", if they cannot be an echo of a secret. */
static void add_explanation(const Outbox *outbox, const char *body, const cJSON *reply, Error *err)
{
    static const char *const FIELDS[] = {"error", "description", "message", "msg"};
    const char *text = reply ? NULL : body;
    FOR_EACH (field, FIELDS, ARRAY_SIZE(FIELDS))
        text = text ? text : json_string(reply, *field);
    if (is_empty(text) || strlen(text) > EXPLANATION_LENGTH_MAX ||
        target_is_echoed(outbox->target, &outbox->delivery, text))
        return;
    for (const char *at = text; *at; at++)
        if (!isalpha((unsigned char)*at) && !strchr(" _:,.'", *at))
            return;
    TEXT_FORMAT(err->text, "%s: %s", err->text, text);
}

static int judge_reply(Outbox *outbox, const HttpReply *http, Error *err)
{
    /* libcurl may quote the host, which after a redirect is the server's text. */
    bool redirected = outbox->hop.redirects > 0;
    if (http->status == 0 && redirected && target_is_echoed(outbox->target, &outbox->delivery, http->failure))
        return error_set(err, -EIO, "the request failed");
    if (http->status == 0)
        return error_set(err, -EIO, "%s", http->failure);
    const char *body = http->status == 200 ? buffer_text(&outbox->reply) : http->body;
    CLEANUP(cJSON_Delete) cJSON *reply = NULL;
    if (json_parse(body, strlen(body), &reply, err) < 0)
        reply = NULL;

    const Request *request = outbox->delivery.requests;
    if (http->status < 200 || http->status > 299)
        error_fill(err, -EIO, "HTTP status %ld", http->status);
    else if (!request->on_reply || request->on_reply(&outbox->delivery, outbox->target, reply, err) >= 0)
        return 0;
    if (!redirected) /* It might echo a secret of the new URL. */
        add_explanation(outbox, body, reply, err);
    return -EIO;
}

static void start_hop(Outbox *outbox);

static void on_http_done(const HttpReply *http, void *userdata)
{
    Outbox *outbox = userdata;
    outbox->http = NULL;
    Error err;
    if (status_is_redirect(http->status) && http->location) {
        if (hop_follow(&outbox->hop, http->status, http->location, outbox->target, &outbox->delivery, &err) <
            0)
            end_attempt(outbox, err.text, NEVER);
        else
            start_hop(outbox);
        return;
    }
    bool failed = judge_reply(outbox, http, &err) < 0;
    if (failed && outbox->hop.redirects > 0)
        error_prefix(&err, "after a redirect%s", outbox->hop.abroad ? " that no credentials may follow" : "");
    buffer_clear(&outbox->reply);

    if (http->status == 401 && outbox->session_is_old && !outbox->hop.abroad) {
        str_replace(&outbox->delivery.session, NULL);
        begin_delivery(outbox, TAKE(outbox->delivery.original));
        timer_set(outbox->timer, 0);
        return;
    }
    bool passing = http->status == 0 || http->status == 408 || http->status == 429 || http->status >= 500;
    end_attempt(outbox, failed ? err.text : NULL, passing ? http->retry_after : NEVER);
}

/* A long reply is cut, not refused: the message has arrived. */
static bool on_http_data(const char *bytes, size_t length, void *userdata)
{
    Outbox *outbox = userdata;
    if (outbox->reply.length < REPLY_SIZE_MAX)
        buffer_add(&outbox->reply, bytes, length);
    return true;
}

static void on_mail_done(const char *failure, bool lasting, void *userdata)
{
    Outbox *outbox = userdata;
    outbox->mail = NULL;
    end_attempt(outbox, failure, lasting ? NEVER : 0);
}

static void start_hop(Outbox *outbox)
{
    const Hop *hop = &outbox->hop;
    HttpRequest http = {
        .url = hop->url,
        .method = hop->method,
        .headers = &hop->headers,
        .body = hop->body,
        .user = hop->user,
        .password = hop->password,
        .timeout = usec_max(outbox->deadline - clock_monotonic(), 1),
        .on_data = on_http_data,
        .on_done = on_http_done,
        .userdata = outbox,
    };
    outbox->http = http_start(outbox->notifier->client, &http);
}

static void start_attempt(Outbox *outbox, const Request *request)
{
    outbox->attempts++;
    if (request->mail) {
        outbox->mail = mail_start(request->url.data, request->mail, NOTIFY_TIMEOUT, on_mail_done, outbox);
        return;
    }
    outbox->deadline = clock_monotonic() + NOTIFY_TIMEOUT;
    hop_begin(&outbox->hop, request);
    start_hop(outbox);
}

static void advance(void *userdata)
{
    Outbox *outbox = userdata;
    while (!outbox->delivery.requests && outbox->waiting_count > 0) {
        outbox->delivery.id = random_u64();
        begin_delivery(outbox, take_oldest(outbox));
    }
    if (outbox->delivery.requests) {
        start_attempt(outbox, outbox->delivery.requests);
        return;
    }
    delivery_reset(&outbox->delivery);
    Notifier *notifier = outbox->notifier;
    if (notifier->on_idle && notifier_is_idle(notifier))
        notifier->on_idle(notifier->userdata);
}

void notifier_send(Notifier *notifier, const char *message)
{
    if (notifier_is_idle(notifier))
        notifier->last_failure[0] = '\0';
    FOR_EACH (outbox, notifier->outboxes, notifier->outbox_count) {
        if (outbox_is_idle(outbox))
            timer_set(outbox->timer, 0);
        if (outbox->waiting_count == NOTIFY_QUEUE_MAX) {
            free(take_oldest(outbox));
            report_failure(outbox, "too many messages are waiting, so the oldest was dropped");
        }
        outbox->waiting[outbox->waiting_count++] = message_cut(message, NOTIFY_MESSAGE_SIZE_MAX);
    }
}

Notifier *notifier_new(HttpClient *client, const NotifyTargets *targets, void (*on_idle)(void *userdata),
                       void *userdata)
{
    Notifier *notifier = xcalloc(1, sizeof(*notifier));
    *notifier = (Notifier){.client = client, .on_idle = on_idle, .userdata = userdata};
    if (!targets || targets->count == 0)
        return notifier;
    notifier->outboxes = xcalloc(targets->count, sizeof(*notifier->outboxes));
    FOR_EACH (target, targets->items, targets->count) {
        Outbox *outbox = &notifier->outboxes[notifier->outbox_count++];
        *outbox = (Outbox){.notifier = notifier,
                           .target = *target,
                           .delivery = {.node = targets->node, .cluster = targets->cluster},
                           .timer = timer_new(advance, outbox)};
    }
    return notifier;
}

void notifier_free(Notifier *notifier)
{
    if (!notifier)
        return;
    FOR_EACH (outbox, notifier->outboxes, notifier->outbox_count) {
        http_cancel(outbox->http);
        mail_cancel(outbox->mail);
        timer_free(outbox->timer);
        while (outbox->waiting_count > 0)
            free(take_oldest(outbox));
        delivery_reset(&outbox->delivery);
        free(outbox->delivery.session);
        buffer_clear(&outbox->reply);
        hop_clear(&outbox->hop);
    }
    free(notifier->outboxes);
    free(notifier);
}
