/* What a probe keeps of a call to the host, so that the call ends with it. */
#pragma once

#include "host/bus.h"
#include "host/command.h"
#include "probes/probe.h"

HostCall host_call_of_command(HostCommand *command);
HostCall host_call_of_bus(BusCall *call);
