/* What the teams:// service shares with plain webhooks. */
#pragma once

#include "base/json.h"

/* Teams' message for a Workflows webhook. The caller owns it. */
cJSON *teams_adaptive_card(const char *title, const char *message);
