#include "alertmanager/silences.h"

#include "base/loop.h"
#include "base/splitter.h"
#include "http/encoding.h"

#define SILENCE_SIZE_MAX ((size_t)1024 * 1024)
#define OWN_SILENCES_MAX 1000
/* Alertmanager moves a start in the past to its own time, and its clock may be behind. */
#define START_EARLY_BY (10 * MINUTES)

struct SilencesCall {
    HttpClient *client;
    SilencesRequest request; /* Of its strings only the endpoint's outlive the start. */
    char *author;
    Buffer query;
    cJSON *due;   /* The silences that have yet to be posted, or NULL if nothing is to change. */
    cJSON *found; /* The author's that have not expired, and are not yet dealt with. */

    Timer *timer; /* Starts the list, so that an early failure comes from the loop too. */
    HttpCall *http;
    Splitter splitter;
    Error failure; /* The first. The other silences get their try all the same. */
};

void silences_cancel(SilencesCall *call)
{
    if (!call)
        return;
    http_cancel(call->http);
    timer_free(call->timer);
    splitter_clear(&call->splitter);
    cJSON_Delete(call->due);
    cJSON_Delete(call->found);
    buffer_clear(&call->query);
    free(call->author);
    free(call);
}

static void finish(SilencesCall *call)
{
    SilencesRequest request = call->request;
    Error failure = call->failure;
    silences_cancel(call);
    request.answer(failure.code ? ANSWER_ERROR : ANSWER_YES, failure.text, request.userdata);
}

/* Alertmanager refuses with a JSON string, and Grafana's with an object. A proxy's error may echo the
 * request. */
static const char *cause_of_refusal(const SilencesCall *call, const cJSON *body)
{
    const char *cause = cJSON_IsString(body) ? body->valuestring : json_string(body, "message");
    return cause && !endpoint_is_echoed(call->request.endpoint, cause) ? cause : NULL;
}

static void note_reply(SilencesCall *call, const HttpReply *reply)
{
    call->http = NULL;
    if (call->failure.code || reply->status / 100 == 2)
        return;
    if (reply->status == 0) {
        error_fill(&call->failure, -EIO, "%s", reply->failure);
        return;
    }

    Error ignored;
    CLEANUP(cJSON_Delete) cJSON *body = NULL;
    const char *cause = json_parse(reply->body, reply->body_length, &body, &ignored) >= 0
                            ? cause_of_refusal(call, body)
                            : NULL;
    error_fill(&call->failure, -EIO, "HTTP status %ld%s%.300s", reply->status, cause ? ": " : "",
               cause ? cause : "");
}

static void send_request(SilencesCall *call, const char *path, const char *query, HttpRequest request)
{
    const Endpoint *endpoint = call->request.endpoint;
    CLEAR(strlist_clear) StrList headers = {0};
    if (endpoint_add_headers(endpoint, &headers, &call->failure) < 0) {
        finish(call);
        return;
    }
    if (request.body)
        strlist_add(&headers, "Content-Type: application/json");

    CLEANUP(free) char *url = endpoint_url(endpoint, path, query);
    request.url = url;
    request.headers = &headers;
    request.timeout = ALERTMANAGER_TIMEOUT;
    request.ca_file = endpoint->ca_file;
    request.userdata = call;
    call->http = http_start(call->client, &request);
}

/* Posting one under its ID, with its stored start, changes it in place. */
static void adopt_twin(SilencesCall *call, cJSON *silence)
{
    cJSON *twin;
    cJSON_ArrayForEach (twin, call->found)
        if (cJSON_Compare(json_member(twin, "matchers"), json_member(silence, "matchers"), true))
            break;
    json_add_string(silence, "startsAt",
                    json_string_or(twin, "startsAt", time_text(call->request.now - START_EARLY_BY).text));
    if (!twin)
        return;
    json_add_string(silence, "id", json_string(twin, "id"));
    cJSON_Delete(cJSON_DetachItemViaPointer(call->found, twin));
}

static void change_next(SilencesCall *call);

static void on_changed(const HttpReply *reply, void *userdata)
{
    note_reply(userdata, reply);
    change_next(userdata);
}

