#include "cycle/stages/healing.h"

#include "cycle/core/health.h"

bool find_unhealed_objects(const Facts *facts, char cause[CAUSE_SIZE])
{
    const Health *health = &facts->node.history.health;
    const LastAnswer *answer = &facts->answers[CHECK_OBJECTS];
    const Sighting *seen = &facts->seen[CHECK_OBJECTS];
    char objects[CAUSE_SIZE] = "";
    FOR_EACH (object, seen->objects, seen->object_count)
        if (!object->resting && object->created <= health->cycle &&
            !digests_have(&health->baseline.unhealthy, object->digest))
            TEXT_LIST_ADD(objects, object->text);
    if (answer->value != ANSWER_YES)
        text_format(cause, CAUSE_SIZE, "%s", answer->detail);
    else
        text_format(cause, CAUSE_SIZE, "%s%s", objects[0] ? "these were healthy before: " : "", objects);
    return cause[0];
}

Result poll_until_healed(const Facts *facts, const Settings *settings, LocalTime since,
                         char cause[CAUSE_SIZE])
{
    cause[0] = '\0';
    if (!facts->node.history.health.baseline.taken || !check_applies(settings, CHECK_OBJECTS))
        return done();
    bool healed = answer_since(facts, settings, CHECK_OBJECTS, since) != ANSWER_NONE &&
                  !find_unhealed_objects(facts, cause);
    return healed ? done() : poll_gently(facts, CHECK_OBJECTS, since);
}

STAGE(await_healing)
{
    char cause[CAUSE_SIZE] = "", late[MESSAGE_SIZE];
    Result poll =
        verdict_is_pending(facts) ? poll_until_healed(facts, settings, state->entered, cause) : done();
    if (poll.kind == DONE || !cause[0])
        return poll;
    Usec left = health_time_left(facts, NEVER);
    if (left > 0)
        return with_status(with_wake(poll, left), REASON_COOLING, "waiting for storage and databases: %s",
                           cause);
    TEXT_FORMAT(late, "--lock-ttl passed, and %s", cause);
    return fail_health(facts, settings, (Fault){late});
}
