/* Which kernel a reboot is for, and whether the node has got it. */
#pragma once

#include "cycle/core/facts.h"

/* With --trial-boot, the one that the boot loader would boot next, which may be the running one. Empty if
 * unknown. */
Id boot_loaders_kernel(const Facts *facts);
/* Of `kernels`, the newest of the running flavour, if that is newer than `running`. Otherwise empty. */
Id newer_kernel(const StrList *kernels, const Id *running);
/* The digest of the update that the node waits for or installs. Empty for any other purpose. */
Id expected_update(const Facts *facts);
/* The newest that the host has been given, or that its update is to give it, of the running flavour if there
 * is one. Empty if unknown. */
Id expected_kernel(const Facts *facts);
/* Whether the node runs another kernel than its verdict expects. If so, `cause` names both. */
bool lacks_expected_kernel(const Node *node, char *cause, size_t size);
