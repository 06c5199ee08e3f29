/* An agent watches its own node on the way to the verdict, and for an hour after it has passed. */
#pragma once

#include "cycle/core/stage.h"

/* Lists the node's pods again whenever they have changed. */
StageFunction follow_own_pods;
StageFunction serve_probation;
