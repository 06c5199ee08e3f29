#include "host/capabilities.h"

#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>

DEFINE_CLEANUP(struct _cap_struct, cap_free)

static bool is_needed(cap_value_t capability, bool enters_host, bool signals_init)
{
    switch (capability) {
    case CAP_SYS_PTRACE:   /* To open PID 1's namespace, */
    case CAP_SYS_ADMIN:    /* enter it, */
    case CAP_SYS_CHROOT:   /* take its root */
    case CAP_DAC_OVERRIDE: /* and find a program in any user's folder. */
        return enters_host;
    case CAP_KILL: /* For a process of another user. */
        return enters_host || signals_init;
    default:
        return false;
    }
}

int capabilities_drop(bool enters_host, bool signals_init, Error *err)
{
    CLEANUP(cap_free) cap_t set = cap_get_proc();
    if (!set)
        return error_set(err, -errno, "cannot read the capabilities: %s", strerror(errno));

    /* Root's programs start with the bounding set, but under no_new_privs with no more than we are
     * permitted. */
    bool commands_inherit = enters_host && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        if (is_needed(capability, enters_host, signals_init))
            continue;
        cap_set_flag(set, CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
        if (!commands_inherit)
            cap_set_flag(set, CAP_PERMITTED, 1, &capability, CAP_CLEAR);
        /* This fails without CAP_SETPCAP, and then no_new_privs does the same job. */
        if (!enters_host)
            cap_drop_bound(capability);
    }
    cap_clear_flag(set, CAP_INHERITABLE);
    if (cap_set_proc(set) < 0 || (!enters_host && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0))
        return error_set(err, -errno, "cannot drop capabilities: %s", strerror(errno));
    return 0;
}
