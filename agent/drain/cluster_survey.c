#include "drain/cluster_survey.h"

#include "base/array.h"
#include "base/loop.h"
#include "base/text.h"
#include "drain/cluster_findings.h"
#include "drain/order.h"
#include "drain/place.h"
#include "drain/retry.h"
#include "kube/paths.h"
#include "kube/stream.h"

#define ADMISSION "/apis/admissionregistration.k8s.io/v1"

typedef void Continuation(ClusterSurvey *survey);
typedef bool ObjectFn(ClusterSurvey *survey, const cJSON *object);

struct ClusterSurvey {
    Worklist *worklist;
    Kube *kube;
    void (*on_change)(void *userdata);
    void *userdata;

    Inquiry inquiry;
    unsigned arrivals;
    size_t next; /* Of the webhooks, the candidates or the holders. */
    PlaceSearch search;
    Usec retry_at, holders_due_at;
    int failures;

    /* The request under way. */
    KubeStream *stream;
    KubeCall *call;
    const char *resource;
    char *name;
    ObjectFn *take;
    Continuation *then;
};

static void finish(ClusterSurvey *survey)
{
    findings_end_inquiry(survey->worklist, survey->inquiry, survey->arrivals);
    survey->failures = 0;
}

static void go_on(ClusterSurvey *survey, const KubeReply *reply, const char *problem)
{
    survey->on_change(survey->userdata);
    if (!problem) {
        survey->then(survey);
        return;
    }
    free(survey->worklist->cluster.problem);
    survey->worklist->cluster.problem = xasprintf("cannot read the %s: %s", survey->resource, problem);
    survey->retry_at = retry_time(survey->failures++, reply);
}

