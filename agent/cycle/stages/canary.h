/* Canaries. The first node of a pool is one from its start, and so is a later one that boots another kernel.
 */
#pragma once

#include "cycle/core/stage.h"

StageFunction compare_kernel, soak;
