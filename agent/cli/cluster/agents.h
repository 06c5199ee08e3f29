/* The agents' pods: whether each runs, and with which settings. */
#pragma once

#include "cli/cluster/session.h"
#include "options/settings.h"
#include "records/node.h"

/* What one or more agents have published. */
typedef struct Published {
    char *record; /* NULL for those that have published nothing. */
    /* Set by agents_read_settings. */
    Settings *settings;
    Error problem; /* Why `settings` is NULL. */
} Published;

typedef struct AgentPod {
    Id uid;
    char *node, *name, *daemonset;
    Usec created;
    char state[48]; /* Of its container, as kubectl shows it. */
    bool running, ready, is_kured;
    Published *published;
} AgentPod;

/* Starts zeroed. */
typedef struct Agents {
    bool listed;
    AgentPod *pods; /* By node. */
    size_t count;
    Published **published; /* Each record once. */
    size_t published_count;
} Agents;

/* The container of a pod or a template that runs the agent, or NULL. */
const cJSON *agent_container(const cJSON *pod);
/* Whether that agent is kured itself, and not rota in kured's manifest. */
bool pod_runs_kured(const cJSON *pod);

/* The settings of one agent of `daemonset` or of its pools, for what all of them share, such as the lock.
 * NULL if none can be read. The caller owns them. */
Settings *agents_shared_settings(Kube *kube, const cJSON *daemonset);

/* Where the pods of the lock's DaemonSet and of its pools are. The caller frees it. */
char *agents_path(const Session *session);
/* Lists those. */
[[nodiscard]] int agents_list(Agents *agents, const Session *session, Error *err);
/* Looks for the pods of other DaemonSets on these nodes, as of a release that shares the lock. */
[[nodiscard]] int agents_search(Agents *agents, const Session *session, const StrList *nodes, Error *err);
/* For a watch of pods, with the Agents as its userdata. */
bool agents_on_pod(const char *event, const cJSON *object, void *userdata);
void agents_read_settings(Agents *agents);
void agents_clear(Agents *agents);

/* The one that runs, if the node has several, or NULL. */
const AgentPod *agents_find(const Agents *agents, const char *node);
/* False if an agent runs there, as far as is known. Otherwise `line` says why none does. */
bool agent_is_gone(const Agents *agents, const char *node, bool node_ready, char *line, size_t size);
