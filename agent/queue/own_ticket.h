/* Keeping this node's ticket true. */
#pragma once

#include "cycle/stage.h"

StageFunction keep_ticket;
