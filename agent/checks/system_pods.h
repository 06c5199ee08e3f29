/* Listing DaemonSet pods and static pods. Each passes if it could, and leaves the judging to the cycle. */
#pragma once

#include "checks/probe.h"

/* This node's. The subjects are keys whose DaemonSets are looked up if they have no running pod here. */
Question probe_own_pods;
/* The static pods of the nodes that the subjects name. */
Question probe_peers_pods;
