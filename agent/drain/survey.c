#include "drain/survey.h"

#include "base/array.h"
#include "base/loop.h"
#include "base/text.h"
#include "drain/findings.h"
#include "drain/retry.h"
#include "drain/rules.h"
#include "kube/informer.h"
#include "kube/paths.h"

/* In the order in which they are listed. */
typedef enum Topic {
    TOPIC_BUDGETS,
    TOPIC_DEPLOYMENTS,
    TOPIC_STATEFULSETS,
    TOPIC_REPLICASETS,
    TOPIC_CLAIMS,
    TOPIC_REPLICAS,
    TOPIC_COUNT,
} Topic;

static const struct {
    const char *group, *resource;
    WorkloadKind kind;
} TOPICS[TOPIC_COUNT] = {
    {"/apis/policy/v1", "poddisruptionbudgets"},
    {"/apis/apps/v1", "deployments", WORKLOAD_DEPLOYMENT},
    {"/apis/apps/v1", "statefulsets", WORKLOAD_STATEFULSET},
    {"/apis/apps/v1", "replicasets", WORKLOAD_REPLICASET},
    {"/api/v1", "persistentvolumeclaims"},
    {"/api/v1", "pods"},
};

typedef struct Visit Visit;

/* One list, and the watch that may follow it. */
typedef struct Feed {
    Visit *visit;
    struct Feed *next;
    Topic topic;
    KubeInformer *informer;
    bool watched;
} Feed;

/* The survey of one namespace. */
struct Visit {
    Survey *survey;
    Namespace *namespace;
    Feed *feeds; /* The latest first. */
    enum {
        VISIT_IDLE,
        VISIT_LISTING,
        VISIT_WATCHING
    } state;
    Topic next_topic;
    StrList selectors; /* Of the replicas. */
    size_t next_selector;
    unsigned arrivals;
    Usec listed_at, retry_at;
    int failures;
};

struct Survey {
    Worklist *worklist;
    Kube *kube;
    void (*on_change)(void *userdata);
    void *userdata;
    Visit **visits; /* One for each of the worklist's namespaces. */
    size_t count;
};

static void drop_feeds(Visit *visit)
{
    for (Feed *feed; (feed = visit->feeds); free(feed)) {
        visit->feeds = feed->next;
        kube_informer_free(feed->informer);
    }
    visit->state = VISIT_IDLE;
}

static bool take_budget(Visit *visit, const cJSON *object, bool gone)
{
    Budget budget;
    CLEAR(selector_clear) Selector selector = {0};
    if (!budget_decode(object, &budget, &selector))
        return false;
    findings_add_budget(visit->survey->worklist, visit->namespace, &budget, gone ? NULL : &selector);
    return true;
}

static bool on_object(const char *event, const cJSON *object, void *userdata)
{
    Feed *feed = userdata;
    Visit *visit = feed->visit;
    Pod pod;
    if (visit->state == VISIT_WATCHING)
        visit->survey->on_change(visit->survey->userdata);
    if (feed->topic == TOPIC_BUDGETS)
        return take_budget(visit, object, streq(event, "DELETED"));
    if (feed->topic == TOPIC_CLAIMS)
        findings_add_claim(visit->survey->worklist, visit->namespace, object);
    else if (feed->topic != TOPIC_REPLICAS)
        findings_add_workload(visit->survey->worklist, visit->namespace, TOPICS[feed->topic].kind, object);
    else if (pod_decode(object, &pod))
        findings_add_replica(visit->survey->worklist, visit->namespace, &pod, streq(event, "DELETED"));
    else
        return false;
    return true;
}

/* What a visit finds must be of one moment, so all of it starts again. */
static void on_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    const Feed *feed = userdata;
    Visit *visit = feed->visit;
    if (kind == KUBE_LIST_FAILED) {
        free(visit->namespace->problem);
        visit->namespace->problem = xasprintf("cannot list the %s of its namespace: %s",
                                              TOPICS[feed->topic].resource, reply->problem);
    }
    drop_feeds(visit);
    visit->listed_at = 0;
    visit->retry_at = retry_time(visit->failures, reply);
    visit->failures += visit->failures < 16;
    visit->survey->on_change(visit->survey->userdata);
}

