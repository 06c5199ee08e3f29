/* The other tools that take nodes down, and the signs by which rota knows that one is at work. */
#pragma once

#include "records/node.h"

/* These two are not on the Node, so checks/tools.c lists them. */
#define TOOL_POD_LABEL "upgrade.cattle.io/plan"
#define LEASE_NAMESPACE "medik8s-leases"

#define TOOL_AT_WORK "the node is being worked on by %s"

typedef enum ToolSign {
    SIGN_TAINT,
    SIGN_DELETION,
    SIGN_LABEL,
    SIGN_CONDITION,
    SIGN_POD,
    SIGN_LEASE,
} ToolSign;

/* As in "Karpenter (the taint karpenter.sh/disrupted)". Empty for none. */
typedef struct ToolText {
    char text[200];
} ToolText;

/* For SIGN_POD and SIGN_LEASE. `detail` is the pod's name, or the Lease's holder. */
ToolText tool_with_sign(ToolSign sign, const char *detail);

/* A node that is being removed is passed over, and its going fails nobody. */
ToolText tool_removing(const Node *node);
/* A node that is being worked on waits, and counts as out. */
ToolText tool_working_on(const Node *node);

static inline bool node_is_leaving(const Node *node)
{
    return tool_removing(node).text[0];
}

/* `taint` is "KEY:EFFECT". */
bool taint_is_of_a_tool(const char *taint);
