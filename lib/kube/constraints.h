/* The nodes that a pod may run on, whatever else runs there. No I/O. */
#pragma once

#include "kube/resources.h"
#include "kube/selector.h"

#define KEY_HOSTNAME "kubernetes.io/hostname"

/* Or a toleration, whose NULL fields match anything. */
typedef struct Taint {
    char *key, *value, *effect;
} Taint;

/* What the scheduler looks at in a Node. */
typedef struct NodeTraits {
    StrMap labels; /* With its name under "metadata.name", which an affinity may ask for. */
    Taint *taints; /* Those that keep pods away, but not those that only repeat its cordon or conditions. */
    size_t taint_count;
    Resources allocatable;
} NodeTraits;

/* A node has to match one of the terms, if there are any. */
typedef struct NodeAffinity {
    Selector *terms;
    size_t count;
} NodeAffinity;

/* Of required affinity or anti-affinity to other pods. */
typedef struct PodTerm {
    Selector pods;
    StrList namespaces; /* Empty for all. */
    char *topology_key;
} PodTerm;

/* Zeroed, they allow every node that has no taint. */
typedef struct Constraints {
    Selector node_selector;
    NodeAffinity affinity;
    Taint *tolerations;
    size_t toleration_count;
    PodTerm *apart;
    size_t apart_count;
    PodTerm *together; /* Only those that ask for the same node. */
    size_t together_count;
    bool ignores_cordon;
    bool needs_company; /* Of another pod on its node, or of a device that it shares by name. */
} Constraints;

NodeTraits node_traits_decode(const cJSON *node);
void node_traits_remove_taint(NodeTraits *traits, Taint *taint);
void node_traits_clear(NodeTraits *traits);

/* From an object with nodeSelectorTerms. */
NodeAffinity node_affinity_decode(const cJSON *json);
bool node_affinity_allows(const NodeAffinity *affinity, const NodeTraits *node);
/* Whether it names this node and no other. `hostname` is the node's label of that name, or NULL. */
bool node_affinity_names(const NodeAffinity *affinity, const char *name, const char *hostname);
void node_affinity_clear(NodeAffinity *affinity);

/* The claim that a PersistentVolume is bound to, as "namespace/name", or NULL. The caller frees it. */
char *volume_claim(const cJSON *volume);

Constraints constraints_decode(const cJSON *pod_spec, const char *namespace);
bool constraints_select(const Constraints *constraints, const NodeTraits *node);
bool constraints_tolerate(const Constraints *constraints, const NodeTraits *node);
/* As node_affinity_names. */
bool constraints_name(const Constraints *constraints, const char *name, const char *hostname);
void constraints_clear(Constraints *constraints);

bool pod_term_matches(const PodTerm *term, const char *namespace, const StrMap *labels);
