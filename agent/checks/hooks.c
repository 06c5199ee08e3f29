#include "checks/hooks.h"

#include "checks/commands.h"
#include "http/excerpt.h"

#define NOT_PASSED "the %s hook did not pass"
/* As much as is shown of a command's output. */
#define EXCERPT_SIZE 201

static void refuse(Probe *probe, const HttpReply *reply)
{
    char line[EXCERPT_SIZE];
    http_excerpt(probe->settings->hooks[probe->index].url, reply->body, line, sizeof(line));
    probe_answer(probe, ANSWER_NO, NOT_PASSED ": it answered HTTP %ld%s%s", hook_name(probe->index),
                 reply->status, line[0] ? ": " : "", line);
}

/* The URL is never repeated: it may hold a secret. */
static void on_reply(const HttpReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->http = NULL;
    if (reply->status == 0)
        probe_answer(probe, ANSWER_ERROR, NOT_PASSED ": %s", hook_name(probe->index), reply->failure);
    else if (reply->status < 200 || reply->status >= 300)
        refuse(probe, reply);
    else
        probe_pass(probe);
}

static void on_exit_code(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    char context[64];
    probe->on_host = (HostCall){0};
    TEXT_FORMAT(context, NOT_PASSED, hook_name(probe->index));
    probe_answer_from_command(probe, result->exit_code == 0 ? ANSWER_YES : ANSWER_NO, context, result);
}

static bool discard([[maybe_unused]] const char *bytes, [[maybe_unused]] size_t length,
                    [[maybe_unused]] void *userdata)
{
    return true;
}

void probe_hook(Probe *probe)
{
    const Settings *settings = probe->settings;
    const Hook *hook = &settings->hooks[probe->index];
    const char *name = hook_name(probe->index);
    const char *purpose = STORED_PURPOSES[probe->subjects.purpose].name;
    if (hook->url) {
        const StrList headers = {(char *[]){"Content-Type: application/json", NULL}, 1};
        CLEANUP(cJSON_Delete) cJSON *json = json_new_object();
        json_add_string(json, "node", settings->node_id);
        json_add_string(json, "hook", name);
        json_add_string(json, "purpose", purpose);
        if (settings->cluster_name)
            json_add_string(json, "cluster", settings->cluster_name);
        CLEANUP(free) char *body = json_print(json);
        probe->http = http_start(probe->site->http, &(HttpRequest){.url = hook->url,
                                                                   .headers = &headers,
                                                                   .body = body,
                                                                   .timeout = settings->hook_timeout,
                                                                   .on_data = discard,
                                                                   .on_done = on_reply,
                                                                   .userdata = probe});
    } else {
        CLEANUP(free) char *node = xasprintf("ROTA_NODE=%s", settings->node_id);
        CLEANUP(free) char *which = xasprintf("ROTA_HOOK=%s", name);
        CLEANUP(free)
        char *cluster = xasprintf("ROTA_CLUSTER=%s", settings->cluster_name ? settings->cluster_name : "");
        CLEANUP(free) char *why = xasprintf("ROTA_PURPOSE=%s", purpose);
        const StrList environment = {(char *[]){node, which, why, cluster, NULL}, 4};
        /* A hook may start a daemon on purpose. */
        probe_run_command(probe, &hook->command, &environment, settings->hook_timeout, LEFTOVERS_LIMIT,
                          on_exit_code);
    }
}
