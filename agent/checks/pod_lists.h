/* Listing pods and their controllers. Each passes if it could, and leaves the judging to the cycle. */
#pragma once

#include "probes/probe.h"

/* This node's. For the subjects' DaemonSets that have none here, it adds the pod that waits for this node, or
 * else the DaemonSet if that wants one. */
Question probe_own_pods;
/* Those on the nodes that the subjects name. */
Question probe_pods_on_nodes;
/* Those of the subjects' workloads, in their namespaces or else in all. */
Question probe_displaced_pods;
/* The Deployments and StatefulSets among those workloads. */
Question probe_controllers;
