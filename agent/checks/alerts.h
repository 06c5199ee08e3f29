/* Questions to Prometheus. */
#pragma once

#include "checks/probe.h"

Question probe_alerts, probe_queries;
/* No, with the remedy, if an alert blocks that is not meant to end. */
Question probe_standing_alerts;
