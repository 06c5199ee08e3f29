#include "cycle/core/facts.h"

#include "base/kernel_version.h"
#include "base/text.h"
#include "calendar/calendar.h"
#include "cycle/core/limits.h"

void facts_clear(Facts *facts)
{
    node_clear(&facts->node);
    lock_clear(&facts->lock);
    FOR_EACH (sighting, facts->seen, CHECK_COUNT)
        sighting_clear(sighting);
    probation_clear(&facts->probation);
    probation_clear(&facts->next_probation);
    digests_clear(&facts->onlooker.hosts);
    digests_clear(&facts->evicted);
    census_clear(&facts->census);
    queue_clear(&facts->queue);
    node_clear(&facts->holder);
    releases_clear(&facts->releases);
}

void facts_set_cluster_time(Facts *facts, const Settings *settings, Usec now)
{
    facts->cluster_now = now;
    if (now >= facts->window_known_from && now < facts->window_changes_at)
        return;
    facts->window_known_from = now;
    facts->window_open = calendar_is_open(settings->calendar, now);
    facts->window_changes_at = calendar_next_change(settings->calendar, now);
}

Usec uptime(const Facts *facts)
{
    return usec_min(facts->now.since_start, facts->cluster_now - facts->node.history.last_reboot);
}

Usec time_until_lapse(const Facts *facts, const Settings *settings)
{
    const Usec ends[] = {lock_pause(&facts->lock, facts->cluster_now).until,
                         own_steering(facts, KEY_HOLD).until, own_steering(facts, KEY_APPROVED).until,
                         own_steering(facts, KEY_REQUESTED).until};
    Usec left = settings->max_uptime > 0 && !facts->too_old ? settings->max_uptime - uptime(facts) : NEVER;
    FOR_EACH (end, ends, ARRAY_SIZE(ends))
        left = usec_min(left, time_until(facts, *end));
    return left;
}

bool window_allows(const Facts *facts)
{
    return facts->window_open || own_steering(facts, KEY_REQUESTED).urgent;
}

Answer revert_need(const Facts *facts)
{
    const History *history = &facts->node.history;
    bool due = history->trial.state == TRIAL_FAILED && id_equal(&history->trial.boot_id, &facts->boot_id) &&
               history->health.verdict == HEALTH_FAILED;
    return due ? ANSWER_YES : ANSWER_NO;
}

/* The sentinel went with the boot that was lost. */
static bool owes_another_trial(const Facts *facts)
{
    const Trial *trial = &facts->node.history.trial;
    return trial->state == TRIAL_POSTPONED ||
           (trial->state == TRIAL_OPEN && trial->repeated && id_equal(&trial->boot_id, &facts->boot_id));
}

/* The sentinel may be one that knows nothing of kernels. */
static bool has_just_installed_kernel(const Facts *facts)
{
    const CycleRecord *record = &facts->node.record;
    return record->installed && id_equal(&record->boot_id, &facts->boot_id) &&
           kernel_version_is_behind(facts->node.kernel.text, record->expected_kernel.text);
}

bool reboot_is_ordered(const Facts *facts)
{
    return facts->too_old || own_steering(facts, KEY_REQUESTED).set || owes_another_trial(facts) ||
           revert_need(facts) == ANSWER_YES || has_just_installed_kernel(facts);
}

Answer reboot_need(const Facts *facts)
{
    return reboot_is_ordered(facts) ? ANSWER_YES : facts->answers[CHECK_SENTINEL].value;
}

Answer maintenance_need(const Facts *facts)
{
    return own_steering(facts, KEY_MAINTENANCE).set ? ANSWER_YES : ANSWER_NO;
}

void describe_need(const Facts *facts, char *line, size_t size)
{
    if (facts->purpose == PURPOSE_MAINTENANCE) {
        text_format(line, size, "%s",
                    steering_text("maintenance", own_steering(facts, KEY_MAINTENANCE)).text);
        return;
    }
    if (facts->purpose == PURPOSE_UPDATE) {
        pending_update_describe(&facts->update, line, size);
        return;
    }
    const Trial *trial = &facts->node.history.trial;
    if (facts->purpose == PURPOSE_REVERT) {
        text_format(line, size, "going back from kernel %s to %s", trial->kernel.text, trial->previous.text);
        return;
    }
    const LastAnswer *sentinel = &facts->answers[CHECK_SENTINEL];
    Steering request = own_steering(facts, KEY_REQUESTED);
    char parts[4][MESSAGE_SIZE] = {""};
    if (request.set)
        TEXT_FORMAT(parts[0], "%srequest%s%.*s", request.urgent ? "urgent " : "",
                    request.reason_length ? ": " : "", STEERING_REASON(request));
    if (facts->too_old)
        TEXT_COPY(parts[1], "uptime over --max-uptime");
    if (sentinel->value == ANSWER_YES)
        TEXT_COPY(parts[2], sentinel->detail);
    if (owes_another_trial(facts))
        TEXT_FORMAT(parts[3], "another try of kernel %s", trial->kernel.text);

    line[0] = '\0';
    FOR_EACH (part, parts, ARRAY_SIZE(parts))
        if (**part)
            text_format(line, size, "%s%s%s", line, line[0] ? "; " : "", *part);
}

