/* From the reboot request to the uncordon. None of this needs the slot or the DaemonSet. */
#pragma once

#include "cycle/core/stage.h"

StageFunction await_boot, restore_after_boot;

/* Adds to the patch that restores the node that it has rebooted. */
void note_reboot(NodePatch *patch, const Facts *facts);
/* The same, for a cycle whose middle had no boot. */
void note_no_reboot(NodePatch *patch, const Facts *facts);
