/* Events about Nodes, posted in order, with a few retries, from a bounded queue. */
#pragma once

#include "kube/client.h"

typedef struct KubeEvents KubeEvents;

typedef struct KubeEvent {
    const char *node, *node_uid;
    bool warning;
    const char *action, *reason, *note;
} KubeEvent;

KubeEvents *kube_events_new(Kube *kube, const char *controller, const char *instance,
                            void (*on_idle)(void *userdata), void *userdata);
void kube_events_free(KubeEvents *events);

void kube_events_post(KubeEvents *events, const KubeEvent *event);
bool kube_events_are_idle(const KubeEvents *events);
