#include "cycle/core/stage.h"

#include "cycle/core/limits.h"

void *stage_memory(StageState *state, size_t size)
{
    if (!state->memory)
        state->memory = xcalloc(1, size);
    return state->memory;
}

Result done(void)
{
    return (Result){.kind = DONE, .wake_in = NEVER};
}

Result wait_for_change(void)
{
    return (Result){.kind = WAIT, .wake_in = NEVER};
}

Result wait_for(Usec duration)
{
    return duration > 0 ? with_wake(wait_for_change(), duration) : done();
}

__attribute__((format(printf, 2, 0))) static void set_message(Result *result, const char *format,
                                                              va_list args)
{
    char message[MESSAGE_SIZE];
    text_vformat(message, sizeof(message), format, args);
    str_replace(&result->message, message);
}

Result cancel_because(const char *format, ...)
{
    Result result = {.kind = CANCEL, .wake_in = NEVER};
    va_list args;
    va_start(args, format);
    set_message(&result, format, args);
    va_end(args);
    return result;
}

Result fail_because(const char *format, ...)
{
    Result result = {.kind = FAIL, .wake_in = NEVER};
    va_list args;
    va_start(args, format);
    set_message(&result, format, args);
    va_end(args);
    return result;
}

Result ask(Check check, LocalTime since)
{
    return (Result){.kind = WAIT, .wake_in = NEVER, .checks = CHECK_BIT(check), .checks_since = since};
}

Result ask_and_tell(const Facts *facts, Check check, LocalTime since, Reason reason, const char *message)
{
    const Stopwatch *pending = &facts->answers[check].pending;
    Usec left = WORTH_TELLING_AFTER - (pending->running ? time_since(facts, pending->started) : 0);
    return left > 0 ? with_wake(ask(check, since), left)
                    : with_status(ask(check, since), reason, "%s", message);
}

Result ask_every(const Facts *facts, Check check, LocalTime since, Usec interval)
{
    const LastAnswer *answer = &facts->answers[check];
    bool answered = answer->value != ANSWER_NONE && !is_before(answer->asked, since);
    Usec left = answered ? interval - time_since(facts, answer->answered) : 0;
    return left > 0 ? wait_for(left) : ask(check, since);
}

Result act(EffectKind kind)
{
    Result result = {.kind = ACT, .wake_in = NEVER, .effect = xcalloc(1, sizeof(Effect))};
    result.effect->kind = kind;
    return result;
}

Result write_node(const Facts *facts)
{
    Result result = act(EFFECT_WRITE_NODE);
    result.effect->patch = node_patch_for(&facts->node);
    return result;
}

Result write_lock(const Facts *facts)
{
    Result result = act(EFFECT_WRITE_LOCK);
    result.effect->lock = lock_copy(&facts->lock);
    return result;
}

Result find_other_lock(const char *name)
{
    Result result = act(EFFECT_FIND_OTHER_LOCK);
    result.effect->subject = xstrdup(name);
    return result;
}

Result list_evictions(const char *label)
{
    Result result = act(EFFECT_LIST_EVICTIONS);
    result.effect->subject = xstrdup(label);
    return result;
}

Result list_nodes_for_census(const Facts *facts, const Settings *settings)
{
    Result result = act(EFFECT_LIST_NODES);
    bool needs_all = settings->max_unavailable.amount > 0 || settings->canary_soak > 0 ||
                     node_is_control_plane(&facts->node) || facts->seen[CHECK_OTHER_TOOLS].tools.count > 0;
    result.effect->scope = !cluster_is_large(facts) ? NODES_IF_FEW : needs_all ? NODES_ALL : NODES_IN_CYCLE;
    return result;
}

Result with_status(Result result, Reason reason, const char *format, ...)
{
    if (result.kind == DONE)
        return result;
    va_list args;
    va_start(args, format);
    set_message(&result, format, args);
    va_end(args);
    result.reason = reason;
    return result;
}

Result with_reason(Result result, Reason reason)
{
    result.reason = reason;
    return result;
}

Result with_wake(Result result, Usec duration)
{
    if (duration > 0)
        result.wake_in = usec_min(result.wake_in, duration);
    return result;
}

Result with_wait(Result result, Result wait)
{
    result.checks |= wait.checks;
    if (is_before(result.checks_since, wait.checks_since))
        result.checks_since = wait.checks_since;
    result.wake_in = usec_min(result.wake_in, wait.wake_in);
    result_clear(&wait);
    return result;
}

void result_clear(Result *result)
{
    effect_free(TAKE(result->effect));
    free(TAKE(result->message));
    events_clear(&result->events);
}
