/* Carries out the cycle's actions. */
#include "daemon/internal.h"
#include "kube/paths.h"

static Outcome outcome_of(const KubeReply *reply)
{
    if (!reply->problem)
        return OUTCOME_DONE;
    /* An API server that is still starting has yet to load its admission policies. */
    if (reply->status == 403 && strstr(reply->problem, "not yet ready to handle request"))
        return OUTCOME_UNKNOWN;
    switch (reply->status) {
    case 409:
        return OUTCOME_CONFLICT;
    case 404:
        return OUTCOME_MISSING;
    case 400:
    case 403:
    case 413:
    case 422:
        return OUTCOME_REFUSED;
    default:
        return OUTCOME_UNKNOWN;
    }
}

void actions_on_reply(const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    Trouble *trouble = &daemon->troubles[daemon->action];
    Outcome outcome = outcome_of(reply);
    daemon->call = NULL;
    daemon->list = NULL;

    bool is_an_answer =
        outcome == OUTCOME_CONFLICT || (outcome == OUTCOME_MISSING && daemon->action == ACTION_READ_HOLDER);
    if (!is_an_answer)
        report_trouble(trouble, daemon->attempt, reply->problem);
    /* Only now, so that the first Node that the cycle sees comes from a consistent read. */
    if (daemon->action == ACTION_READ_NODE && outcome == OUTCOME_DONE)
        kube_tracker_follow(daemon->node, true);
    cycle_action_done(daemon->cycle, outcome, trouble->text);
    daemon_step_soon(daemon);
}

static bool on_peer([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    CLEAR(node_clear) Node peer = {0};
    Error ignored;
    if (node_decode(object, &peer, &ignored) < 0)
        return false;
    cycle_saw_peer(daemon->cycle, &peer);
    return true;
}

static void on_holder(const KubeReply *reply, void *userdata)
{
    /* A 404 from anything but the API server is no proof that a Node is gone. */
    bool readable = reply->problem
                        ? reply->status != 404 || streq(json_string(reply->body, "details.kind"), "nodes")
                        : on_peer(NULL, reply->body, userdata);
    actions_on_reply(readable ? reply : &(KubeReply){.problem = "the reply is about no Node"}, userdata);
}

static void on_reboot_requested(ProbeResult *result, void *userdata)
{
    Daemon *daemon = userdata;
    daemon->reboot = NULL;
    cycle_action_done(daemon->cycle,
                      result->verdict == VERDICT_YES  ? OUTCOME_DONE
                      : result->verdict == VERDICT_NO ? OUTCOME_REFUSED
                                                      : OUTCOME_UNKNOWN,
                      result->detail);
    daemon_step_soon(daemon);
}

void actions_start(Daemon *daemon, const Action *action)
{
    const Settings *settings = daemon->site.settings;
    CLEANUP(free) char *text = NULL;
    daemon->action = action->kind;

    switch (action->kind) {
    case ACTION_READ_NODE:
        TEXT_FORMAT(daemon->attempt, "read Node %s", settings->node_id);
        kube_tracker_read(daemon->node);
        break;
    case ACTION_READ_LOCK:
        TEXT_FORMAT(daemon->attempt, "read the lock on DaemonSet %s/%s", settings->ds_namespace,
                    settings->ds_name);
        kube_tracker_read(daemon->lock);
        break;
    case ACTION_READ_HOLDER:
        TEXT_FORMAT(daemon->attempt, "read Node %s, which holds a slot", action->holder);
        text = kube_node_path(action->holder);
        daemon->call = kube_start(
            daemon->site.kube,
            &(KubeRequest){.path = text, .view = KUBE_METADATA, .on_done = on_holder, .userdata = daemon});
        break;
    case ACTION_LIST_NODES:
        TEXT_COPY(daemon->attempt, "list the Nodes");
        text = kube_with(kube_node_path(NULL), "labelSelector", action->all_nodes ? NULL : KEY_CYCLE);
        daemon->list =
            kube_list(daemon->site.kube,
                      &(KubeStreamRequest){.path = text,
                                           .view = action->all_nodes ? KUBE_TABLE : KUBE_METADATA_LIST,
                                           .on_object = on_peer,
                                           .on_done = actions_on_reply,
                                           .userdata = daemon});
        break;
    case ACTION_WRITE_LOCK:
        TEXT_FORMAT(daemon->attempt, "write the lock on DaemonSet %s/%s", settings->ds_namespace,
                    settings->ds_name);
        text = lock_encode(&action->lock, settings->lock_annotation, settings->concurrency);
        kube_tracker_patch(daemon->lock, "", KUBE_MERGE_PATCH, text);
        break;
    case ACTION_WRITE_NODE:
    case ACTION_WRITE_NOTICE:
        TEXT_FORMAT(daemon->attempt, "change Node %s", settings->node_id);
        text = node_patch_encode(&action->patch);
        kube_tracker_patch(daemon->node, "", KUBE_MERGE_PATCH, text);
        break;
    case ACTION_PUBLISH:
        TEXT_COPY(daemon->attempt, "set the Node's " CONDITION_TYPE " condition");
        text = condition_encode(&action->condition);
        kube_tracker_patch(daemon->node, "/status", KUBE_STRATEGIC_PATCH, text);
        break;
    case ACTION_REBOOT:
        log_info("asking for the reboot");
        daemon->reboot = probe_start(&daemon->site, probe_reboot, on_reboot_requested, daemon);
        break;
    case ACTION_NONE:
    case ACTION_COUNT:
        ASSERT(false);
    }
}

/* A reboot request is left to run: cancelling it would kill the command that is shutting us down. */
void actions_close(Daemon *daemon)
{
    kube_cancel(daemon->call);
    kube_stream_cancel(daemon->list);
}
