#include "daemon/publisher.h"

#include <stdio.h>
#include <unistd.h>

#include "daemon/reports.h"
#include "kube/paths.h"
#include "options/settings_record.h"

#define RETRY_FIRST (1 * SECONDS)
#define RETRY_MOST (5 * MINUTES)

struct Publisher {
    Kube *kube;
    char *path, *patch;
    KubeCall *call;
    Timer *retry;
    int failures;
    Trouble trouble;
};

static void write_own_file(const Settings *settings)
{
    CLEANUP(free) char *record = settings_encode(settings, WITH_SECRETS);
    FILE *file = fopen(OWN_SETTINGS_FILE, "wxe");
    bool written = file && fputs(record, file) >= 0;
    if (!file || fclose(file) != 0 || !written)
        log_warning("cannot write %s: %s; doctor will need the agent's flags", OWN_SETTINGS_FILE,
                    strerror(errno));
}

static void on_reply(const KubeReply *reply, void *userdata)
{
    Publisher *publisher = userdata;
    publisher->call = NULL;
    report_trouble(&publisher->trouble, "publish the settings", reply->problem);
    if (reply->problem)
        timer_set_after(publisher->retry,
                        jittered(usec_doubled(RETRY_FIRST, publisher->failures++, RETRY_MOST)));
}

static void send_patch(void *userdata)
{
    Publisher *publisher = userdata;
    const KubeRequest request = {publisher->path, publisher->patch,    KUBE_MERGE_PATCH,
                                 KUBE_METADATA,   .on_done = on_reply, .userdata = publisher};
    publisher->call = kube_start(publisher->kube, &request);
}

Publisher *publisher_start(Kube *kube, const Settings *settings)
{
    unlink(OWN_SETTINGS_FILE);
    if (settings)
        write_own_file(settings);

    const char *pod = getenv("ROTA_POD_NAME"), *namespace = getenv("ROTA_POD_NAMESPACE");
    if (is_empty(pod) || is_empty(namespace)) {
        log_warning(
            "without ROTA_POD_NAME and ROTA_POD_NAMESPACE, the plugin cannot know this agent's settings");
        return NULL;
    }
    /* The kubelet fills this variable from the annotation, so a restart takes no request. */
    CLEANUP(free) char *record = settings ? settings_encode(settings, WITHOUT_SECRETS) : NULL;
    if (streq(record ? record : "", getenv("ROTA_POD_SETTINGS")))
        return NULL;

    CLEANUP(cJSON_Delete) cJSON *patch = json_new_object();
    json_add_string(json_ensure_object(json_ensure_object(patch, "metadata"), "annotations"), KEY_SETTINGS,
                    record);
    /* The status takes annotations too, and the right to patch it cannot change what a pod runs. */
    CLEANUP(free) char *pod_path = kube_path("/api/v1", namespace, "pods", pod);
    Publisher *publisher = xcalloc(1, sizeof(*publisher));
    *publisher = (Publisher){kube, xasprintf("%s/status", pod_path), json_print(patch),
                             .retry = timer_new(send_patch, publisher)};
    send_patch(publisher);
    return publisher;
}

void publisher_free(Publisher *publisher)
{
    if (!publisher)
        return;
    kube_cancel(publisher->call);
    timer_free(publisher->retry);
    free(publisher->path);
    free(publisher->patch);
    free(publisher);
}
