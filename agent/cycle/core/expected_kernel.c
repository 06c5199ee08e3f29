#include "cycle/core/expected_kernel.h"

#include "base/kernel_version.h"
#include "base/text.h"

Id expected_kernel(const Facts *facts)
{
    const StrList *kernels = &facts->seen[CHECK_SENTINEL].kernels;
    const char *newest = NULL;
    bool of_flavour = false;
    FOR_EACH (kernel, kernels->items, kernels->count) {
        bool same = kernel_version_same_flavour(*kernel, facts->node.kernel.text);
        if (!newest || same > of_flavour || kernel_version_is_behind(newest, *kernel)) {
            newest = *kernel;
            of_flavour = same;
        }
    }
    return id_from(newest);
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