static void change_next(SilencesCall *call)
{
    CLEANUP(cJSON_Delete) cJSON *due = cJSON_DetachItemFromArray(call->due, 0);
    CLEANUP(cJSON_Delete) cJSON *unwanted = due ? NULL : cJSON_DetachItemFromArray(call->found, 0);
    if (due) {
        adopt_twin(call, due);
        CLEANUP(free) char *body = json_print(due);
        send_request(call, "/api/v2/silences", NULL, (HttpRequest){.body = body, .on_done = on_changed});
    } else if (unwanted) {
        CLEAR(buffer_clear) Buffer path = {0};
        buffer_add_text(&path, "/api/v2/silence/");
        buffer_add_percent_encoded(&path, json_string_or(unwanted, "id", ""));
        send_request(call, path.data, NULL, (HttpRequest){.method = "DELETE", .on_done = on_changed});
    } else {
        finish(call);
    }
}

static bool on_silence(const cJSON *silence, void *userdata)
{
    SilencesCall *call = userdata;
    if (streq(json_string(silence, "createdBy"), call->author) &&
        !streq(json_string(silence, "status.state"), "expired") &&
        cJSON_GetArraySize(call->found) < OWN_SILENCES_MAX)
        cJSON_AddItemToArray(call->found, must(cJSON_Duplicate(silence, true)));
    return true;
}

static bool on_list_data(const char *bytes, size_t length, void *userdata)
{
    SilencesCall *call = userdata;
    Error ignored;
    return splitter_feed(&call->splitter, bytes, length, &ignored) >= 0;
}

static void on_listed(const HttpReply *reply, void *userdata)
{
    SilencesCall *call = userdata;
    Error ignored;
    CLEANUP(cJSON_Delete) cJSON *envelope = NULL;
    note_reply(call, reply);
    if (!call->failure.code &&
        !(on_list_data("}", 1, call) && splitter_finish(&call->splitter, &envelope, &ignored) >= 0))
        error_fill(&call->failure, -EBADMSG, "the reply is no list of silences");
    if (call->failure.code || !call->due)
        finish(call);
    else
        change_next(call);
}

/* The list holds every node's silences of the last days, so it is read piece by piece. */
static void list(void *userdata)
{
    static const char *const ARRAYS[] = {"items", NULL};
    static const char OPENING[] = "{\"items\":";
    SilencesCall *call = userdata;
    call->splitter = (Splitter){ARRAYS, SILENCE_SIZE_MAX, on_silence, call};
    ASSERT(on_list_data(OPENING, strlen(OPENING), call));
    send_request(call, "/api/v2/silences", call->query.data,
                 (HttpRequest){.on_data = on_list_data, .on_done = on_listed});
}

/* Takes `matchers`. */
static void describe_silence(cJSON *silence, cJSON *matchers, const SilencesRequest *request)
{
    cJSON *sparing = json_append_object(matchers);
    json_add_string(sparing, "name", "alertname");
    json_add_string(sparing, "value", request->spared);
    json_add_bool(sparing, "isRegex", true);
    json_add_bool(sparing, "isEqual", false);
    cJSON_AddItemToObject(silence, "matchers", matchers);
    json_add_string(silence, "createdBy", request->author);
    json_add_string(silence, "comment", request->comment);
    json_add_string(silence, "endsAt", time_text(request->ends).text);
}

SilencesCall *silences_set(HttpClient *client, const SilencesRequest *request)
{
    SilencesCall *call = xcalloc(1, sizeof(*call));
    *call = (SilencesCall){.client = client,
                           .request = *request,
                           .author = xstrdup(request->author),
                           .due = request->wanted ? must(cJSON_CreateArray()) : NULL,
                           .found = must(cJSON_CreateArray()),
                           .timer = timer_new(list, call)};
    for (cJSON *matchers; (matchers = cJSON_DetachItemFromArray(request->wanted, 0));)
        describe_silence(json_append_object(call->due), matchers, request);
    cJSON_Delete(request->wanted);

    CLEANUP(free) char *filter = xasprintf("alertname!~\"%s\"", request->spared);
    buffer_add_parameter(&call->query, "filter", filter);
    timer_set(call->timer, 0);
    return call;
}
