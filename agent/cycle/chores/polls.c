#include "cycle/chores/polls.h"

#include "cycle/core/limits.h"

static Result ask_until_passed(const Facts *facts, const Settings *settings, Check check)
{
    return answer_since(facts, settings, check, LONG_AGO) == ANSWER_YES
               ? done()
               : ask_every(facts, check, LONG_AGO, recheck_interval(settings));
}

STAGE(poll_host)
{
    Result result = ask_every(facts, CHECK_SENTINEL, LONG_AGO, settings->period);
    if (facts->stands_aside)
        return with_wait(result, ask_until_passed(facts, settings, CHECK_POOL));
    if (!is_now(facts, OUTSIDE_CYCLE) || !facts->node_known || !lock_was_tried(facts))
        return result;

    result = with_wait(result, ask_until_passed(facts, settings, CHECK_REBOOT_METHOD));
    result = with_wait(result, ask_until_passed(facts, settings, CHECK_BOOT_LOADER));
    /* Holds and approvals go by the kernel that the loader would boot. */
    if (settings->trial_boot && reboot_need(facts) == ANSWER_YES)
        result = with_wait(result, ask_every(facts, CHECK_BOOT_LOADER, LONG_AGO,
                                             BOOT_LOADER_POLL_PERIODS * settings->period));
    /* A cycle that has got past its middle has used every permission. */
    if (!has_been(facts, RETURNING))
        result = with_wait(result, ask_until_passed(facts, settings, CHECK_ROLES));
    return result;
}

/* Timeouts stand still until a request is answered, and nothing else may have one to make. */
STAGE(find_api_server)
{
    if (!facts->outages.ongoing)
        return done();
    Usec left = WORTH_TELLING_AFTER - outages_current(&facts->outages);
    return left > 0 ? wait_for(left) : act(EFFECT_READ_NODE);
}
