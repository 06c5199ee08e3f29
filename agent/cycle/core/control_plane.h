/* The guard of the control plane: one of its nodes goes only while the others are wholly up. */
#pragma once

#include "cycle/core/stage.h"

/* By the census at hand, and by static pods listed after it. DONE if this node may go, and CANCEL if not. */
Result check_control_plane(const Facts *facts, const Settings *settings);
