#include "host/init.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"

#define PROCESS_NAME_SIZE_MAX 64

int init_check_visible(Error *err)
{
    /* PID 1 of a pod that shares its processes, and of the agent's container seen from `kubectl exec`. */
    static const char *const POD_PROGRAMS[] = {"pause", "rota", "kured"};
    CLEANUP(free) char *name = NULL;
    if (getpid() == 1 || (file_read_text("/proc/1/comm", PROCESS_NAME_SIZE_MAX, &name, err) >= 0 &&
                          text_index(POD_PROGRAMS, ARRAY_SIZE(POD_PROGRAMS), name) >= 0))
        return error_set(err, -ESRCH, "PID 1 is the pod's own, not the host's: set hostPID: true");
    return 0;
}

int init_check_signal(Error *err)
{
    /* AppArmor lets signal 0 through and stops the real ones. Every init ignores SIGURG. */
    return init_signal(SIGURG, err);
}

int init_signal(int number, Error *err)
{
    if (init_check_visible(err) < 0)
        return err->code;
    if (kill(1, number) == 0)
        return 0;
    int cause = errno;
    return error_set(err, -cause, "cannot signal PID 1: %s%s", strerror(cause),
                     cause == EACCES  ? " (set the container's AppArmor profile to Unconfined)"
                     : cause == EPERM ? " (run as uid 0)"
                                      : "");
}
