#include "cycle/core/node_faults.h"

#include "base/text.h"

#define CORDONED "node.kubernetes.io/unschedulable:NoSchedule"

bool taint_is_a_fault(const char *taint)
{
    const char *effect = strrchr(taint, ':');
    return (streq(effect, ":NoSchedule") || streq(effect, ":NoExecute")) && !streq(taint, CORDONED) &&
           !taint_is_of_a_tool(taint);
}

bool node_booted_unasked(const Node *node)
{
    const Id *judged = &node->history.health.boot_id;
    return judged->text[0] && node->boot_id.text[0] && !id_equal(judged, &node->boot_id) &&
           !node->unschedulable;
}

bool find_node_faults(const Node *node, char cause[CAUSE_SIZE])
{
    const Baseline *baseline = &node->history.health.baseline;
    char taints[CAUSE_SIZE] = "", resources[CAUSE_SIZE] = "";
    FOR_EACH (taint, node->taints.pairs, node->taints.count) {
        /* Until the cordon's taint has followed the uncordon, the node takes no pods. */
        bool lingers = streq(taint->key, CORDONED) && !node->unschedulable;
        bool is_new = taint_is_a_fault(taint->key) && !strlist_has(&baseline->taints, taint->key);
        if (baseline->taken && (lingers || is_new))
            TEXT_LIST_ADD(taints, taint->key);
    }
    FOR_EACH (resource, baseline->resources.items, baseline->resources.count)
        if (!strlist_has(&node->resources, *resource))
            TEXT_LIST_ADD(resources, *resource);

    cause[0] = '\0';
    if (!node->ready)
        text_format(cause, CAUSE_SIZE, "the Node is not Ready");
    else if (node_is_on_probation(node) && node_booted_unasked(node))
        text_format(cause, CAUSE_SIZE, UNASKED_BOOT);
    else if (taints[0] || resources[0])
        text_format(cause, CAUSE_SIZE, "%s%s%s%s%s", taints[0] ? "new taints keep pods away: " : "", taints,
                    taints[0] && resources[0] ? "; " : "", resources[0] ? "the Node no longer offers " : "",
                    resources);
    return cause[0];
}
