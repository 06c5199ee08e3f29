#include "probes/lease.h"

#include "kube/paths.h"
#include "records/tools.h"

/* The chart's admission policy has these two as well. */
#define NAME_PREFIX "node-"
#define HOLDER "rota"
/* medik8s takes a Lease that was renewed in the future for free. So rota's are dated back, and another's
 * count from this much earlier. */
#define CLOCKS_DIFFER_BY (10 * SECONDS)
#define CONFLICTS_MAX 3

char *lease_path(const char *node)
{
    CLEANUP(free) char *name = node ? xasprintf(NAME_PREFIX "%s", node) : NULL;
    return kube_path("/apis/coordination.k8s.io/v1", LEASE_NAMESPACE, "leases", name);
}

const char *lease_node(const cJSON *lease)
{
    return after_prefix(json_string_or(lease, "metadata.name", ""), NAME_PREFIX);
}

static bool is_ours(const cJSON *lease)
{
    return streq(json_string(lease, "spec.holderIdentity"), HOLDER);
}

const char *lease_held_by_other(const cJSON *lease, Usec now)
{
    const char *holder = json_string(lease, "spec.holderIdentity");
    Usec renewed = json_time(json_at(lease, "spec.renewTime"));
    int64_t seconds = usec_min(json_int(lease, "spec.leaseDurationSeconds", 0), INT32_MAX);
    bool holds =
        renewed && seconds > 0 && renewed - CLOCKS_DIFFER_BY <= now && now <= renewed + seconds * SECONDS;
    return holds && !is_empty(holder) && !is_ours(lease) ? holder : NULL;
}

static bool is_missing(const Probe *probe, const KubeReply *reply)
{
    CLEANUP(free) char *name = xasprintf(NAME_PREFIX "%s", probe->settings->node_id);
    return kube_is_not_found(reply, "leases", name);
}

/* `request` has no path yet. */
static void send_for_own(Probe *probe, KubeRequest request, bool creates)
{
    CLEANUP(free) char *path = lease_path(creates ? NULL : probe->settings->node_id);
    request.path = path;
    request.userdata = probe;
    probe->call = kube_start(probe->site->kube, &request);
}

/* After a conflict it asks `question` again. */
static void conclude(Probe *probe, const KubeReply *reply, Question *question, const char *verb)
{
    probe->call = NULL;
    if (reply->status == 409 && probe->index++ < CONFLICTS_MAX)
        question(probe);
    else if (reply->problem)
        probe_answer(probe, ANSWER_ERROR, "cannot %s the node's Lease in " LEASE_NAMESPACE ": %s", verb,
                     reply->problem);
    else
        probe_pass(probe);
}

static void add_identity(cJSON *lease, const Probe *probe)
{
    CLEANUP(free) char *name = xasprintf(NAME_PREFIX "%s", probe->settings->node_id);
    json_add_string(lease, "apiVersion", "coordination.k8s.io/v1");
    json_add_string(lease, "kind", "Lease");
    cJSON *metadata = json_ensure_object(lease, "metadata");
    json_add_string(metadata, "name", name);
    cJSON *owner = json_append_object(json_add_array(metadata, "ownerReferences"));
    json_add_string(owner, "apiVersion", "v1");
    json_add_string(owner, "kind", "Node");
    json_add_string(owner, "name", probe->settings->node_id);
    json_add_string(owner, "uid", probe->subjects.node_uid.text);
}

/* A new Lease if `old` is NULL, or else a patch of that version. The caller frees it. */
static char *encode_taken(const Probe *probe, const cJSON *old)
{
    TimeText now = time_text_micro(kube_now(probe->site->kube) - CLOCKS_DIFFER_BY);
    CLEANUP(cJSON_Delete) cJSON *lease = json_new_object();
    add_identity(lease, probe);
    if (old)
        json_add_string(json_ensure_object(lease, "metadata"), "resourceVersion",
                        json_string(old, "metadata.resourceVersion"));
    cJSON *spec = json_ensure_object(lease, "spec");
    json_add_string(spec, "holderIdentity", HOLDER);
    json_add_string(spec, "renewTime", now.text);
    json_add_int(spec, "leaseDurationSeconds", usec_min(probe->subjects.lease_duration / SECONDS, INT32_MAX));
    if (!is_ours(old)) {
        json_add_string(spec, "acquireTime", now.text);
        json_add_int(spec, "leaseTransitions",
                     old ? usec_min(json_int(old, "spec.leaseTransitions", 0), INT32_MAX - 1) + 1 : 0);
    }
    return json_print(lease);
}

static void on_taken(const KubeReply *reply, void *probe)
{
    conclude(probe, reply, probe_take_lease, "take");
}

static void on_read_to_take(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    if (reply->problem && !is_missing(probe, reply)) {
        on_taken(reply, probe);
        return;
    }
    const cJSON *old = reply->problem ? NULL : reply->body;
    const char *holder = lease_held_by_other(old, kube_now(probe->site->kube));
    probe->call = NULL;
    if (holder) {
        probe_answer(probe, ANSWER_NO, TOOL_AT_WORK, tool_with_sign(SIGN_LEASE, holder).text);
        return;
    }
    CLEANUP(free) char *body = encode_taken(probe, old);
    send_for_own(
        probe, (KubeRequest){.body = body, .patch_type = old ? KUBE_MERGE_PATCH : NULL, .on_done = on_taken},
        !old);
}

void probe_take_lease(Probe *probe)
{
    send_for_own(probe, (KubeRequest){.on_done = on_read_to_take}, false);
}

static void on_returned(const KubeReply *reply, void *probe)
{
    conclude(probe, is_missing(probe, reply) ? &(KubeReply){0} : reply, probe_return_lease, "give back");
}

static void on_read_to_return(const KubeReply *reply, void *probe)
{
    if (reply->problem || !is_ours(reply->body)) {
        on_returned(reply, probe);
        return;
    }
    CLEANUP(cJSON_Delete) cJSON *options = json_new_object();
    json_add_string(json_ensure_object(options, "preconditions"), "resourceVersion",
                    json_string(reply->body, "metadata.resourceVersion"));
    CLEANUP(free) char *body = json_print(options);
    send_for_own(probe, (KubeRequest){.body = body, .deletes = true, .on_done = on_returned}, false);
}

void probe_return_lease(Probe *probe)
{
    send_for_own(probe, (KubeRequest){.on_done = on_read_to_return}, false);
}
