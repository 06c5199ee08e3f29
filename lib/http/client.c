#include "http/client.h"

#include <strings.h>

#include "base/array.h"
#include "base/loop.h"
#include "base/text.h"
#include "http/environment.h"

#define CONNECT_TIMEOUT (10 * SECONDS)
#define IDLE_CONNECTIONS_MAX 12L
#define KEEPALIVE_SECONDS 15L
#define RETRY_AFTER_MAX_SECONDS 300

struct HttpCall {
    HttpClient *client;
    CURL *easy;
    struct curl_slist *headers;
    HttpRequest request; /* Only its callbacks and numbers outlive http_start. */
    Buffer body;
    const char *refusal; /* Why we ended it ourselves. */
    char failure[CURL_ERROR_SIZE];
};

struct HttpClient {
    CURLM *multi;
    Timer *timer;
    HttpCall **calls;
    size_t call_count;
};

/* Returns the body, which the caller owns. */
static Buffer call_end(HttpCall *call)
{
    Buffer body = call->body;
    HttpClient *client = call->client;
    HttpCall **listed = client->calls;
    while (*listed != call)
        listed++;
    ARRAY_REMOVE(client->calls, client->call_count, listed);
    curl_multi_remove_handle(client->multi, call->easy);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    free(call);
    return body;
}

void http_cancel(HttpCall *call)
{
    if (call)
        free(call_end(call).data);
}

static void call_finish(HttpCall *call, CURLcode result)
{
    HttpReply reply = {0};
    char failure[CURL_ERROR_SIZE];
    CLEANUP(free) char *location = NULL;
    if (result == CURLE_OK) {
        curl_off_t seconds = 0;
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &reply.status);
        curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &seconds);
        curl_easy_getinfo(call->easy, CURLINFO_REDIRECT_URL, &reply.location);
        reply.location = location = xstrdup(reply.location); /* The handle goes before the callback. */
        reply.retry_after = usec_min(usec_max(seconds, 0), RETRY_AFTER_MAX_SECONDS) * SECONDS;
    } else {
        long sent = 0;
        curl_easy_getinfo(call->easy, CURLINFO_REQUEST_SIZE, &sent);
        reply.unsent = sent == 0;
        /* libcurl's own text for a timeout counts milliseconds, so no two would read the same. */
        bool plain = !call->failure[0] || result == CURLE_OPERATION_TIMEDOUT ||
                     result == CURLE_COULDNT_CONNECT || result == CURLE_URL_MALFORMAT;
        TEXT_COPY(failure, call->refusal ? call->refusal
                           : plain       ? curl_easy_strerror(result)
                                         : call->failure);
        reply.failure = failure;
    }

    HttpRequest request = call->request;
    CLEAR(buffer_clear) Buffer body = call_end(call);
    reply.body = buffer_text(&body);
    reply.body_length = body.length;
    request.on_done(&reply, request.userdata);
}

static void advance(HttpClient *client, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(client->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        HttpCall *call;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&call);
        call_finish(call, message->data.result);
    }
}

static void on_io(int fd, int events, void *userdata)
{
    advance(userdata, fd,
            (events & (POLLIN | POLLHUP) ? CURL_CSELECT_IN : 0) | (events & POLLOUT ? CURL_CSELECT_OUT : 0) |
                (events & POLLERR ? CURL_CSELECT_ERR : 0));
}

static void on_timer(void *userdata)
{
    advance(userdata, CURL_SOCKET_TIMEOUT, 0);
}

static int follow_socket([[maybe_unused]] CURL *easy, curl_socket_t fd, int what, void *userdata,
                         void *socket_data)
{
    HttpClient *client = userdata;
    Listener *listener = socket_data;
    if (what == CURL_POLL_REMOVE) {
        listener_free(listener);
        return 0;
    }
    int events = (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0);
    if (listener)
        listener_set_events(listener, events);
    else
        curl_multi_assign(client->multi, fd, listener_new(fd, events, on_io, client));
    /* With no listener the request runs into its deadline. Failing here would end every request for good. */
    return 0;
}

