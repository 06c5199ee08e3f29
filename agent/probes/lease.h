/* medik8s's Lease on a node. Its tools leave a node alone while another holds that. */
#pragma once

#include "probes/probe.h"

/* The first takes or renews it, and says no while another holds it. The second deletes it if it is rota's. */
Question probe_take_lease, probe_return_lease;

/* With NULL, that of all the Leases. The caller frees it. */
char *lease_path(const char *node);
/* NULL if it is not a node's. */
const char *lease_node(const cJSON *lease);
/* The holder, or NULL if it is free or rota's. */
const char *lease_held_by_other(const cJSON *lease, Usec now);
