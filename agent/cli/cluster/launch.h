/* The flags and variables that an agent starts with, as its pod's spec gives them. */
#pragma once

#include "kube/client.h"
#include "options/settings.h"

/* Starts zeroed. */
typedef struct Launch {
    StrList arguments, variables;
    StrList unknown; /* The flags whose values only the pod knows, as from a Secret. They are left out. */
} Launch;

/* The container of a pod's spec that runs the agent, or NULL. */
const cJSON *agent_container(const cJSON *spec);

/* Whether the agent of a pod or a template is kured itself, and not rota in its manifest. */
bool pod_runs_kured(const cJSON *pod);

/* It reads ConfigMaps, and no Secret. */
Launch launch_read(Kube *kube, const char *namespace, const cJSON *container);
void launch_clear(Launch *launch);

/* What the agent makes of the flag `name`, whatever mistakes the others have. NULL if that is unknown. */
const char *launch_value(const Launch *launch, const char *name);
/* As many of the settings as can be read, or NULL. The caller owns them. */
Settings *launch_settings(const Launch *launch);
