#include "records/tools.h"

#include "base/text.h"

typedef struct Tool {
    const char *name;
    ToolSign sign;
    const char *key;
    bool removes;
    const char *idle_values[3]; /* Of a label. */
} Tool;

/* clang-format off */
static const Tool TOOLS[] = {
    {"cluster-autoscaler",        SIGN_TAINT,     "ToBeDeletedByClusterAutoscaler:NoSchedule", .removes = true},
    {"Karpenter",                 SIGN_TAINT,     "karpenter.sh/disrupted:NoSchedule",         .removes = true},
    {"Karpenter",                 SIGN_TAINT,     "karpenter.sh/disruption:NoSchedule",        .removes = true},
    {"an autoscaler or a person", SIGN_DELETION,                                               .removes = true},
    {"system-upgrade-controller", SIGN_POD},
    {"NVIDIA's driver upgrade",   SIGN_LABEL,     "nvidia.com/gpu-driver-upgrade-state",
                                                  .idle_values = {"", "upgrade-done", "upgrade-required"}},
    {"medik8s",                   SIGN_LEASE},
    {"another tool",              SIGN_CONDITION},
};
/* clang-format on */

static ToolText describe(const Tool *tool, const char *detail)
{
    static const char *const SIGNS[] = {[SIGN_TAINT] = "the taint ", [SIGN_DELETION] = "a deletion timestamp",
                                        [SIGN_LABEL] = "the state ", [SIGN_CONDITION] = "the condition ",
                                        [SIGN_POD] = "the pod ",     [SIGN_LEASE] = "the Lease of "};
    ToolText out;
    TEXT_FORMAT(out.text, "%s (%s%.120s)", tool->name, SIGNS[tool->sign], detail);
    return out;
}

/* What the Node shows of the tool's sign, or NULL. */
static const char *find_sign(const Tool *tool, const Node *node)
{
    const char *value = tool->sign == SIGN_LABEL ? strmap_get(&node->labels, tool->key) : NULL;
    switch (tool->sign) {
    case SIGN_TAINT:
        return strmap_has(&node->taints, tool->key) ? tool->key : NULL;
    case SIGN_DELETION:
        return node->terminating ? "" : NULL;
    case SIGN_LABEL:
        return value && text_index(tool->idle_values, ARRAY_SIZE(tool->idle_values), value) < 0 ? value
                                                                                                : NULL;
    case SIGN_CONDITION:
        return node->lifecycle.at_work[0] ? node->lifecycle.at_work : NULL;
    default:
        return NULL;
    }
}

static ToolText find_tool(const Node *node, bool removes)
{
    FOR_EACH (tool, TOOLS, ARRAY_SIZE(TOOLS))
        if (tool->removes == removes && find_sign(tool, node))
            return describe(tool, find_sign(tool, node));
    return (ToolText){0};
}

ToolText tool_with_sign(ToolSign sign, const char *detail)
{
    const Tool *tool = TOOLS;
    while (tool->sign != sign)
        tool++;
    return describe(tool, detail);
}

ToolText tool_removing(const Node *node)
{
    return find_tool(node, true);
}

ToolText tool_working_on(const Node *node)
{
    return find_tool(node, false);
}

bool taint_is_of_a_tool(const char *taint)
{
    FOR_EACH (tool, TOOLS, ARRAY_SIZE(TOOLS))
        if (tool->sign == SIGN_TAINT && streq(tool->key, taint))
            return true;
    return false;
}
