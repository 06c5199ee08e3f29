/* Whether the host needs a reboot: yes, no, or an error, which is neither. */
#pragma once

#include "probes/probe.h"

Question probe_sentinel;
