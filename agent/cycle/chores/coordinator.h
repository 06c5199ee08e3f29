/* The coordinator: the one agent that watches the tickets, and calls the next node. */
#pragma once

#include "cycle/core/stage.h"

StageFunction coordinate;
