/* Bringing a node back into service, whatever the cycle's purpose. */
#pragma once

#include "cycle/core/stage.h"

StageFunction await_kubelet;

/* The patch that ends the cycle and opens its verdict. If the middle did not take place, `why_not` says why.
 */
Result write_restoration(const Facts *facts, const Settings *settings, const StageState *state,
                         const char *why_not);
