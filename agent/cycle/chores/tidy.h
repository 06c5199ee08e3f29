/* Correcting records that time has overtaken, and paying what a finished cycle still owes. */
#pragma once

#include "cycle/core/stage.h"

StageFunction find_other_releases, forget_reboot_loop, admit_autoscalers, set_labels_due;
