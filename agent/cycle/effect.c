#include "cycle/effect.h"

Effect *effect_copy(const Effect *effect)
{
    Effect *copy = xcalloc(1, sizeof(*copy));
    *copy = *effect;
    copy->subject = xstrdup(effect->subject);
    copy->lock = lock_copy(&effect->lock);
    copy->lock.slots_edited = effect->lock.slots_edited;
    copy->patch = node_patch_copy(&effect->patch);
    return copy;
}

void effect_free(Effect *effect)
{
    if (!effect)
        return;
    free(effect->subject);
    lock_clear(&effect->lock);
    node_patch_clear(&effect->patch);
    free(effect);
}
