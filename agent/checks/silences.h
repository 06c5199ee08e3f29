/* This node's silences in Alertmanager. */
#pragma once

#include "probes/probe.h"

/* Opens or renews them, until the time that is the probe's subject. */
Question probe_open_silences;
Question probe_end_silences;
/* Changes nothing. */
Question probe_alertmanager;