static void list_next(Visit *visit);

static void on_listed(void *userdata)
{
    const Feed *feed = userdata;
    feed->visit->survey->on_change(feed->visit->survey->userdata);
    list_next(feed->visit);
}

static void start_list(Visit *visit, Topic topic, const char *selector)
{
    Feed *feed = xcalloc(1, sizeof(*feed));
    CLEANUP(free)
    char *path = kube_path(TOPICS[topic].group, visit->namespace->name, TOPICS[topic].resource, NULL);
    if (topic == TOPIC_REPLICAS) {
        CLEANUP(free)
        char *elsewhere = xasprintf("spec.nodeName!=%s", visit->survey->worklist->settings->node_id);
        path = kube_with(kube_with(path, "fieldSelector", elsewhere), "labelSelector",
                         selector[0] ? selector : NULL);
    }
    const KubeInformerRequest request = {path,      KUBE_WHOLE, NULL, on_object,
                                         on_listed, on_break,   feed, .unwatched = true};
    *feed = (Feed){visit, visit->feeds, topic, kube_informer_new(visit->survey->kube, &request)};
    visit->feeds = feed;
}

static bool is_needed(const Visit *visit, Topic topic)
{
    const Worklist *worklist = visit->survey->worklist;
    if (topic == TOPIC_BUDGETS)
        return true;
    FOR_EACH (resident, worklist->pods, worklist->count) {
        const Workload *workload = resident->workload;
        if (resident->home != visit->namespace || resident->state != POD_DUE || !workload)
            continue;
        if (topic == TOPIC_CLAIMS
                ? resident->can_surge && resident->claims.count > 0 && workload->spec.replicas == 1
                : workload->kind == TOPICS[topic].kind)
            return true;
    }
    return false;
}

static void list_next(Visit *visit)
{
    while (visit->next_topic < TOPIC_REPLICAS && !is_needed(visit, visit->next_topic))
        visit->next_topic++;
    if (visit->next_topic == TOPIC_REPLICAS) {
        rules_choose_guarded(visit->survey->worklist, visit->namespace);
        strlist_clear(&visit->selectors);
        visit->selectors = findings_replica_selectors(visit->namespace);
        visit->next_selector = 0;
        visit->next_topic = TOPIC_COUNT;
    }
    if (visit->next_topic < TOPIC_REPLICAS) {
        start_list(visit, visit->next_topic++, NULL);
    } else if (visit->next_selector < visit->selectors.count) {
        start_list(visit, TOPIC_REPLICAS, visit->selectors.items[visit->next_selector++]);
    } else {
        findings_end(visit->survey->worklist, visit->namespace, visit->arrivals);
        visit->state = VISIT_IDLE;
        visit->listed_at = clock_monotonic();
        visit->failures = 0;
    }
}

static void start_visit(Visit *visit)
{
    drop_feeds(visit);
    findings_begin(visit->namespace, kube_now(visit->survey->kube));
    visit->state = VISIT_LISTING;
    visit->next_topic = TOPIC_BUDGETS;
    visit->arrivals = visit->namespace->arrivals;
    list_next(visit);
}

static bool is_worth_watching(const Feed *feed)
{
    return feed->topic == TOPIC_REPLICAS ||
           (feed->topic == TOPIC_BUDGETS && feed->visit->namespace->budget_count > 0);
}

static void start_watches(Visit *visit, int *room)
{
    for (const Feed *feed = visit->feeds; feed; feed = feed->next)
        *room -= is_worth_watching(feed);
    for (Feed *feed = visit->feeds; feed && *room >= 0; feed = feed->next)
        if (is_worth_watching(feed)) {
            visit->state = VISIT_WATCHING;
            feed->watched = true;
            kube_informer_watch(feed->informer);
        }
}

