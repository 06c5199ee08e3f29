#include "kube/constraints.h"

#include "base/array.h"
#include "base/text.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define KUBERNETES_TAINT_PREFIX "node.kubernetes.io/"

static char *copy_unless_empty(const char *text)
{
    return is_empty(text) ? NULL : xstrdup(text);
}

static void taint_clear(Taint *taint)
{
    free(taint->key);
    free(taint->value);
    free(taint->effect);
}

NodeTraits node_traits_decode(const cJSON *node)
{
    NodeTraits traits = {.labels = json_strmap(json_at(node, "metadata.labels")),
                         .allocatable = resources_decode(json_at(node, "status.allocatable"))};
    const cJSON *taint;
    strmap_set(&traits.labels, "metadata.name", json_string(node, "metadata.name"));
    cJSON_ArrayForEach (taint, json_at(node, "spec.taints")) {
        const char *key = json_string_or(taint, "key", ""), *effect = json_string_or(taint, "effect", "");
        if (!streq(effect, "PreferNoSchedule") && !after_prefix(key, KUBERNETES_TAINT_PREFIX))
            ARRAY_APPEND(traits.taints, traits.taint_count,
                         (Taint){xstrdup(key), xstrdup(json_string_or(taint, "value", "")), xstrdup(effect)});
    }
    return traits;
}

void node_traits_remove_taint(NodeTraits *traits, Taint *taint)
{
    taint_clear(taint);
    ARRAY_REMOVE(traits->taints, traits->taint_count, taint);
}

void node_traits_clear(NodeTraits *traits)
{
    FOR_EACH (taint, traits->taints, traits->taint_count)
        taint_clear(taint);
    free(traits->taints);
    strmap_clear(&traits->labels);
    resources_clear(&traits->allocatable);
}

NodeAffinity node_affinity_decode(const cJSON *json)
{
    NodeAffinity affinity = {0};
    const cJSON *term;
    cJSON_ArrayForEach (term, json_member(json, "nodeSelectorTerms")) {
        Selector *selector = ARRAY_APPEND(affinity.terms, affinity.count, selector_decode(term));
        selector_add_expressions(selector, json_member(term, "matchFields"));
    }
    return affinity;
}

bool node_affinity_allows(const NodeAffinity *affinity, const NodeTraits *node)
{
    FOR_EACH (term, affinity->terms, affinity->count)
        if (selector_matches(term, &node->labels))
            return true;
    return affinity->count == 0;
}

/* Drivers of local volumes have labels of their own, such as openebs.io/nodename. */
static bool is_key_of_one_node(const char *key)
{
    static const char *const NAMES[] = {"metadata.name", "hostname", "nodename", "node"};
    const char *slash = strrchr(key, '/');
    return text_index(NAMES, ARRAY_SIZE(NAMES), slash ? slash + 1 : key) >= 0;
}

static bool selector_names(const Selector *selector, const char *name, const char *hostname)
{
    FOR_EACH (requirement, selector->items, selector->count)
        if (requirement->test == LABEL_IN && requirement->values.count == 1 &&
            is_key_of_one_node(requirement->key) &&
            (streq(requirement->values.items[0], name) || streq(requirement->values.items[0], hostname)))
            return true;
    return false;
}

bool node_affinity_names(const NodeAffinity *affinity, const char *name, const char *hostname)
{
    FOR_EACH (term, affinity->terms, affinity->count)
        if (!selector_names(term, name, hostname))
            return false;
    return affinity->count > 0;
}

void node_affinity_clear(NodeAffinity *affinity)
{
    FOR_EACH (term, affinity->terms, affinity->count)
        selector_clear(term);
    free(affinity->terms);
    *affinity = (NodeAffinity){0};
}

char *volume_claim(const cJSON *volume)
{
    const char *name = json_string(volume, "spec.claimRef.name");
    /* A released volume still names a claim, and another of that name may have been made since. */
    return name && !streq(json_string(volume, "status.phase"), "Released")
               ? xasprintf("%s/%s", json_string_or(volume, "spec.claimRef.namespace", ""), name)
               : NULL;
}

