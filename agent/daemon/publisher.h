/* Tells the subcommands which settings the agent runs with. No cycle waits for this.
 *
 * The record goes on the agent's own pod. So it costs no watcher of Nodes or of the lock anything, and it is
 * gone with the pod after an update, a rollback or an uninstall. */
#pragma once

#include "kube/client.h"
#include "options/settings.h"

typedef struct Publisher Publisher;

/* Writes OWN_SETTINGS_FILE, and starts to publish. Gives NULL if there is nothing to publish. Pass NULL for
 * settings that have a mistake, so that those of an earlier run are removed. */
Publisher *publisher_start(Kube *kube, const Settings *settings);
void publisher_free(Publisher *publisher);
