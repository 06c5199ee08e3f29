#include "kube/client.h"

#include "base/base64.h"
#include "base/file.h"
#include "base/loop.h"

#define REQUEST_TIMEOUT (15 * SECONDS)
#define TOKEN_SIZE_MAX ((size_t)64 * 1024)
#define TOKEN_FILE KUBE_ACCOUNT_FOLDER "/token"

struct Kube {
    HttpClient *http;
    char *base_url;
    char *socket_path; /* NULL in a cluster. */
    Usec clock_offset; /* From the monotonic clock to the server's. */
    Usec quiet_until;
    Usec timeout; /* 0 leaves it to each request. */
    uint64_t faults[KUBE_FAULT_COUNT];
};

struct KubeCall {
    Kube *kube;
    KubeRequest request; /* Its strings are ours. */
    Timer *delay;
    HttpCall *http;
    Usec sent_at;
};

static Kube *kube_new(HttpClient *http, char *base_url, const char *socket_path)
{
    Kube *kube = xcalloc(1, sizeof(*kube));
    *kube = (Kube){.http = http,
                   .base_url = base_url,
                   .socket_path = xstrdup(socket_path),
                   .clock_offset = clock_realtime() - clock_monotonic()};
    return kube;
}

int kube_new_in_cluster(HttpClient *http, Kube **ret, Error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (is_empty(host) || is_empty(port))
        return error_set(
            err, -ENOENT,
            "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set: the agent runs in a pod");
    bool bare_ipv6 = strchr(host, ':') && host[0] != '[';
    *ret = kube_new(
        http, xasprintf("https://%s%s%s:%s", bare_ipv6 ? "[" : "", host, bare_ipv6 ? "]" : "", port), NULL);
    return 0;
}

Kube *kube_new_on_socket(HttpClient *http, const char *socket_path)
{
    return kube_new(http, xstrdup("http://localhost"), socket_path);
}

void kube_set_timeout(Kube *kube, Usec timeout)
{
    kube->timeout = timeout;
}

void kube_free(Kube *kube)
{
    if (!kube)
        return;
    free(kube->base_url);
    free(kube->socket_path);
    free(kube);
}

void kube_cancel(KubeCall *call)
{
    if (!call)
        return;
    http_cancel(call->http);
    timer_free(call->delay);
    free((char *)call->request.path);
    free((char *)call->request.body);
    free(call);
}

const char *kube_cause(const KubeReply *reply, const char *type)
{
    const cJSON *cause;
    cJSON_ArrayForEach (cause, json_at(reply->body, "details.causes"))
        if (streq(json_string(cause, "reason"), type))
            return json_string_or(cause, "message", "");
    return NULL;
}

bool kube_is_not_found(const KubeReply *reply, const char *resource, const char *name)
{
    /* `details.kind` holds the resource, in spite of its name. */
    return reply->status == 404 && streq(json_string(reply->body, "kind"), "Status") &&
           streq(json_string(reply->body, "reason"), "NotFound") &&
           streq(json_string(reply->body, "details.kind"), resource) &&
           streq(json_string(reply->body, "details.name"), name);
}

static void note_fault(Kube *kube, const KubeReply *reply)
{
    long status = reply->status;
    /* A budget's 429 is about one pod. Any other is about this client. */
    bool throttled = status == 429 && !kube_cause(reply, "DisruptionBudget");
    if ((throttled || status == 503) && reply->retry_after > 0)
        kube->quiet_until = usec_max(kube->quiet_until, clock_monotonic() + reply->retry_after);

    kube->faults[KUBE_FAULT_TRANSPORT] += status == 0;
    kube->faults[KUBE_FAULT_THROTTLED] += throttled;
    kube->faults[KUBE_FAULT_SERVER] += status >= 500;
    kube->faults[KUBE_FAULT_DENIED] += status == 401 || status == 403 || status == 422;
    kube->faults[KUBE_FAULT_CONFLICT] += status == 409;
}

static void finish(KubeCall *call, const KubeReply *reply)
{
    KubeRequest request = call->request;
    if (reply->problem)
        note_fault(call->kube, reply);
    kube_cancel(call);
    request.on_done(reply, request.userdata);
}

static void on_reply(const HttpReply *http, void *userdata)
{
    KubeCall *call = userdata;
    call->http = NULL;

    Error err = {0};
    CLEANUP(cJSON_Delete) cJSON *body = NULL;
    bool streamed = call->request.on_data && http->status == 200;
    bool parsed = http->status && !streamed && json_parse(http->body, http->body_length, &body, &err) >= 0;
    KubeReply reply = {.status = http->status, .body = body, .retry_after = http->retry_after};

    char problem[600] = "";
    if (http->status == 0) {
        TEXT_FORMAT(problem, "no answer from the API server: %s", http->failure);
    } else if (call->kube->socket_path && http->status == 500 && !parsed) {
        TEXT_FORMAT(problem, "kubectl could not log in or reach the API server: %.*s",
                    (int)strcspn(http->body, "\n"), http->body);
    } else if (http->status < 200 || http->status >= 300) {
        TEXT_FORMAT(problem, "%s (HTTP %ld)", json_string_or(body, "message", "the API server refused"),
                    http->status);
    } else if (!streamed && (!parsed || call->request.on_data)) {
        TEXT_FORMAT(problem, "the API server's reply cannot be read: %s",
                    parsed ? "it is no stream" : err.text);
        reply.status = 0;
    }
    reply.problem = problem[0] ? problem : NULL;
    finish(call, &reply);
}

