/* From the reboot request to the uncordon. None of this needs the slot or the DaemonSet. */
#pragma once

#include "cycle/stage.h"

StageFunction await_boot, await_kubelet, restore_node;

/* The patch that ends the current cycle on a node that is up, with the labels that follow a reboot. */
Result write_restoration(const Facts *facts, const Settings *settings, const StageState *state,
                         bool rebooted);
