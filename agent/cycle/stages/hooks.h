/* The operator's hooks. */
#pragma once

#include "cycle/core/stage.h"

StageFunction owe_rollback_hook, run_pre_drain_hook, run_pre_reboot_hook, run_verify_hook,
    run_post_reboot_hook, run_rollback_hook;