static int follow_timer([[maybe_unused]] CURLM *multi, long milliseconds, void *userdata)
{
    HttpClient *client = userdata;
    timer_set_after(client->timer, milliseconds < 0 ? NEVER : milliseconds * MILLISECONDS);
    return 0;
}

HttpClient *http_client_new(void)
{
    ASSERT(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    HttpClient *client = xcalloc(1, sizeof(*client));
    client->multi = must(curl_multi_init());
    client->timer = timer_new(on_timer, client);
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, follow_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, follow_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return client;
}

void http_client_free(HttpClient *client)
{
    if (!client)
        return;
    while (client->call_count > 0)
        http_cancel(client->calls[0]);
    free(client->calls);
    curl_multi_cleanup(client->multi);
    timer_free(client->timer);
    free(client);
    curl_global_cleanup();
}

static size_t on_body(char *bytes, [[maybe_unused]] size_t one, size_t length, void *userdata)
{
    HttpCall *call = userdata;
    long status = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    if (call->request.on_data && status == 200) {
        if (call->request.on_data(bytes, length, call->request.userdata))
            return length;
        call->refusal = "the reply cannot be read";
        return 0;
    }
    if (call->body.length + length > call->request.reply_size_max) {
        call->refusal = "the reply is larger than the size limit";
        return 0;
    }
    buffer_add(&call->body, bytes, length);
    return length;
}

static size_t on_header(char *bytes, [[maybe_unused]] size_t one, size_t length, void *userdata)
{
    HttpCall *call = userdata;
    if (call->request.on_date && length > strlen("date:") &&
        strncasecmp(bytes, "date:", strlen("date:")) == 0) {
        CLEANUP(free) char *line = xstrndup(bytes, length);
        time_t date = curl_getdate(text_trim(line + strlen("date:")), NULL);
        if (date > 0 && date < INT64_MAX / SECONDS / 2)
            call->request.on_date(date * SECONDS, call->request.userdata);
    }
    return length;
}

static void allow_only_http(CURL *easy)
{
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

static void trust_only(CURL *easy, const char *ca_file)
{
    curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
    /* CAINFO alone would leave the system's folder trusted too. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
}

HttpCall *http_start(HttpClient *client, const HttpRequest *request)
{
    ASSERT(request->timeout > 0 && request->on_done);
    HttpCall *call = xcalloc(1, sizeof(*call));
    *call = (HttpCall){.client = client, .easy = must(curl_easy_init()), .request = *request};
    if (!request->reply_size_max)
        call->request.reply_size_max = HTTP_REPLY_SIZE_DEFAULT;

    call->headers = must(curl_slist_append(NULL, "Expect:"));
    for (size_t i = 0; request->headers && i < request->headers->count; i++) {
        if (strpbrk(request->headers->items[i], "\r\n"))
            call->refusal = "a header holds a line break";
        must(curl_slist_append(call->headers, request->headers->items[i]));
    }

    CURL *easy = call->easy;
    /* With no URL, libcurl fails the request by the usual path. */
    curl_easy_setopt(easy, CURLOPT_URL, call->refusal ? NULL : request->url);
    allow_only_http(easy);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "rota/" ROTA_VERSION);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, request->password);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, request->unix_socket);
    if (request->body)
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    if (!request->unix_socket)
        http_apply_environment(easy, request->url);
    if (request->ca_file)
        trust_only(easy, request->ca_file);

    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)usec_max(request->timeout / MILLISECONDS, 1));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT / MILLISECONDS));
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS / 3);
    /* Under HTTP/2 libcurl sends no pings, so one dead connection would swallow every later request.
     * Under 1.1 a request that times out takes its connection with it. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Ending a request would otherwise block the loop until its name look-up returns. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif

    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->failure);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    if (request->configure)
        request->configure(easy, request->userdata);

    ARRAY_APPEND(client->calls, client->call_count, call);
    ASSERT(curl_multi_add_handle(client->multi, easy) == CURLM_OK);
    return call;
}
