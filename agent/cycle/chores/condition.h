/* Keeping the Node's condition equal to the status, with a write only when they differ. */
#pragma once

#include "cycle/core/stage.h"

StageFunction publish_status;
