/* Questions to Prometheus. */
#pragma once

#include "checks/probe.h"

Question probe_alerts, probe_queries;
