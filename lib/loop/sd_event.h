/* For what only the agent puts on its loop: the bus, and child processes. */
#pragma once

#include <systemd/sd-event.h>

/* Made on first use. */
sd_event *loop_get(void);
