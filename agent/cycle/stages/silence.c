#include "cycle/stages/silence.h"

#include "cycle/core/limits.h"

STAGE(await_silences)
{
    if (facts->node.record.cordon != CORDON_NONE ||
        answer_since(facts, settings, CHECK_SILENCED, facts->checkpoint_reached) != ANSWER_NONE)
        return done();
    return wait_for(SILENCE_OPENS_WITHIN - time_since(facts, state->entered));
}

/* A node that is down when its TTL passes has failed, and cannot end its silences itself. */
Usec silence_end(const Facts *facts, const Settings *settings)
{
    const Node *node = &facts->node;
    Usec expires = node->record.state == RECORD_OK ? node->record.expires : node->history.health.expires;
    return usec_min(facts->cluster_now + settings->silence_duration, expires ? expires : NEVER);
}

static bool wants_silence(const Facts *facts, const Settings *settings)
{
    const CycleRecord *record = &facts->node.record;
    const Health *health = &facts->node.history.health;
    return (record->state == RECORD_OK ? !node_has_failed_in_cycle(&facts->node)
                                       : health->verdict == HEALTH_PENDING) &&
           silence_end(facts, settings) > facts->cluster_now;
}

typedef struct Silencing {
    Usec cycle; /* The one that is silenced, or 0 once they are to end. */
    Stopwatch trying;
    bool told;
} Silencing;

static Result keep_asking(const Facts *facts, const Settings *settings, Silencing *silencing, Check check)
{
    LocalTime since = silencing->trying.started;
    bool failed = answer_since(facts, settings, check, since) == ANSWER_ERROR;
    Usec interval = usec_min(settings->silence_duration / 3, RENEW_SILENCE_EVERY);
    if (failed)
        interval =
            usec_min(interval, SILENCE_RETRY_FIRST + time_between(since, facts->answers[check].answered) / 4);

    Result result = ask_every(facts, check, since, interval);
    if (failed && !silencing->told) {
        silencing->told = true;
        events_add(&result.events, EVENT_SILENCE_FAILED, &facts->node,
                   "cannot %s the node's silences in Alertmanager, which delays no reboot: %s",
                   check == CHECK_SILENCED ? "open" : "end", facts->answers[check].detail);
    }
    return result;
}

STAGE(keep_silences)
{
    const Node *node = &facts->node;
    Silencing *silencing = stage_memory(state, sizeof(*silencing));
    if (!node->history.silence_due || !history_is_ours(facts) || settings->dry_run) {
        *silencing = (Silencing){0};
        return done();
    }

    Usec cycle = !wants_silence(facts, settings)   ? 0
                 : node->record.state == RECORD_OK ? node->record.cycle
                                                   : node->history.health.cycle;
    if (cycle != silencing->cycle)
        *silencing = (Silencing){.cycle = cycle, .told = silencing->told};
    /* Side by side, the two could end either way. */
    if (facts->answers[cycle ? CHECK_UNSILENCED : CHECK_SILENCED].pending.running)
        return wait_for_change();
    Usec tried_for = stopwatch_run(&silencing->trying, facts->now);
    if (cycle)
        return check_applies(settings, CHECK_SILENCED)
                   ? keep_asking(facts, settings, silencing, CHECK_SILENCED)
                   : done();

    /* After that long they have expired. */
    if (answer_since(facts, settings, CHECK_UNSILENCED, silencing->trying.started) != ANSWER_YES &&
        tried_for < settings->silence_duration)
        return keep_asking(facts, settings, silencing, CHECK_UNSILENCED);
    Result result = write_node(facts);
    node_patch_history(&result.effect->patch, node)->silence_due = false;
    return result;
}
