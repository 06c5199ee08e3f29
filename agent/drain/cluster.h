/* What a drain knows beyond the namespaces of its pods. It finds out only what the rules ask for. No I/O. */
#pragma once

#include "cycle/core/drain_report.h"
#include "kube/selector.h"

/* In the order in which they are made. */
typedef enum Inquiry {
    INQUIRY_WEBHOOKS,
    INQUIRY_VOLUMES,
    INQUIRY_NODES,
    INQUIRY_PLACE,   /* Whether the last backend of a webhook can run elsewhere. */
    INQUIRY_HOLDERS, /* Repeated for as long as one matters. */
    INQUIRY_COUNT,
} Inquiry;

/* The time from the start of a node's cycle to its end. */
typedef struct Span {
    Usec from, until;
} Span;

/* Another node with a slot. The lock does not show how far it has got. */
typedef struct Holder {
    OtherSlot slot;
    bool matters; /* A pod waits for it. */
    bool draining, back;
    Usec seen_at;
} Holder;

/* The Service of a fail-closed webhook that a cycle cannot do without. */
typedef struct Webhook {
    char *namespace, *service;
    char *selector_text; /* NULL unless the Service selects pods. */
    Selector selector;
} Webhook;

/* Starts zeroed. Its times are the API server's. */
typedef struct Cluster {
    bool wanted[INQUIRY_COUNT];
    unsigned covered[INQUIRY_COUNT]; /* The number of the last pod that each has dealt with. */
    char *problem;                   /* Why the last one has failed, or NULL. */

    Webhook *webhooks;
    size_t webhook_count;
    StrList local_claims;     /* As "namespace/name". Their volumes are on this node. */
    StrList attached;         /* This node's volumes, as its status names them. */
    StrList exclusive_claims; /* Theirs, if no second node can attach them. */
    bool has_autoscaler;
    Span *cycles; /* Those of this rollout. */
    size_t cycle_count;
    Digests broken; /* Each of a cycle, and of a replica that it found broken. */
    Id placing;     /* The pod of INQUIRY_PLACE. */
    Holder *holders;
    size_t holder_count;
} Cluster;

void cluster_clear(Cluster *cluster);
void cluster_forget_webhooks(Cluster *cluster);

/* Whether the inquiry has covered the pod of this number. If not, it is asked for. */
bool cluster_ask(Cluster *cluster, Inquiry inquiry, unsigned pod_number);
/* Takes the slots, and keeps what is known of their nodes. Returns whether one that was out has gone. */
bool cluster_set_holders(Cluster *cluster, OtherSlot *slots, size_t count);
/* The holder on this node if it is ahead and not back, or NULL. */
Holder *cluster_find_ahead(const Cluster *cluster, const char *node);
bool cluster_had_a_cycle_at(const Cluster *cluster, Usec time);
void cluster_note_broken(Cluster *cluster, Digest replica, Usec cycle);
/* Whether a pod was made during a cycle that had found that replica broken. */
bool cluster_replaces_broken(const Cluster *cluster, Digest replica, Usec created);
/* Whether one of a pod's `claims` is in `list`, which is one of the cluster's. */
bool claims_are_among(const StrList *list, const char *namespace, const StrList *claims);
