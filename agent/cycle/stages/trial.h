/* The stages of a trial boot, and of going back from one. chores/own_trial.h has what lies between them. */
#pragma once

#include "cycle/core/stage.h"

StageFunction look_at_kernels, open_trial, arm_trial, await_trial;
StageFunction pin_previous_kernel, go_back_while_cordoned;

/* The settings of a revert. */
void give_up_on_stopping_pods(Settings *settings);
