#include "prometheus/prometheus.h"

#include "base/loop.h"
#include "http/encoding.h"

/* An alert that fires for a thousand pods comes back as one series. */
#define ALERTS_QUERY "max by (alertname, alertstate) (ALERTS)"
#define STANDING_ALERTS_QUERY "max by (alertname, alertstate) (ALERTS{alertname=~'Watchdog|InfoInhibitor'})"

struct PrometheusCall {
    const Prometheus *prometheus;
    HttpClient *client;
    AnswerFn *on_answer;
    void *userdata;

    Buffer form;
    bool by_get;
    HttpCall *http;
    Timer *timer; /* Starts the request, so that an early failure comes from the loop too. */
    Reply reply;
};

void prometheus_free(Prometheus *prometheus)
{
    if (!prometheus)
        return;
    endpoint_clear(&prometheus->endpoint);
    alert_filter_free(prometheus->alerts.filter);
    free(prometheus);
}

void prometheus_cancel(PrometheusCall *call)
{
    if (!call)
        return;
    http_cancel(call->http);
    timer_free(call->timer);
    reply_clear(&call->reply);
    buffer_clear(&call->form);
    free(call);
}

static void finish(PrometheusCall *call)
{
    char detail[768];
    Answer answer = reply_finish(&call->reply, detail, sizeof(detail));
    AnswerFn *on_answer = call->on_answer;
    void *userdata = call->userdata;
    prometheus_cancel(call);
    on_answer(answer, detail, userdata);
}

static bool on_data(const char *bytes, size_t length, void *userdata)
{
    PrometheusCall *call = userdata;
    return reply_feed(&call->reply, bytes, length);
}

/* A proxy's error page may echo the request or count the time, so only Prometheus's own text is kept. */
static void fail_with_status(const HttpReply *http, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *root = NULL;
    const char *cause = NULL;
    if (json_parse(http->body, http->body_length, &root, err) >= 0 && json_string(root, "errorType"))
        cause = json_string(root, "error");
    error_fill(err, -EIO, "HTTP status %ld%s%s", http->status, cause ? ": " : "", cause ? cause : "");
}

static void on_done(const HttpReply *http, void *userdata)
{
    PrometheusCall *call = userdata;
    call->http = NULL;
    /* Some proxies let only GET through. */
    if (!call->by_get && (http->status == 403 || http->status == 405 || http->status == 501)) {
        call->by_get = true;
        timer_set(call->timer, 0);
        return;
    }
    Error *failure = &call->reply.failure;
    if (!failure->code && http->status == 0)
        error_fill(failure, -EIO, "%s", http->failure);
    else if (!failure->code && http->status != 200)
        fail_with_status(http, failure);
    finish(call);
}

static void send_query(void *userdata)
{
    PrometheusCall *call = userdata;
    const Endpoint *endpoint = &call->prometheus->endpoint;
    CLEAR(strlist_clear) StrList headers = {0};
    if (endpoint_add_headers(endpoint, &headers, &call->reply.failure) < 0) {
        finish(call);
        return;
    }

    CLEANUP(free) char *url = endpoint_url(endpoint, "/api/v1/query", call->by_get ? call->form.data : NULL);
    HttpRequest request = {
        .url = url,
        .headers = &headers,
        .body = call->by_get ? NULL : call->form.data,
        .timeout = PROMETHEUS_TIMEOUT,
        .ca_file = endpoint->ca_file,
        .on_data = on_data,
        .on_done = on_done,
        .userdata = call,
    };
    call->http = http_start(call->client, &request);
}

PrometheusCall *prometheus_find_series(const Prometheus *prometheus, HttpClient *client, const char *query,
                                       AnswerFn *on_answer, void *userdata)
{
    PrometheusCall *call = xcalloc(1, sizeof(*call));
    *call = (PrometheusCall){
        .prometheus = prometheus,
        .client = client,
        .on_answer = on_answer,
        .userdata = userdata,
        .timer = timer_new(send_query, call),
    };
    reply_init(&call->reply, NULL);
    buffer_add_parameter(&call->form, "query", query);
    timer_set(call->timer, 0);
    return call;
}

static PrometheusCall *find_alerts(const Prometheus *prometheus, HttpClient *client, const char *query,
                                   AnswerFn *on_answer, void *userdata)
{
    PrometheusCall *call = prometheus_find_series(prometheus, client, query, on_answer, userdata);
    reply_init(&call->reply, &prometheus->alerts);
    return call;
}

PrometheusCall *prometheus_find_alerts(const Prometheus *prometheus, HttpClient *client, AnswerFn *on_answer,
                                       void *userdata)
{
    return find_alerts(prometheus, client, ALERTS_QUERY, on_answer, userdata);
}

PrometheusCall *prometheus_find_standing_alerts(const Prometheus *prometheus, HttpClient *client,
                                                AnswerFn *on_answer, void *userdata)
{
    return find_alerts(prometheus, client, STANDING_ALERTS_QUERY, on_answer, userdata);
}
