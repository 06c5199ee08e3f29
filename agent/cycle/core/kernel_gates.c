#include "cycle/core/kernel_gates.h"

#include "base/kernel_version.h"
#include "cycle/core/expected_kernel.h"
#include "records/kernel_list.h"

/* Whether the reboot brings that version, or for all that is known may. `what` then says so. */
static bool may_bring(const Facts *facts, const char *version, char what[MESSAGE_SIZE])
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

Result check_kernel_holds(const Facts *facts, const Settings *settings)
{
    char what[MESSAGE_SIZE];
    CLEAR(kernel_list_clear)
    KernelList held = kernel_list_parse(facts->lock.held_kernels, facts->cluster_now);
    if (held.fault[0])
        return with_reason(cancel_because("the held kernels cannot be read: %s; correct or remove the "
                                          "annotation %s on the DaemonSet %s/%s",
                                          held.fault, KEY_HELD_KERNELS, settings->ds_namespace,
                                          settings->ds_name),
                           REASON_BLOCKED);

    const ListedKernel *longest = NULL;
    FOR_EACH (hold, held.items, held.count)
        if ((!longest || hold->steering.until > longest->steering.until) &&
            may_bring(facts, hold->version.text, what))
            longest = hold;
    if (longest && may_bring(facts, longest->version.text, what))
        return with_wake(
            with_reason(cancel_because("%s, which is %s; \"kubectl rota unhold --kernel=%s\" lifts that",
                                       what, steering_text("held", longest->steering).text,
                                       longest->version.text),
                        REASON_HELD),
            time_until(facts, longest->steering.until));

    const Trial *trial = &facts->node.history.trial;
    if (trial->state != TRIAL_REVERTED || !may_bring(facts, trial->kernel.text, what))
        return done();
    return with_reason(cancel_because("%s, which the node has gone back from; \"kubectl rota resume %s\" has "
                                      "it try again",
                                      what, facts->node.name),
                       REASON_HELD);
}

Steering kernel_approval(const Facts *facts)
{
    CLEAR(kernel_list_clear)
    KernelList approved = kernel_list_parse(facts->lock.approved_kernels, facts->cluster_now);
    const ListedKernel *approval = kernel_list_find(&approved, expected_kernel(facts).text);
    bool counts = approval && !approval->steering.end_is_unreadable;
    return (Steering){.set = counts, .until = counts ? approval->steering.until : NEVER, .reason = ""};
}
