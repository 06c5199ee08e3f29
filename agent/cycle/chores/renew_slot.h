/* Rewriting this node's slot while it has no cycle record, so that nobody takes its holder for gone. */
#pragma once

#include "cycle/core/stage.h"

StageFunction renew_slot;
