#include "cycle/core/expected_kernel.h"

#include "base/kernel_version.h"
#include "base/text.h"

Id boot_loaders_kernel(const Facts *facts)
{
    const StrList *kernels = &facts->seen[CHECK_BOOT_LOADER].kernels;
    return id_from(kernels->count > 0 ? kernels->items[0] : NULL);
}

static void prefer(Id *newest, const char *kernel, const char *running)
{
    if (!newest->text[0] || kernel_version_is_behind(newest->text, kernel) ||
        kernel_version_same_flavour(kernel, running) > kernel_version_same_flavour(newest->text, running))
        *newest = id_from(kernel);
}

Id newer_kernel(const StrList *kernels, const Id *running)
{
    Id newest = *running;
    FOR_EACH (kernel, kernels->items, kernels->count)
        if (kernel_version_is_behind(newest.text, *kernel))
            newest = id_from(*kernel);
    return id_equal(&newest, running) ? (Id){0} : newest;
}

Id expected_update(const Facts *facts)
{
    const CycleRecord *record = &facts->node.record;
    if (facts->purpose != PURPOSE_UPDATE)
        return (Id){0};
    return record->state == RECORD_OK ? record->update : facts->update.digest;
}

Id expected_kernel(const Facts *facts)
{
    const Node *node = &facts->node;
    if (node_has_trial_in_cycle(node))
        return node->history.trial.kernel;
    /* Until it is installed, nobody knows whether the host will ask for a reboot. */
    if (facts->purpose == PURPOSE_UPDATE && !node->record.installed)
        return node->record.install_began ? node->record.expected_kernel : facts->update.kernel;
    /* That is all that `rota plan` knows, and an agent that has just started. */
    if (facts->answers[CHECK_SENTINEL].value == ANSWER_NONE)
        return node->ticket.kernel;

    const StrList *kernels = &facts->seen[CHECK_SENTINEL].kernels;
    Id next = boot_loaders_kernel(facts), newest = id_equal(&next, &node->kernel) ? (Id){0} : next;
    FOR_EACH (kernel, kernels->items, kernels->count)
        prefer(&newest, *kernel, node->kernel.text);
    if (node->record.installed && node->record.expected_kernel.text[0])
        prefer(&newest, node->record.expected_kernel.text, node->kernel.text);
    return newest;
}

bool lacks_expected_kernel(const Node *node, char *cause, size_t size)
{
    const Health *health = &node->history.health;
    const char *expected = health->expected_kernel.text, *running = node->kernel.text;
    /* A kernel of another flavour may have been installed with no wish to boot it. */
    bool left_flavour = expected[0] && running[0] && !kernel_version_same_flavour(running, expected) &&
                        kernel_version_same_flavour(health->kernel_before.text, expected);
    if (!left_flavour && !kernel_version_is_behind(running, expected))
        return false;
    text_format(cause, size, "it runs kernel %s, and %s was expected", running, expected);
    return true;
}
