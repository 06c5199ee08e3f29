#include "cycle/core/pools.h"

#include "records/pool.h"

bool pools_count_in_own(const Pools *pools, const Id *own, const Id *recorded, const Node *node)
{
    if (pools_overlap(own, recorded) || !strlist_has(&pools->names, recorded->text))
        return true;
    return node && pools_select(pools, node);
}

bool pools_select(const Pools *pools, const Node *node)
{
    CLEAR(node_traits_clear) NodeTraits traits = {.labels = strmap_copy(&node->labels)};
    strmap_set(&traits.labels, "metadata.name", node->name);
    return constraints_select(&pools->own, &traits);
}

void pools_clear(Pools *pools)
{
    strlist_clear(&pools->names);
    constraints_clear(&pools->own);
}
