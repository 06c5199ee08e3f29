/* Taking the baseline that the verdict will compare with. */
#pragma once

#include "cycle/core/stage.h"

/* Before the pre-drain hook, which may itself make storage look unhealthy. */
StageFunction look_for_baseline;

/* DONE once the node's pods have been listed, at most a few seconds before `now`. */
Result await_fresh_pods(const Facts *facts, const Settings *settings, LocalTime now);
/* From the last lists. The caller owns it. */
Baseline baseline_now(const Facts *facts, const Settings *settings);
void renew_pods(Baseline *baseline, const Facts *facts, const Settings *settings);
void renew_system_pods(Baseline *baseline, const Facts *facts, const Settings *settings);
/* Why and since when the node needs its reboot, and the kernels before and after. */
void note_need(CycleRecord *record, const Facts *facts);
