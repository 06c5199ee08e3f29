/* A waiter checks on the coordinator now and then, and takes the place of one that is gone. */
#pragma once

#include "cycle/core/stage.h"

StageFunction check_on_coordinator;