/* The header was written between the request and now, and is cut to a whole second. */
static void on_date(Usec date, void *userdata)
{
    KubeCall *call = userdata;
    Usec least = date - clock_monotonic(), most = date + 1 * SECONDS - call->sent_at;
    call->kube->clock_offset = usec_min(usec_max(call->kube->clock_offset, least), most);
}

static bool on_data(const char *bytes, size_t length, void *userdata)
{
    KubeCall *call = userdata;
    return call->request.on_data(bytes, length, call->request.userdata);
}

/* A proxy in the environment is for notifications. The API server is always reached directly. */
static void bypass_proxy(CURL *easy, [[maybe_unused]] void *userdata)
{
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
}

static void add_header(StrList *headers, const char *name, const char *value)
{
    CLEANUP(free) char *line = xasprintf("%s %s", name, value);
    strlist_add(headers, line);
}

static Usec timeout_of(const Kube *kube, const KubeRequest *request)
{
    if (kube->timeout && !request->watches)
        return kube->timeout;
    return request->timeout ? request->timeout : REQUEST_TIMEOUT;
}

static void send_request(void *userdata)
{
    static const char *const ACCEPTED[] = {
        [KUBE_WHOLE] = "application/json",
        [KUBE_METADATA] = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
        [KUBE_METADATA_LIST] =
            "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        [KUBE_TABLE] = "application/json;as=Table;g=meta.k8s.io;v=v1,application/json",
    };
    KubeCall *call = userdata;
    Kube *kube = call->kube;
    const KubeRequest *request = &call->request;
    if (clock_monotonic() < kube->quiet_until) {
        timer_set(call->delay, kube->quiet_until + jittered(500 * MILLISECONDS));
        return;
    }

    CLEAR(strlist_clear) StrList headers = {0};
    if (!kube->socket_path) {
        Error err;
        CLEANUP(free) char *token = NULL;
        if (file_read_text(TOKEN_FILE, TOKEN_SIZE_MAX, &token, &err) < 0) {
            finish(call, &(KubeReply){.problem = err.text});
            return;
        }
        add_header(&headers, "Authorization: Bearer", token);
    }
    add_header(&headers, "Accept:", ACCEPTED[request->view]);
    if (request->body)
        add_header(&headers, "Content-Type:", request->patch_type ? request->patch_type : "application/json");

    CLEANUP(free) char *url = xasprintf("%s%s", kube->base_url, request->path);
    call->sent_at = clock_monotonic();
    call->http =
        http_start(kube->http, &(HttpRequest){
                                   .url = url,
                                   .method = request->deletes      ? "DELETE"
                                             : request->patch_type ? "PATCH"
                                                                   : NULL,
                                   .headers = &headers,
                                   .body = request->body,
                                   .timeout = timeout_of(kube, request),
                                   .reply_size_max = KUBE_OBJECT_SIZE_MAX,
                                   .ca_file = kube->socket_path ? NULL : KUBE_ACCOUNT_FOLDER "/ca.crt",
                                   .unix_socket = kube->socket_path,
                                   .configure = bypass_proxy,
                                   .on_date = on_date,
                                   .on_data = request->on_data ? on_data : NULL,
                                   .on_done = on_reply,
                                   .userdata = call,
                               });
}

KubeCall *kube_start(Kube *kube, const KubeRequest *request)
{
    KubeCall *call = xcalloc(1, sizeof(*call));
    *call = (KubeCall){.kube = kube, .request = *request, .delay = timer_new(send_request, call)};
    call->request.path = xstrdup(request->path);
    call->request.body = xstrdup(request->body);
    timer_set_after(call->delay, 0);
    return call;
}

Usec kube_now(const Kube *kube)
{
    return clock_monotonic() + kube->clock_offset;
}

uint64_t kube_fault_count(const Kube *kube, KubeFault fault)
{
    return kube->faults[fault];
}

char *kube_own_pod_uid(void)
{
    const char *given = getenv("ROTA_POD_UID");
    if (!is_empty(given))
        return xstrdup(given);
    /* Older charts and kured's manifests do not set it. The host name will not do: hostNetwork changes it. */
    Error ignored;
    CLEANUP(free) char *token = NULL;
    if (file_read_text(TOKEN_FILE, TOKEN_SIZE_MAX, &token, &ignored) < 0 || !strchr(token, '.'))
        return NULL;
    CLEAR(buffer_clear) Buffer text = {0};
    CLEANUP(cJSON_Delete) cJSON *claims = NULL;
    buffer_add_base64url_decoded(&text, strchr(token, '.') + 1);
    if (json_parse(buffer_text(&text), text.length, &claims, &ignored) < 0)
        return NULL;
    return xstrdup(json_string(json_member(claims, "kubernetes.io"), "pod.uid"));
}
