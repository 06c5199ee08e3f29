/* Whether the flags name the release that a Node's records belong to. */
#pragma once

#include "cli/cluster/session.h"

/* A wrong name must not pass for an uninstall, nor another release's lock for the node's own. `not_found` is
 * why there is no DaemonSet, or NULL if the lock has been read. */
[[nodiscard]] int check_release_of_node(const Session *session, const char *name, const Error *not_found,
                                        Error *err);
