/* The three ways to reboot: whether each can work, what holds it back, and the request itself. */
#pragma once

#include "probes/probe.h"

Question probe_reboot_method, probe_inhibitors;
/* Asks for the reboot. No is a definite refusal; an error leaves the outcome unknown. */
Question probe_reboot;
Question probe_no_reboot_queued;
