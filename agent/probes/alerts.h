/* Questions to Prometheus. */
#pragma once

#include "probes/probe.h"

Question probe_alerts, probe_queries;
/* No, with the remedy, if an alert blocks that is not meant to end. */
Question probe_standing_alerts;
