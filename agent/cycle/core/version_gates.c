#include "cycle/core/version_gates.h"

#include "base/kernel_version.h"
#include "cycle/core/expected_kernel.h"

/* Whether the cycle brings that version, or for all that is known may. `what` then says so. */
typedef bool Brings(const Facts *facts, const char *version, char what[MESSAGE_SIZE]);

static bool reboot_may_bring(const Facts *facts, const char *version, char what[MESSAGE_SIZE])
{
    const Id known[] = {expected_kernel(facts), boot_loaders_kernel(facts)};
    FOR_EACH (kernel, known, ARRAY_SIZE(known))
        if (kernel_version_names(version, kernel->text)) {
            text_format(what, MESSAGE_SIZE, "the reboot would bring kernel %s", kernel->text);
            return true;
        }
    text_format(what, MESSAGE_SIZE,
                "the node runs %s and its expected kernel is unknown, so the reboot might bring kernel %s",
                facts->node.kernel.text, version);
    return !known[0].text[0] && !known[1].text[0] &&
           kernel_version_may_become(facts->node.kernel.text, version);
}

/* Once such a kernel is installed, any boot would bring it. */
static bool update_brings(const Facts *facts, const char *version, char what[MESSAGE_SIZE])
{
    text_format(what, MESSAGE_SIZE, "the update would bring kernel %s", facts->update.kernel.text);
    return kernel_version_names(version, facts->update.kernel.text);
}

static bool update_is(const Facts *facts, const char *digest, char what[MESSAGE_SIZE])
{
    text_format(what, MESSAGE_SIZE, "the node would get update %s", facts->update.digest.text);
    return VERSIONINGS[UPDATES].names(digest, facts->update.digest.text);
}

static Result check_list(const Facts *facts, VersionKind kind, Brings *brings)
{
    const Versioning *versioning = &VERSIONINGS[kind];
    char what[MESSAGE_SIZE];
    CLEAR(version_list_clear)
    VersionList held = version_list_parse(kind, facts->lock.held[kind], facts->cluster_now);
    if (held.fault[0])
        return with_reason(cancel_because("the held %ss cannot be read: %s; correct or remove the "
                                          "annotation %s on the DaemonSet",
                                          versioning->noun, held.fault, versioning->held_key),
                           REASON_BLOCKED);

    const ListedVersion *longest = NULL;
    FOR_EACH (hold, held.items, held.count)
        if ((!longest || hold->steering.until > longest->steering.until) &&
            brings(facts, hold->version.text, what))
            longest = hold;
    if (!longest || !brings(facts, longest->version.text, what))
        return done();
    return with_wake(with_reason(cancel_because("%s, which is %s; \"kubectl rota unhold --%s=%s\" lifts that",
                                                what, steering_text("held", longest->steering).text,
                                                versioning->noun, longest->version.text),
                                 REASON_HELD),
                     time_until(facts, longest->steering.until));
}

static Result held_on_this_node(const Facts *facts, const char *what, const char *experience)
{
    return with_reason(
        cancel_because("%s, which the node has %s; \"kubectl rota resume %s\" has it try again", what,
                       experience, facts->node.name),
        REASON_HELD);
}

static Result check_kernel(const Facts *facts, Brings *brings)
{
    char what[MESSAGE_SIZE];
    const Trial *trial = &facts->node.history.trial;
    Result result = check_list(facts, KERNELS, brings);
    return result.kind == DONE && trial->state == TRIAL_REVERTED && brings(facts, trial->kernel.text, what)
               ? held_on_this_node(facts, what, "gone back from")
               : result;
}

Result check_kernel_holds(const Facts *facts)
{
    return check_kernel(facts, reboot_may_bring);
}

Result check_update_holds(const Facts *facts)
{
    char what[MESSAGE_SIZE];
    const Health *health = &facts->node.history.health;
    Result result = check_list(facts, UPDATES, update_is);
    if (result.kind == DONE)
        result = check_kernel(facts, update_brings);
    return result.kind == DONE && health_blames_update(health) && update_is(facts, health->update.text, what)
               ? held_on_this_node(facts, what, "failed on")
               : result;
}

Steering version_approval(const Facts *facts, VersionKind kind, const Id *version)
{
    CLEAR(version_list_clear)
    VersionList approved = version_list_parse(kind, facts->lock.approved[kind], facts->cluster_now);
    const ListedVersion *approval = version_list_find_approval(&approved, version->text);
    return (Steering){.set = approval, .until = approval ? approval->steering.until : NEVER, .reason = ""};
}

bool kernel_is_held(const Facts *facts, const Id *kernel)
{
    CLEAR(version_list_clear)
    VersionList held = version_list_parse(KERNELS, facts->lock.held[KERNELS], facts->cluster_now);
    return version_list_find(&held, kernel->text);
}