static void add_toleration(Constraints *constraints, const cJSON *json)
{
    const char *key = json_string_or(json, "key", ""), *effect = json_string_or(json, "effect", "");
    const char *test = json_string_or(json, "operator", "");
    constraints->ignores_cordon |= (!*key || streq(key, KUBERNETES_TAINT_PREFIX "unschedulable")) &&
                                   (!*effect || streq(effect, "NoSchedule"));
    /* Every pod has two of these. */
    if (after_prefix(key, KUBERNETES_TAINT_PREFIX))
        return;
    char *value = !*test || streq(test, "Equal") ? xstrdup(json_string_or(json, "value", "")) : NULL;
    ARRAY_APPEND(constraints->tolerations, constraints->toleration_count,
                 (Taint){copy_unless_empty(key), value, copy_unless_empty(effect)});
}

static PodTerm pod_term_decode(const cJSON *term, const char *namespace)
{
    const cJSON *by_label = json_member(term, "namespaceSelector"), *name;
    PodTerm decoded = {.topology_key = xstrdup(json_string_or(term, "topologyKey", ""))};
    if (!by_label || by_label->child) {
        cJSON_ArrayForEach (name, json_member(term, "namespaces"))
            if (cJSON_IsString(name))
                strlist_add(&decoded.namespaces, name->valuestring);
        /* The labels of namespaces are not read, so a selector of them is taken to match none. */
        if (decoded.namespaces.count == 0)
            strlist_add(&decoded.namespaces, by_label ? "" : namespace);
    }
    decoded.pods = selector_decode(json_member(term, "labelSelector"));
    return decoded;
}

Constraints constraints_decode(const cJSON *pod_spec, const char *namespace)
{
    Constraints constraints = {
        .affinity = node_affinity_decode(json_at(pod_spec, "affinity.nodeAffinity." REQUIRED))};
    const cJSON *item;
    selector_add_labels(&constraints.node_selector, json_member(pod_spec, "nodeSelector"));
    cJSON_ArrayForEach (item, json_member(pod_spec, "tolerations"))
        add_toleration(&constraints, item);
    cJSON_ArrayForEach (item, json_at(pod_spec, "affinity.podAntiAffinity." REQUIRED))
        ARRAY_APPEND(constraints.apart, constraints.apart_count, pod_term_decode(item, namespace));
    cJSON_ArrayForEach (item, json_at(pod_spec, "affinity.podAffinity." REQUIRED))
        if (streq(json_string(item, "topologyKey"), KEY_HOSTNAME))
            ARRAY_APPEND(constraints.together, constraints.together_count, pod_term_decode(item, namespace));
    constraints.needs_company = constraints.together_count > 0;
    cJSON_ArrayForEach (item, json_member(pod_spec, "resourceClaims"))
        constraints.needs_company |= json_string(item, "resourceClaimName") != NULL;
    return constraints;
}

bool constraints_select(const Constraints *constraints, const NodeTraits *node)
{
    return selector_matches(&constraints->node_selector, &node->labels) &&
           node_affinity_allows(&constraints->affinity, node);
}

static bool tolerates(const Constraints *constraints, const Taint *taint)
{
    FOR_EACH (toleration, constraints->tolerations, constraints->toleration_count)
        if ((!toleration->key || streq(toleration->key, taint->key)) &&
            (!toleration->value || streq(toleration->value, taint->value)) &&
            (!toleration->effect || streq(toleration->effect, taint->effect)))
            return true;
    return false;
}

bool constraints_tolerate(const Constraints *constraints, const NodeTraits *node)
{
    FOR_EACH (taint, node->taints, node->taint_count)
        if (!tolerates(constraints, taint))
            return false;
    return true;
}

bool constraints_name(const Constraints *constraints, const char *name, const char *hostname)
{
    return selector_names(&constraints->node_selector, name, hostname) ||
           node_affinity_names(&constraints->affinity, name, hostname);
}

static void free_terms(PodTerm *terms, size_t count)
{
    FOR_EACH (term, terms, count) {
        selector_clear(&term->pods);
        strlist_clear(&term->namespaces);
        free(term->topology_key);
    }
    free(terms);
}

void constraints_clear(Constraints *constraints)
{
    selector_clear(&constraints->node_selector);
    node_affinity_clear(&constraints->affinity);
    FOR_EACH (toleration, constraints->tolerations, constraints->toleration_count)
        taint_clear(toleration);
    free(constraints->tolerations);
    free_terms(constraints->apart, constraints->apart_count);
    free_terms(constraints->together, constraints->together_count);
    *constraints = (Constraints){0};
}

bool pod_term_matches(const PodTerm *term, const char *namespace, const StrMap *labels)
{
    return (term->namespaces.count == 0 || strlist_has(&term->namespaces, namespace)) &&
           selector_matches(&term->pods, labels);
}