bool in_reboot_loop(const Facts *facts, const Settings *settings)
{
    int most = settings->max_consecutive_reboots;
    return most > 0 && facts->node.history.consecutive_reboots >= most &&
           facts->answers[CHECK_SENTINEL].value == ANSWER_YES;
}

Purpose cycle_purpose(const Facts *facts)
{
    const History *history = &facts->node.history;
    if (!is_now(facts, ENDING))
        return facts->purpose;
    bool unrecorded = has_been(facts, PREPARING) && history->cycle != facts->progress.cycle;
    return unrecorded ? facts->progress.purpose : history_purpose(history, history->cycle);
}

bool cluster_is_large(const Facts *facts)
{
    return facts->many_nodes || facts->agent_count > FEW_NODES || facts->lock.coordinator.tickets > FEW_NODES;
}

Answer answer_since(const Facts *facts, const Settings *settings, Check check, LocalTime since)
{
    if (!check_applies(settings, check))
        return ANSWER_YES;
    return is_before(facts->answers[check].asked, since) ? ANSWER_NONE : facts->answers[check].value;
}

bool check_fails(const Facts *facts, Check check)
{
    Answer answer = facts->answers[check].value;
    /* A sentinel that says no is fine, and an error in asking for the roles is a passing fault. */
    return (answer == ANSWER_NO && check != CHECK_SENTINEL) ||
           (answer == ANSWER_ERROR && check != CHECK_ROLES);
}

bool first_answer_is_pending(const Facts *facts, Check check)
{
    return facts->answers[check].value == ANSWER_NONE && facts->answers[check].pending.running;
}

const char *why_reboots_cannot_work(const Facts *facts)
{
    static const Check NEEDED[] = {CHECK_ROLES, CHECK_REBOOT_METHOD, CHECK_BOOT_LOADER};
    FOR_EACH (check, NEEDED, ARRAY_SIZE(NEEDED))
        if (check_fails(facts, *check))
            return facts->answers[*check].detail;
    return NULL;
}

static bool write_keeps_failing(const Facts *facts, const FailingWrite *failing)
{
    return failing->count >= FAILED_WRITES_TO_TELL &&
           time_since(facts, failing->last) <= REFUSAL_PASSES_WITHIN;
}

bool attempt_is_stuck(const Facts *facts, const Attempt *attempt)
{
    return attempt->refused.running || write_keeps_failing(facts, &attempt->failing);
}

Usec attempt_stuck_for(const Facts *facts, const Attempt *attempt)
{
    return usec_max(attempt->refused.running ? time_watched_since(facts, attempt->refused.started) : 0,
                    write_keeps_failing(facts, &attempt->failing)
                        ? time_watched_since(facts, attempt->failing.first)
                        : 0);
}

Usec recheck_interval(const Settings *settings)
{
    return usec_min(settings->period, RECHECK_AT_LEAST_EVERY);
}

bool lock_was_tried(const Facts *facts)
{
    return facts->lock_known || facts->lock_read->failures > 0;
}

const Slot *own_slot(const Facts *facts)
{
    FOR_EACH (slot, facts->lock.slots, facts->lock.count)
        if (!slot_is_manual(slot) && streq(slot->node, facts->node.name))
            return slot;
    return NULL;
}

bool history_covers(const Facts *facts, const Slot *slot)
{
    return slot->created == facts->node.history.cycle;
}

const Baseline *own_baseline(const Facts *facts)
{
    const Node *node = &facts->node;
    return node->record.state == RECORD_OK ? &node->record.baseline : &node->history.health.baseline;
}

bool history_is_ours(const Facts *facts)
{
    return releases_may_act_on(&facts->releases, facts->node.history.lock);
}

bool verdict_is_pending(const Facts *facts)
{
    return facts->node.history.health.verdict == HEALTH_PENDING && history_is_ours(facts);
}

const char *other_releases_cycle(const Facts *facts)
{
    const Node *node = &facts->node;
    if (!releases_may_act_on(&facts->releases, node->record.lock))
        return node->record.lock;
    bool cooling = node->record.state == RECORD_ABSENT && history_is_unfinished(&node->history);
    return cooling && !history_is_ours(facts) ? node->history.lock : NULL;
}