static bool on_object([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    ClusterSurvey *survey = userdata;
    return survey->take(survey, object);
}

static void on_listed(const KubeReply *reply, void *userdata)
{
    ClusterSurvey *survey = userdata;
    survey->stream = NULL;
    go_on(survey, reply, reply->problem);
}

static void on_got(const KubeReply *reply, void *userdata)
{
    ClusterSurvey *survey = userdata;
    survey->call = NULL;
    if (reply->problem && !kube_is_not_found(reply, survey->resource, survey->name))
        go_on(survey, reply, reply->problem);
    else
        go_on(survey, reply,
              survey->take(survey, reply->problem ? NULL : reply->body) ? NULL : "one is malformed");
}

/* These two take `path`. */
static void list(ClusterSurvey *survey, char *path, const char *resource, ObjectFn *take, Continuation *then)
{
    survey->resource = resource;
    survey->take = take;
    survey->then = then;
    survey->stream =
        kube_list(survey->kube, &(KubeStreamRequest){path, KUBE_WHOLE, on_object, on_listed, survey});
    free(path);
}

/* `take` gets NULL for an object that does not exist. */
static void get(ClusterSurvey *survey, char *path, const char *resource, const char *name, ObjectFn *take,
                Continuation *then)
{
    survey->resource = resource;
    survey->take = take;
    survey->then = then;
    str_replace(&survey->name, name);
    KubeView view =
        survey->inquiry == INQUIRY_HOLDERS || survey->inquiry == INQUIRY_NODES ? KUBE_METADATA : KUBE_WHOLE;
    survey->call = kube_start(
        survey->kube, &(KubeRequest){.path = path, .view = view, .on_done = on_got, .userdata = survey});
    free(path);
}

static void list_all(ClusterSurvey *survey, const char *group, const char *resource, ObjectFn *take,
                     Continuation *then)
{
    list(survey, kube_path(group, NULL, resource, NULL), resource, take, then);
}

static bool take_configuration(ClusterSurvey *survey, const cJSON *object)
{
    findings_add_webhook_configuration(survey->worklist, object);
    return true;
}

static bool take_service(ClusterSurvey *survey, const cJSON *object)
{
    findings_add_service(&survey->worklist->cluster.webhooks[survey->next++], object);
    return true;
}

static void get_next_service(ClusterSurvey *survey)
{
    const Cluster *cluster = &survey->worklist->cluster;
    if (survey->next == cluster->webhook_count) {
        finish(survey);
        return;
    }
    const Webhook *webhook = &cluster->webhooks[survey->next];
    get(survey, kube_path("/api/v1", webhook->namespace, "services", webhook->service), "services",
        webhook->service, take_service, get_next_service);
}

static void list_mutating_webhooks(ClusterSurvey *survey)
{
    list_all(survey, ADMISSION, "mutatingwebhookconfigurations", take_configuration, get_next_service);
}

static void inquire_webhooks(ClusterSurvey *survey)
{
    list_all(survey, ADMISSION, "validatingwebhookconfigurations", take_configuration,
             list_mutating_webhooks);
}

static bool take_volume(ClusterSurvey *survey, const cJSON *object)
{
    findings_add_volume(survey->worklist, object);
    return true;
}

static void list_volumes(ClusterSurvey *survey)
{
    list_all(survey, "/api/v1", "persistentvolumes", take_volume, finish);
}

static bool take_attachments(ClusterSurvey *survey, const cJSON *object)
{
    findings_add_attachments(survey->worklist, object);
    return true;
}

static void inquire_volumes(ClusterSurvey *survey)
{
    const char *name = survey->worklist->settings->node_id;
    get(survey, kube_node_path(name), "nodes", name, take_attachments, list_volumes);
}

static bool take_node(ClusterSurvey *survey, const cJSON *object)
{
    Error ignored;
    CLEAR(node_clear) Node node = {0};
    if (node_decode(object, &node, &ignored) < 0)
        return false;
    if (survey->inquiry == INQUIRY_PLACE) {
        place_add_node(&survey->search, survey->worklist, &node, object);
        return true;
    }
    CLEAR(node_traits_clear) NodeTraits traits = lasting_traits(object, &node);
    findings_add_node(survey->worklist, &node, &traits, kube_now(survey->kube));
    return true;
}

static bool take_autoscaler_status(ClusterSurvey *survey, const cJSON *object)
{
    survey->worklist->cluster.has_autoscaler |= object != NULL;
    return true;
}

static void look_for_autoscaler(ClusterSurvey *survey)
{
    const Worklist *worklist = survey->worklist;
    bool matters = false;
    FOR_EACH (resident, worklist->pods, worklist->count)
        matters |= resident->workload && !resident->has_surge_node;
    if (matters && !worklist->cluster.has_autoscaler)
        get(survey, xstrdup(AUTOSCALER_STATUS_PATH), "configmaps", AUTOSCALER_STATUS, take_autoscaler_status,
            finish);
    else
        finish(survey);
}

static void inquire_nodes(ClusterSurvey *survey)
{
    list_all(survey, "/api/v1", "nodes", take_node, look_for_autoscaler);
}

static void end_search(ClusterSurvey *survey, bool found)
{
    findings_add_place(survey->worklist, &survey->search.uid, found);
    place_search_clear(&survey->search);
    finish(survey);
}

static bool take_occupant(ClusterSurvey *survey, const cJSON *object)
{
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    place_add_occupant(&survey->search.candidates[survey->next - 1], survey->worklist, &survey->search.uid,
                       &pod);
    return true;
}

static void try_next_candidate(ClusterSurvey *survey)
{
    const PlaceSearch *search = &survey->search;
    bool found = survey->next > 0 &&
                 place_has_room(&search->candidates[survey->next - 1], survey->worklist, &search->uid);
    if (found || survey->next == search->count)
        end_search(survey, found);
    else
        list(survey, kube_pods_path(search->candidates[survey->next++].name, NULL, NULL), "pods",
             take_occupant, try_next_candidate);
}

static bool take_backend(ClusterSurvey *survey, const cJSON *object)
{
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    place_add_backend(&survey->search, survey->worklist, &pod);
    return true;
}

/* The pod needs a place as soon as one of its webhooks has no backend elsewhere. */
static void try_next_webhook(ClusterSurvey *survey)
{
    const Worklist *worklist = survey->worklist;
    PlaceSearch *search = &survey->search;
    const Resident *resident = worklist_find(worklist, search->uid.text);
    if (search->needs_backend) {
        list_all(survey, "/api/v1", "nodes", take_node, try_next_candidate);
        return;
    }
    while (resident && search->webhooks_tried < worklist->cluster.webhook_count) {
        const Webhook *webhook = &worklist->cluster.webhooks[search->webhooks_tried++];
        if (order_is_last_backend_of(worklist, resident, webhook)) {
            char *pods = kube_path("/api/v1", webhook->namespace, "pods", NULL);
            search->needs_backend = true;
            list(survey, kube_with(pods, "labelSelector", webhook->selector_text), "pods", take_backend,
                 try_next_webhook);
            return;
        }
    }
    end_search(survey, true);
}

static void inquire_place(ClusterSurvey *survey)
{
    place_search_clear(&survey->search);
    survey->search.uid = survey->worklist->cluster.placing;
    try_next_webhook(survey);
}

static bool take_holder(ClusterSurvey *survey, const cJSON *object)
{
    Error ignored;
    CLEAR(node_clear) Node node = {0};
    if (object && node_decode(object, &node, &ignored) < 0)
        return false;
    findings_add_holder(survey->worklist, survey->name, object ? &node : NULL, kube_now(survey->kube));
    return true;
}

static void inquire_holders(ClusterSurvey *survey)
{
    const Cluster *cluster = &survey->worklist->cluster;
    while (survey->next < cluster->holder_count) {
        const Holder *holder = &cluster->holders[survey->next++];
        if (holder->matters) {
            get(survey, kube_node_path(holder->slot.node), "nodes", holder->slot.node, take_holder,
                inquire_holders);
            return;
        }
    }
    survey->holders_due_at = clock_monotonic() + SURVEY_GOOD_FOR;
    finish(survey);
}

static Continuation *const INQUIRIES[INQUIRY_COUNT] = {
    [INQUIRY_WEBHOOKS] = inquire_webhooks, [INQUIRY_VOLUMES] = inquire_volumes,
    [INQUIRY_NODES] = inquire_nodes,       [INQUIRY_PLACE] = inquire_place,
    [INQUIRY_HOLDERS] = inquire_holders,
};

void cluster_survey_advance(ClusterSurvey *survey, Usec now, Usec *wake_at)
{
    Worklist *worklist = survey->worklist;
    Inquiry inquiry = 0;
    while (inquiry < INQUIRY_COUNT && !worklist->cluster.wanted[inquiry])
        inquiry++;
    if (survey->stream || survey->call || !worklist->listed || inquiry == INQUIRY_COUNT)
        return;
    Usec due_at = usec_max(survey->retry_at, inquiry == INQUIRY_HOLDERS ? survey->holders_due_at : 0);
    if (now < due_at) {
        *wake_at = usec_min(*wake_at, due_at);
        return;
    }
    survey->inquiry = inquiry;
    survey->arrivals = worklist->arrivals;
    survey->next = 0;
    findings_begin_inquiry(worklist, inquiry);
    INQUIRIES[inquiry](survey);
}

ClusterSurvey *cluster_survey_new(Worklist *worklist, Kube *kube, void (*on_change)(void *userdata),
                                  void *userdata)
{
    ClusterSurvey *survey = xcalloc(1, sizeof(*survey));
    *survey =
        (ClusterSurvey){.worklist = worklist, .kube = kube, .on_change = on_change, .userdata = userdata};
    return survey;
}

void cluster_survey_free(ClusterSurvey *survey)
{
    kube_stream_cancel(survey->stream);
    kube_cancel(survey->call);
    place_search_clear(&survey->search);
    free(survey->name);
    free(survey);
}
