/* The first change to the Node: the cycle record, with the labels and annotations that last for the cycle. */
#pragma once

#include "cycle/core/stage.h"

/* What the agent that comes back from the boot has to know. It is noted again at the commit. */
void note_terms_of_boot(CycleRecord *record, const Facts *facts, const Settings *settings);

StageFunction record_cycle;
UndoFunction undo_record;

/* Others count this node by its label, so that is put back if something removes it. */
StageFunction keep_cycle_label;
