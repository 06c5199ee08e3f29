#include "cycle/core/update.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/version_gates.h"

/* One cycle serves both, unless the update would hold the reboot up, or leave its window along with it. */
static bool gives_way_to_reboot(const Facts *facts)
{
    if (reboot_need(facts) != ANSWER_YES)
        return false;
    CLEAR(result_clear) Result holds = check_update_holds(facts);
    if (holds.kind != DONE || own_steering(facts, KEY_REQUESTED).urgent)
        return true;
    const StrList *given = &facts->seen[CHECK_SENTINEL].kernels;
    Id kernel = newer_kernel(given, &facts->node.kernel), next = boot_loaders_kernel(facts);
    return (version_approval(facts, KERNELS, &kernel).set || version_approval(facts, KERNELS, &next).set) &&
           !version_approval(facts, UPDATES, &facts->update.digest).set &&
           !own_steering(facts, KEY_APPROVED).set;
}

Answer update_need(const Facts *facts)
{
    const CycleRecord *record = &facts->node.record;
    if (record->install_began)
        return ANSWER_YES;
    if (!pending_update_is_ready(&facts->update))
        return ANSWER_NO;
    if (record->state == RECORD_OK)
        return id_equal(&record->update, &facts->update.digest) ? ANSWER_YES : ANSWER_NO;
    return gives_way_to_reboot(facts) ? ANSWER_NO : ANSWER_YES;
}

bool pending_update_is_ours(const Facts *facts)
{
    const PendingUpdate *stored = &facts->node.update;
    return stored->state != RECORD_NEWER && releases_may_act_on(&facts->releases, stored->lock);
}

void follow_pending_update(Facts *facts, const Settings *settings, bool checked)
{
    if (!installs_updates(settings))
        return;
    if (!settings->dry_run)
        facts->update = pending_update_is_ours(facts) ? facts->node.update : (PendingUpdate){0};
    else if (checked)
        facts->update = update_as_checked(facts);
    facts->update.lock = NULL;
}

PendingUpdate update_as_checked(const Facts *facts)
{
    const LastAnswer *answer = &facts->answers[CHECK_UPDATES];
    const Sighting *seen = &facts->seen[CHECK_UPDATES];
    const PendingUpdate *old = &facts->update;
    Usec ended = facts->cluster_now - time_since(facts, answer->answered);
    if (answer->value != ANSWER_YES) {
        PendingUpdate failed = *old;
        failed.state = RECORD_OK;
        failed.checked = ended;
        failed.failing_since = old->failing_since ? usec_min(old->failing_since, ended) : ended;
        TEXT_COPY(failed.problem, answer->detail);
        return failed;
    }
    PendingUpdate found = {.state = RECORD_OK,
                           .checked = seen->refreshed || !old->checked ? ended : old->checked,
                           .digest = seen->update,
                           .kernel = newer_kernel(&seen->kernels, &facts->node.kernel)};
    if (found.digest.text[0])
        found.since = old->since ? usec_min(old->since, ended) : ended;
    pending_update_set_packages(&found, &seen->packages);
    return found;
}

/* A part of `duration` that goes by the node's name, and so outlasts a restart. */
static Usec own_share(const Settings *settings, Usec duration)
{
    uint64_t seed = text_hash(TEXT_HASH_START, settings->node_id);
    return draw_below(&seed, duration);
}

Usec update_check_retry(const Settings *settings, Usec lasted)
{
    Usec delay = usec_min(usec_max(lasted / 2, UPDATE_CHECK_RETRY_FIRST), UPDATE_CHECK_RETRY_MOST);
    delay = usec_min(delay, settings->update_period);
    return delay - own_share(settings, delay / 2);
}

Usec time_until_update_check(const Facts *facts, const Settings *settings)
{
    const PendingUpdate *last = &facts->update;
    Usec period = settings->update_period;
    Usec due = last->problem[0]
                   ? last->checked + update_check_retry(settings, last->checked - last->failing_since)
                   : last->checked + period - (last->checked + own_share(settings, period)) % period;
    if (!last->checked || time_until(facts, last->checked) > CLOCK_TOLERANCE)
        due = facts->cluster_now;
    return usec_max(time_until(facts, due), own_share(settings, usec_min(period, FIRST_CHECKS_SPREAD_OVER)) -
                                                time_since(facts, facts->started));
}

const char *update_job_step(const Facts *facts, const Settings *settings, Check check)
{
    if (check == CHECK_UPDATES)
        return is_now(facts, OUTSIDE_CYCLE) ? "check" : "confirm";
    if (check == CHECK_PATCHED)
        return "verify";
    /* Pods may have come while no agent ran. An install that has begun is found all the same. */
    bool drained = answer_since(facts, settings, CHECK_DRAINED, LONG_AGO) == ANSWER_YES;
    return drained || (settings->force_reboot && settings->drain_timeout > 0) ? "install" : "find";
}
