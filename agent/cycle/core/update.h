/* What this node has to install, and when it looks for more. */
#pragma once

#include "cycle/core/stage.h"

Answer update_need(const Facts *facts);

/* Brings Facts.update up to date. `checked` says that a check has ended since the last call. */
void follow_pending_update(Facts *facts, const Settings *settings, bool checked);
/* Facts.update as the last check leaves it. It has no lock. */
PendingUpdate update_as_checked(const Facts *facts);
/* Whether this agent may read and write the Node's pending update. */
bool pending_update_is_ours(const Facts *facts);

Usec time_until_update_check(const Facts *facts, const Settings *settings);
/* How long to wait after a check that has been failing for `lasted`. */
Usec update_check_retry(const Settings *settings, Usec lasted);

/* The step of the host job that answers `check`. */
const char *update_job_step(const Facts *facts, const Settings *settings, Check check);
