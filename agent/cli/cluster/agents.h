/* The agents' pods: whether each runs, and with which settings. */
#pragma once

#include "cli/cluster/launch.h"
#include "cli/cluster/session.h"
#include "records/node.h"

/* One way in which pods start the agent. */
typedef struct Variant {
    uint64_t digest;
    char *namespace;
    cJSON *container;
    /* Set by agents_read_settings. */
    Launch launch;
    Settings *settings; /* NULL if they cannot be read. */
} Variant;

typedef struct AgentPod {
    Id uid;
    char *node, *name;
    char state[48]; /* Of its container, as kubectl shows it. */
    bool running, ready, is_kured;
    Variant *variant;
} AgentPod;

/* Starts zeroed. */
typedef struct Agents {
    bool listed;
    AgentPod *pods; /* By node. */
    size_t count;
    Variant **variants;
    size_t variant_count;
} Agents;

/* Where the pods of the lock's DaemonSet and of its pools are. The caller frees it. */
char *agents_path(const Session *session);
/* Lists those. `ret_version` may be NULL. */
[[nodiscard]] int agents_list(Agents *agents, const Session *session, Id *ret_version, Error *err);
/* Looks for the pods of other DaemonSets on these nodes, as of a release that shares the lock. */
[[nodiscard]] int agents_search(Agents *agents, const Session *session, const StrList *nodes, Error *err);
/* For a watch of pods, with the Agents as its userdata. */
bool agents_on_pod(const char *event, const cJSON *object, void *userdata);
void agents_read_settings(Agents *agents, const Session *session);
void agents_clear(Agents *agents);

/* The one that runs, if the node has several, or NULL. */
const AgentPod *agents_find(const Agents *agents, const char *node);
/* False if an agent runs there, as far as is known. Otherwise `line` says why none does. */
bool agent_is_gone(const Agents *agents, const char *node, bool node_ready, char *line, size_t size);