static bool is_fresh(const Visit *visit, Usec now)
{
    return visit->state == VISIT_IDLE && visit->listed_at && now < visit->listed_at + SURVEY_GOOD_FOR;
}

void survey_refresh(Survey *survey, Usec now)
{
    FOR_EACH (visit, survey->visits, survey->count)
        (*visit)->namespace->current = (*visit)->state == VISIT_WATCHING || is_fresh(*visit, now);
}

static Usec next_visit_at(const Visit *visit)
{
    const Namespace *namespace = visit->namespace;
    /* Its pods may have to wait for an hour, and a budget that turns impossible should be noticed. */
    bool waits_for_jobs = visit->survey->worklist->stopped == WAIT_FOR_JOB;
    if (visit->state == VISIT_LISTING)
        return NEVER;
    if (namespace->surveyed < namespace->arrivals || (namespace->outdated && namespace->guards_pods))
        return visit->retry_at;
    if (!namespace->guards_pods && !waits_for_jobs)
        return NEVER;
    Usec every = visit->state == VISIT_WATCHING || waits_for_jobs ? RELIST_EVERY : SURVEY_GOOD_FOR;
    return usec_max(visit->retry_at, visit->listed_at ? visit->listed_at + every : 0);
}

void survey_advance(Survey *survey, Usec now, Usec *wake_at)
{
    const Worklist *worklist = survey->worklist;
    while (worklist->listed && survey->count < worklist->namespace_count) {
        Visit *visit = xcalloc(1, sizeof(*visit));
        *visit = (Visit){.survey = survey, .namespace = worklist->namespaces[survey->count]};
        ARRAY_APPEND(survey->visits, survey->count, visit);
    }
    int lists = REQUESTS_AT_ONCE, watches = WATCHES_MAX;
    FOR_EACH (visit, survey->visits, survey->count) {
        if ((*visit)->state == VISIT_WATCHING && !(*visit)->namespace->guards_pods) {
            drop_feeds(*visit);
            (*visit)->listed_at = now - SURVEY_GOOD_FOR;
        }
        lists -= (*visit)->state == VISIT_LISTING;
        for (const Feed *feed = (*visit)->feeds; feed; feed = feed->next)
            watches -= feed->watched;
    }

    /* Those that have never been surveyed keep all pods waiting, and go first. */
    for (int again = 0; again <= 1; again++)
        FOR_EACH (each, survey->visits, survey->count) {
            Visit *visit = *each;
            const Namespace *namespace = visit->namespace;
            if ((namespace->surveyed == namespace->arrivals) != again)
                continue;
            /* Most drains are over before a watch would pay. */
            Usec watch_at = namespace->holds_pods ? now : visit->listed_at + SURVEY_GOOD_FOR / 2;
            bool watchable = again && namespace->guards_pods && !namespace->outdated &&
                             is_fresh(visit, now) && watches > 0;
            if (watchable && now >= watch_at)
                start_watches(visit, &watches);
            else if (watchable)
                *wake_at = usec_min(*wake_at, watch_at);

            if (next_visit_at(visit) > now)
                *wake_at = usec_min(*wake_at, next_visit_at(visit));
            else if (lists > 0) {
                start_visit(visit);
                lists--;
            }
        }
}

Survey *survey_new(Worklist *worklist, Kube *kube, void (*on_change)(void *userdata), void *userdata)
{
    Survey *survey = xcalloc(1, sizeof(*survey));
    *survey = (Survey){.worklist = worklist, .kube = kube, .on_change = on_change, .userdata = userdata};
    return survey;
}

void survey_free(Survey *survey)
{
    FOR_EACH (visit, survey->visits, survey->count) {
        drop_feeds(*visit);
        strlist_clear(&(*visit)->selectors);
        free(*visit);
    }
    free(survey->visits);
    free(survey);
}
