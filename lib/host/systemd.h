/* Questions to logind and systemd, each over its own connection to the system bus. The answer comes once,
 * from the loop, within BUS_CALL_TIMEOUT and never from within the call that asks. The BusCall is gone by
 * then. */
#pragma once

#include "base/answer.h"
#include "base/usec.h"

#define BUS_CALL_TIMEOUT (20 * SECONDS)

typedef struct BusCall BusCall;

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

/* No answer follows. Accepts NULL. */
void bus_call_cancel(BusCall *call);
