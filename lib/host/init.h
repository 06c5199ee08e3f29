/* The host's PID 1, which need not be systemd. */
#pragma once

#include "base/error.h"

/* Fails if PID 1 is the pod's own. */
[[nodiscard]] int init_check_visible(Error *err);
/* Fails if a signal would not reach the host's PID 1. It sends one that means nothing. */
[[nodiscard]] int init_check_signal(Error *err);
/* A failure means that nothing was sent. */
[[nodiscard]] int init_signal(int number, Error *err);
