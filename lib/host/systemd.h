/* Questions to logind and systemd. Each is answered within BUS_CALL_TIMEOUT. */
#pragma once

#include "host/bus.h"

/* YES if systemd_reboot should work. Otherwise NO or ERROR, with the cause and its remedy. */
BusCall *systemd_can_reboot(AnswerFn *on_answer, void *userdata);

/* YES, with who and why, if anyone holds a block inhibitor on shutdown. NO if nobody does, or if there is
 * no bus socket or no logind. ERROR if a bus that is there fails to answer. */
BusCall *systemd_find_inhibitor(AnswerFn *on_answer, void *userdata);

/* Asks logind, or systemd if there is no logind. YES if a reboot is under way. NO if it was refused or
 * the request certainly never left. ERROR if the outcome is unknown. */
BusCall *systemd_reboot(AnswerFn *on_answer, void *userdata);

/* YES, with what and when, if a shutdown is scheduled, waits for an inhibitor, or has begun. NO if none is. A
 * host with no bus socket gives ERROR if it `needs_bus`, and otherwise NO. */
BusCall *systemd_find_shutdown(bool needs_bus, AnswerFn *on_answer, void *userdata);

/* `method` is StartUnit, RestartUnit or StopUnit. Both strings must outlive the call. YES once systemd has
 * been told, or if there is no such unit. */
BusCall *systemd_control_unit(const char *method, const char *unit, AnswerFn *on_answer, void *userdata);
