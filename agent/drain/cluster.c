#include "drain/cluster.h"

#include "base/text.h"
#include "cycle/core/limits.h"

void cluster_forget_webhooks(Cluster *cluster)
{
    FOR_EACH (webhook, cluster->webhooks, cluster->webhook_count) {
        free(webhook->namespace);
        free(webhook->service);
        free(webhook->selector_text);
        selector_clear(&webhook->selector);
    }
    free(TAKE(cluster->webhooks));
    cluster->webhook_count = 0;
}

static void forget_holders(Cluster *cluster)
{
    FOR_EACH (holder, cluster->holders, cluster->holder_count)
        free(holder->slot.node);
    free(cluster->holders);
}

void cluster_clear(Cluster *cluster)
{
    cluster_forget_webhooks(cluster);
    forget_holders(cluster);
    strlist_clear(&cluster->local_claims);
    strlist_clear(&cluster->attached);
    strlist_clear(&cluster->exclusive_claims);
    digests_clear(&cluster->broken);
    free(cluster->cycles);
    free(cluster->problem);
}

bool cluster_ask(Cluster *cluster, Inquiry inquiry, unsigned pod_number)
{
    bool known = pod_number <= cluster->covered[inquiry];
    cluster->wanted[inquiry] |= !known;
    return known;
}

bool cluster_set_holders(Cluster *cluster, OtherSlot *slots, size_t count)
{
    Holder *holders = xcalloc(count + 1, sizeof(*holders));
    int gone = 0;
    FOR_EACH (old, cluster->holders, cluster->holder_count)
        gone += !old->back;
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (old, cluster->holders, cluster->holder_count)
            if (old->slot.created == slots[i].created && streq(old->slot.node, slots[i].node)) {
                holders[i] = *old;
                gone -= !old->back;
            }
        holders[i].slot = slots[i];
    }
    forget_holders(cluster);
    free(slots);
    cluster->holders = holders;
    cluster->holder_count = count;
    return gone > 0;
}

Holder *cluster_find_ahead(const Cluster *cluster, const char *node)
{
    FOR_EACH (holder, cluster->holders, cluster->holder_count)
        if (holder->slot.ahead && !holder->back && streq(holder->slot.node, node))
            return holder;
    return NULL;
}

static bool is_during(const Span *span, Usec time)
{
    return time + START_TIME_RESOLUTION > span->from && time <= span->until;
}

bool cluster_had_a_cycle_at(const Cluster *cluster, Usec time)
{
    FOR_EACH (span, cluster->cycles, cluster->cycle_count)
        if (is_during(span, time))
            return true;
    return false;
}

static Digest in_cycle(Digest replica, Usec cycle)
{
    return replica ^ DIGEST_OF(time_text(cycle).text);
}

void cluster_note_broken(Cluster *cluster, Digest replica, Usec cycle)
{
    digests_add(&cluster->broken, in_cycle(replica, cycle), SIZE_MAX);
}

bool cluster_replaces_broken(const Cluster *cluster, Digest replica, Usec created)
{
    if (cluster->broken.count == 0)
        return false;
    FOR_EACH (span, cluster->cycles, cluster->cycle_count)
        if (is_during(span, created) && digests_have(&cluster->broken, in_cycle(replica, span->from)))
            return true;
    return false;
}

bool claims_are_among(const StrList *list, const char *namespace, const StrList *claims)
{
    FOR_EACH (claim, claims->items, claims->count) {
        CLEANUP(free) char *key = xasprintf("%s/%s", namespace, *claim);
        if (strlist_has(list, key))
            return true;
    }
    return false;
}
