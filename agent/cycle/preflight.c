/* Finding out at start, and not on the night of the first patch, that this node could never reboot. */
#include "cycle/phases.h"

/* Asked once, and again for as long as it does not pass. */
static Verdict ask_until_passed(Cycle *c, Check check)
{
    return ask_every(c, check, 0, c->answers[check].verdict == VERDICT_YES ? NEVER : recheck_interval(c));
}

Verdict preflight(Cycle *c, const char **ret_cause)
{
    Verdict method = ask_until_passed(c, CHECK_REBOOT_METHOD);
    /* A cycle has used them all. */
    bool proven = c->turn.cycle && c->answers[CHECK_ROLES].verdict == VERDICT_NONE;
    Verdict roles = proven ? VERDICT_YES : ask_until_passed(c, CHECK_ROLES);

    if (cycle_check_fails(c, CHECK_REBOOT_METHOD) || cycle_check_fails(c, CHECK_ROLES)) {
        *ret_cause = answer_detail(c, roles == VERDICT_NO ? CHECK_ROLES : CHECK_REBOOT_METHOD);
        return VERDICT_NO;
    }
    return method == VERDICT_NONE || roles == VERDICT_NONE ? VERDICT_NONE : VERDICT_YES;
}

bool cycle_check_fails(const Cycle *c, Check check)
{
    Verdict verdict = c->answers[check].verdict;
    /* For the sentinel no is an answer. For the roles an error is the API server's, and passes. */
    return (verdict == VERDICT_NO && check != CHECK_SENTINEL) ||
           (verdict == VERDICT_ERROR && check != CHECK_ROLES);
}
