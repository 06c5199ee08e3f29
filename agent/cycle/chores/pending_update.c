#include "cycle/chores/pending_update.h"

#include "cycle/core/update.h"

/* Each is when a check ended. */
typedef struct Storing {
    LocalTime offered, stored;
} Storing;

static Result forget(const Facts *facts)
{
    if (facts->node.update.state == RECORD_ABSENT)
        return done();
    Result result = write_node(facts);
    result.effect->patch.update_edit = EDIT_REMOVE;
    return result;
}

static Result store(const Facts *facts)
{
    Result result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    patch->update_edit = EDIT_SET;
    patch->update = update_as_checked(facts);
    patch->update.lock = xstrdup(facts->releases.own_lock);
    result.unpaced = true;
    return result;
}

STAGE(look_for_updates)
{
    Storing *storing = stage_memory(state, sizeof(*storing));
    const LastAnswer *last = &facts->answers[CHECK_UPDATES];
    if (state->succeeded)
        storing->stored = storing->offered;
    /* What was found before an install is not true after it. */
    if (facts->node.record.install_began || settings->dry_run)
        storing->stored = last->answered;
    if (facts->mistake[0] || !(settings->dry_run || pending_update_is_ours(facts)))
        return done();
    if (!installs_updates(settings) || lock_is_uninstalling(&facts->lock))
        return settings->dry_run || !is_now(facts, OUTSIDE_CYCLE) ? done() : forget(facts);

    if (last->value != ANSWER_NONE && is_before(storing->stored, last->answered)) {
        storing->offered = last->answered;
        return store(facts);
    }
    if (!is_now(facts, OUTSIDE_CYCLE) || last->pending.running || !lock_was_tried(facts))
        return done();
    Usec left = time_until_update_check(facts, settings);
    return left > 0 ? wait_for(left) : ask(CHECK_UPDATES, facts->now);
}
