#include "checks/host_calls.h"

static void cancel_command(void *command)
{
    host_command_cancel(command);
}

HostCall host_call_of_command(HostCommand *command)
{
    return (HostCall){command, cancel_command};
}

static void cancel_bus_call(void *call)
{
    bus_call_cancel(call);
}

HostCall host_call_of_bus(BusCall *call)
{
    return (HostCall){call, cancel_bus_call};
}
