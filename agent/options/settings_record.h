/* An agent's settings as a record, from which the subcommands learn them:
 *
 *   {"v":1, "default":{"period":["1m"]}, "argument":{"window":["sat"], "notify-url":null},
 *    "implied":{}, "variable":{}, "prometheus":123, "warnings":[]}
 *
 * Flags are grouped by where they come from, and null is a value that is hidden. The defaults are there too,
 * because the plugin may be of another version. "prometheus" is Settings.prometheus_digest. */
#pragma once

#include "options/settings.h"

/* Everyone who lists the agents' pods pays for this. Past it, the record holds only "tooLarge":true. */
#define PUBLISHED_SIZE_MAX ((size_t)32 * 1024)

/* The agent leaves the record with its secrets here, in a volume of its own container. `kubectl exec` gives a
 * subcommand the agent's variables, but not its flags. */
#define OWN_SETTINGS_FILE "/rota/settings"

typedef enum Secrecy {
    WITHOUT_SECRETS,
    WITH_SECRETS,
} Secrecy;

/* The caller frees it. The same settings give the same text. */
char *settings_encode(const Settings *settings, Secrecy secrecy);
/* The caller owns *ret. */
[[nodiscard]] int settings_decode(const char *text, Settings **ret, Error *err);

/* The settings of the agent that runs in this container. The caller owns *ret. */
[[nodiscard]] int settings_read_own(Settings **ret, Error *err);
