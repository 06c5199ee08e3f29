/* Keeping this node's ticket true. */
#pragma once

#include "cycle/core/stage.h"

StageFunction keep_ticket;
