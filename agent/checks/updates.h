/* Looking for updates and installing them, through host jobs. The step's name is the probe's first subject.
 */
#pragma once

#include "probes/probe.h"

Question probe_updates, probe_install, probe_patched;
/* No if a timer of the host still installs by itself. */
Question probe_self_updating;
