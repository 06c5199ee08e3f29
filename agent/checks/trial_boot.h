/* The host's side of a trial boot. The scripts in trial_boot/ do the work, as host jobs. */
#pragma once

#include "probes/probe.h"

/* Yes if the boot loader can boot a kernel once. It sees the kernel that the loader would boot next. */
Question probe_boot_loader;
/* Runs the step that its subjects name. After a yes, the detail is what the step has printed. */
Question probe_trial_step;
Question probe_renew_trial_timer, probe_stop_trial_timer;
