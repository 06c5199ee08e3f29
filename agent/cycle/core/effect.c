#include "cycle/core/effect.h"

void effect_free(Effect *effect)
{
    if (!effect)
        return;
    free(effect->subject);
    lock_clear(&effect->lock);
    node_patch_clear(&effect->patch);
    free(effect);
}
