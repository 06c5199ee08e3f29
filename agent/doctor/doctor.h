/* rota doctor: checks, from inside the agent's pod and with its settings, all that a reboot needs. It changes
 * nothing. */
#pragma once

#include "cli/verbs/commands.h"

Command command_doctor;
