#include "host/command.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/text.h"
#include "host/init.h"

#define FIND_TIMEOUT (20 * SECONDS)

/* In the child. */
static const char *enter_host(void)
{
    int namespace = open("/proc/1/ns/mnt", O_RDONLY | O_CLOEXEC);
    int root = namespace < 0 ? -1 : open("/proc/1/root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return "cannot open the host's mount namespace (that needs uid 0, SYS_PTRACE and AppArmor "
               "Unconfined)";
    if (setns(namespace, CLONE_NEWNS) < 0 || fchdir(root) < 0 || chroot(".") < 0)
        return "cannot enter the host's mount namespace (that needs SYS_ADMIN and SYS_CHROOT)";
    return NULL;
}

static bool is_passed_on(const char *variable, const HostVariables *variables)
{
    /* These name paths in the container. */
    static const char *const WITHHELD[] = {"PATH=", "LD_", "DBUS_SYSTEM_BUS_ADDRESS="};
    FOR_EACH (prefix, WITHHELD, ARRAY_SIZE(WITHHELD))
        if (after_prefix(variable, *prefix))
            return false;
    FOR_EACH (added, variables->added.items, variables->added.count)
        if (strncmp(variable, *added, strcspn(variable, "=") + 1) == 0)
            return false;
    return !after_prefix(variable, variables->withheld_prefix);
}

StrList host_command_environment(char *const *inherited, const HostVariables *variables)
{
    StrList environment = {0};
    for (; *inherited; inherited++)
        if (is_passed_on(*inherited, variables))
            strlist_add(&environment, *inherited);
    FOR_EACH (added, variables->added.items, variables->added.count)
        strlist_add(&environment, *added);
    return environment;
}

static HostCommand *start_on_host(ProcessRequest request)
{
    Error err;
    request.prepare = enter_host;
    request.refusal = init_check_visible(&err) < 0 ? err.text : NULL;
    return process_start(&request);
}

HostCommand *host_command_start(const StrList *argv, const HostVariables *variables, Usec timeout,
                                Leftovers leftovers, HostCommandFn *done, void *userdata)
{
    CLEAR(strlist_clear) StrList environment = host_command_environment(environ, variables);
    return start_on_host((ProcessRequest){.argv = argv,
                                          .environment = &environment,
                                          .timeout = timeout,
                                          .leftovers = leftovers,
                                          .done = done,
                                          .userdata = userdata});
}

HostCommand *host_command_find(const char *program, HostCommandFn *done, void *userdata)
{
    CLEAR(strlist_clear) StrList argv = {0};
    strlist_add(&argv, program);
    return start_on_host((ProcessRequest){
        .argv = &argv, .timeout = FIND_TIMEOUT, .find_only = true, .done = done, .userdata = userdata});
}

void host_command_cancel(HostCommand *command)
{
    process_cancel(command);
}
