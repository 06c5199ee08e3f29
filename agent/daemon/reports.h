/* Telling people: the log, Events and notifications. */
#pragma once

#include "daemon/state.h"

void report_changes(Daemon *daemon);
/* Logs a `problem` that is new, or with NULL the end of one. */
void report_trouble(Trouble *trouble, const char *attempt, const char *problem);
