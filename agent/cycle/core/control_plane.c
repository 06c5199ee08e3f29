#include "cycle/core/control_plane.h"

#include "cycle/core/limits.h"

/* After a boot, a mirror pod goes on showing its old container as Ready for a while. */
static bool is_stale(const Facts *facts, const SeenPod *pod)
{
    FOR_EACH (peer, facts->census.peers, facts->census.peer_count)
        if (streq(peer->name, pod->node))
            return pod->started && pod->started + START_TIME_RESOLUTION < peer->rebooted_after;
    return false;
}

Result check_control_plane(const Facts *facts, const Settings *settings)
{
    const Census *census = &facts->census;
    if (!node_is_control_plane(&facts->node))
        return done();
    char cause[MESSAGE_SIZE];
    if (!census_spares_control_plane(census, cause))
        return cancel_because("%s", cause);
    if (census->peer_count == 0)
        return done();

    Answer listed = answer_since(facts, settings, CHECK_PEERS_PODS, census->started);
    if (listed == ANSWER_NONE)
        return ask(CHECK_PEERS_PODS, census->started);
    if (listed != ANSWER_YES)
        return cancel_because("%s", facts->answers[CHECK_PEERS_PODS].detail);
    char names[MESSAGE_SIZE / 2] = "";
    FOR_EACH (pod, facts->seen[CHECK_PEERS_PODS].pods, facts->seen[CHECK_PEERS_PODS].pod_count)
        if (pod->role == POD_STATIC && (!pod->ready || pod->terminating || is_stale(facts, pod)))
            TEXT_LIST_ADD(names, pod->name);
    return names[0] ? cancel_because("static pods of other control-plane nodes are not Ready: %s", names)
                    : done();
}
