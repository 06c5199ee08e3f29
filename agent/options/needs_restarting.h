/* The sentinel command that kured's manual gives for the RHEL family. */
#pragma once

#include "base/collections.h"

/* Whether `command` is sh -c "! needs-restarting --reboothint", however it is quoted. That exits 0, for
 * "reboot", on any failure, and on a missing program too. */
bool is_needs_restarting_command(const StrList *command);
