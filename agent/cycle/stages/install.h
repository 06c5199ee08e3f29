/* An update's own stages: the install, the choice between a reboot and none, and its part of the verdict. */
#pragma once

#include "cycle/core/stage.h"

StageFunction confirm_update, commit_to_install, install, stay_out_after_failure;
UndoFunction undo_install;

/* These say CANCEL if no reboot is needed, and FAIL if it has to be put off. */
StageFunction require_need_for_reboot, heed_kernel_holds;

StageFunction restore_after_install, verify_update;
