#include "cycle/core/trial.h"

#include <inttypes.h>

#include "cycle/core/limits.h"

bool kernel_is_reported(const Facts *facts)
{
    return id_equal(&facts->node.boot_id, &facts->boot_id) && facts->node.kernel.text[0];
}

bool trial_is_failing(const Facts *facts)
{
    const History *history = &facts->node.history;
    const Trial *trial = &history->trial;
    return (trial->state == TRIAL_OPEN || trial->state == TRIAL_PASSED) &&
           history->health.cycle == trial->cycle && history->health.verdict == HEALTH_FAILED;
}

bool trial_is_unsettled(const Facts *facts)
{
    const Trial *trial = &facts->node.history.trial;
    if ((trial->state != TRIAL_OPEN && trial->state != TRIAL_FAILED) ||
        id_equal(&trial->boot_id, &facts->boot_id) || !history_is_ours(facts))
        return false;
    return trial->state == TRIAL_FAILED || !kernel_is_reported(facts) ||
           !id_equal(&facts->node.kernel, &trial->kernel);
}

bool trial_has_timer(const Facts *facts)
{
    const Trial *trial = &facts->node.history.trial;
    return trial->state == TRIAL_OPEN && !id_equal(&trial->boot_id, &facts->boot_id);
}

bool trial_timer_must_stop_with_agent(const Facts *facts)
{
    return trial_has_timer(facts) && !facts->outages.ongoing;
}

Usec trial_timer_length(const Settings *settings)
{
    Usec timeout = settings->daemonset_ready_timeout;
    return timeout > 0 ? usec_max(2 * timeout, TRIAL_TIMER_LEAST) : TRIAL_TIMER_WITHOUT_TIMEOUT;
}

Result take_trial_step(const Facts *facts, const Settings *settings, Check check, LocalTime since)
{
    for (Check other = CHECK_TRIAL_ARMED; check_is_trial_step(other); other++)
        if (other != check && facts->answers[other].pending.running)
            return wait_for_change();

    const char *detail = facts->answers[check].detail;
    Answer answer = answer_since(facts, settings, check, since);
    if (answer == ANSWER_YES || answer == ANSWER_NO)
        return answer == ANSWER_YES ? done() : cancel_because("%s", detail);
    Usec retry = usec_min(HOST_JOB_RETRY_FIRST + time_between(since, facts->answers[check].answered) / 4,
                          RECHECK_AT_LEAST_EVERY);
    Result poll = ask_every(facts, check, since, retry);
    return answer == ANSWER_NONE ? poll : with_status(poll, REASON_NONE, "%s", detail);
}

static StrList words_of(const char *step, const char *first, const char *second)
{
    StrList words = {0};
    const char *const all[] = {step, first, second};
    FOR_EACH (word, all, ARRAY_SIZE(all))
        if (*word)
            strlist_add(&words, *word);
    return words;
}

StrList trial_step_words(const Facts *facts, const Settings *settings, Check check)
{
    const Node *node = &facts->node;
    const Trial *trial = &node->history.trial;
    char seconds[24];
    TEXT_FORMAT(seconds, "%" PRId64, trial_timer_length(settings) / SECONDS);
    switch (check) {
    case CHECK_TRIAL_ARMED:
        return words_of("arm", trial->kernel.text, seconds);
    case CHECK_TRIAL_RENEWED:
        /* A Node that never turns Ready gets no verdict, so its timer has to run out. */
        return words_of("renew", node->ready ? "restart" : "start", NULL);
    case CHECK_TRIAL_PINNED:
        return words_of("pin",
                        (id_equal(&node->kernel, &trial->kernel) ? &trial->previous : &node->kernel)->text,
                        trial->kernel.text);
    default:
        return words_of("clear", NULL, NULL);
    }
}

void add_trial_to_status(const Facts *facts, Status *status)
{
    const Trial *trial = &facts->node.history.trial;
    if (trial->state == TRIAL_NONE || status->reason == REASON_NONE)
        return;
    if (trial->state == TRIAL_REVERTED)
        TEXT_FORMAT(status->message, "%s; it has gone back from kernel %s: %s", status->message,
                    trial->kernel.text, trial->cause);
    if (trial->state == TRIAL_STUCK && facts->node.history.health.verdict == HEALTH_FAILED)
        TEXT_FORMAT(status->message, "%s; it cannot go back: %s", status->message, trial->cause);
    for (Check step = CHECK_TRIAL_RENEWED; check_is_trial_step(step); step++)
        if (facts->answers[step].value == ANSWER_ERROR && (trial_has_timer(facts) || trial_is_failing(facts)))
            TEXT_FORMAT(status->message, "%s; %s", status->message, facts->answers[step].detail);
}
