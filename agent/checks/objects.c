#include "checks/objects.h"

#include "kube/paths.h"

#define VERSIONS_MAX 8
#define VERSION_SIZE 32

/* The versions in which each row's group is served, the preferred one first. */
typedef struct Discovery {
    char versions[HEALTH_CHECKS_MAX][VERSIONS_MAX][VERSION_SIZE];
    size_t tried; /* Of the row in hand. */
} Discovery;

static const HealthCheck *row_in_hand(const Probe *probe)
{
    return &probe->settings->health_checks.rows[probe->index];
}

/* In a list, as of conditions, a step picks the item of that type. */
static const cJSON *step_into(const cJSON *value, const char *step)
{
    const cJSON *item;
    if (!cJSON_IsArray(value))
        return json_member(value, step);
    cJSON_ArrayForEach (item, value)
        if (streq(json_string(item, "type"), step))
            return item;
    return NULL;
}

/* NULL if there is nothing at `path`. The caller frees it. */
static char *text_at(const cJSON *value, const char *path)
{
    CLEANUP(free) char *steps = xstrdup(path);
    for (char *rest = steps; rest;)
        value = step_into(value, strsep(&rest, "."));
    value = cJSON_IsObject(value) ? json_member(value, "status") : value;
    return !value ? NULL : cJSON_IsString(value) ? xstrdup(value->valuestring) : json_print(value);
}

static bool on_object([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Probe *probe = userdata;
    const HealthCheck *row = row_in_hand(probe);
    CLEANUP(free) char *value = text_at(object, row->path);
    if ((value && strcasecmp(value, row->value) == 0) || json_string(object, "metadata.deletionTimestamp"))
        return true;

    const char *namespace = json_string_or(object, "metadata.namespace", "");
    const char *name = json_string_or(object, "metadata.name", "");
    char text[400];
    TEXT_FORMAT(text, "%s %s%s%s has %s=%.60s", row->resource, namespace, namespace[0] ? "/" : "", name,
                row->path, value ? value : "(none)");
    SeenObject seen = {DIGEST_OF(row->resource, row->path, row->value, namespace, name), text};
    seen.resting = row->resting.path && streq(json_string(object, row->resting.path), row->resting.state) &&
                   streq(value, row->resting.value);
    seen.text = seen.resting ? NULL : text;
    Error ignored;
    return time_parse(json_string_or(object, "metadata.creationTimestamp", ""), &seen.created, &ignored) >=
               0 &&
           sighting_add_object(&probe->result.seen, &seen);
}

static void go_on(Probe *probe);

static void next_row(Probe *probe)
{
    ((Discovery *)probe->memory)->tried = 0;
    probe->index++;
    go_on(probe);
}

static void answer_unreadable(Probe *probe, const KubeReply *reply)
{
    probe_answer(probe, reply->status == 403 ? ANSWER_NO : ANSWER_ERROR,
                 "cannot list %s, for --health-check: %s", row_in_hand(probe)->resource, reply->problem);
}

static void on_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->stream = NULL;
    if (reply->problem) {
        answer_unreadable(probe, reply);
        return;
    }
    TEXT_LIST_ADD(probe->found, row_in_hand(probe)->resource);
    next_row(probe);
}

/* The caller frees it. */
static char *version_path(const Probe *probe)
{
    const Discovery *discovery = probe->memory;
    const char *dot = strchr(row_in_hand(probe)->resource, '.');
    return dot ? kube_path("/apis", NULL, dot + 1, discovery->versions[probe->index][discovery->tried])
               : xstrdup("/api/v1");
}

static bool is_other_name(const cJSON *resource, const char *name)
{
    const cJSON *short_name;
    cJSON_ArrayForEach (short_name, json_member(resource, "shortNames"))
        if (streq(cJSON_GetStringValue(short_name), name))
            return true;
    return streq(json_string(resource, "singularName"), name);
}

/* A list alone would not tell a resource that is not installed from one that the roles leave out. */
static void on_resources(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const char *whole = row_in_hand(probe)->resource;
    CLEANUP(free) char *name = xstrndup(whole, strcspn(whole, "."));
    const cJSON *resource;
    probe->call = NULL;
    if (reply->problem && reply->status != 404) {
        answer_unreadable(probe, reply);
        return;
    }
    cJSON_ArrayForEach (resource, json_member(reply->body, "resources")) {
        if (streq(json_string(resource, "name"), name)) {
            CLEANUP(free) char *version = version_path(probe);
            CLEANUP(free) char *path = kube_path(version, NULL, name, NULL);
            probe->stream = kube_list(probe->site->kube,
                                      &(KubeStreamRequest){path, KUBE_WHOLE, on_object, on_listed, probe});
            return;
        }
        if (is_other_name(resource, name)) {
            probe_answer(probe, ANSWER_NO, "--health-check needs the plural of %s, which is %s%s", whole,
                         json_string_or(resource, "name", ""), whole + strlen(name));
            return;
        }
    }
    ((Discovery *)probe->memory)->tried++;
    go_on(probe);
}

static void go_on(Probe *probe)
{
    Discovery *discovery = probe->memory;
    for (; probe->index < probe->settings->health_checks.count; probe->index++, discovery->tried = 0) {
        if (discovery->tried == VERSIONS_MAX || !discovery->versions[probe->index][discovery->tried][0])
            continue;
        CLEANUP(free) char *path = version_path(probe);
        probe->call = kube_start(probe->site->kube,
                                 &(KubeRequest){.path = path, .on_done = on_resources, .userdata = probe});
        return;
    }
    probe_answer(probe, ANSWER_YES, "%s", probe->found);
}

static void note_versions(const cJSON *group, char versions[VERSIONS_MAX][VERSION_SIZE])
{
    size_t count = 0;
    const cJSON *version;
    cJSON_ArrayForEach (version, json_member(group, "versions"))
        if (count < VERSIONS_MAX)
            text_format(versions[count++], VERSION_SIZE, "%s", json_string_or(version, "version", ""));
}

static void on_groups(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const HealthChecks *checks = &probe->settings->health_checks;
    const cJSON *groups = json_member(reply->body, "groups"), *group;
    probe->call = NULL;
    if (reply->problem || !cJSON_IsArray(groups)) {
        probe_answer(probe, ANSWER_ERROR, "cannot list the API groups, for --health-check: %s",
                     reply->problem ? reply->problem : "the reply has none");
        return;
    }
    Discovery *discovery = probe->memory = xcalloc(1, sizeof(*discovery));
    for (size_t row = 0; row < checks->count; row++) {
        const char *dot = strchr(checks->rows[row].resource, '.');
        if (!dot)
            TEXT_COPY(discovery->versions[row][0], "v1");
        cJSON_ArrayForEach (group, groups)
            if (dot && streq(json_string(group, "name"), dot + 1))
                note_versions(group, discovery->versions[row]);
    }
    go_on(probe);
}

void probe_objects(Probe *probe)
{
    probe->call = kube_start(probe->site->kube,
                             &(KubeRequest){.path = "/apis", .on_done = on_groups, .userdata = probe});
}
