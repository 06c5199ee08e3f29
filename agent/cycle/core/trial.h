/* How this node's trial boot stands, and the steps that the host takes for it. */
#pragma once

#include "cycle/core/stage.h"

/* Whether the Node shows the kernel of this boot. */
bool kernel_is_reported(const Facts *facts);
/* Whether the node has failed on the trial's kernel, and the trial does not say so yet. */
bool trial_is_failing(const Facts *facts);
/* Whether this boot may have ended the trial's, and the trial does not say so yet. Nothing is judged then. */
bool trial_is_unsettled(const Facts *facts);
/* Whether the host's timer may be running. */
bool trial_has_timer(const Facts *facts);
/* An agent that is told to stop may be the last, and its successor would start the timer again. But one that
 * is cut off is stopped by its liveness probe, and that is what the timer is for. */
bool trial_timer_must_stop_with_agent(const Facts *facts);
Usec trial_timer_length(const Settings *settings);

/* Has the host take the step `check`, from `since` on. DONE once it has, CANCEL with the cause if it refuses,
 * and otherwise WAIT, with a message after a fault. */
Result take_trial_step(const Facts *facts, const Settings *settings, Check check, LocalTime since);
/* Its name, and its arguments. */
StrList trial_step_words(const Facts *facts, const Settings *settings, Check check);

/* Has `status` tell of a return to the previous kernel. */
void add_trial_to_status(const Facts *facts, Status *status);
