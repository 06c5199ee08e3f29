#include "cli/cluster/proxy.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* A socket's path holds 104 bytes on macOS. */
#define FOLDER_LENGTH_MAX 80

static StrList kubectl_command(const char *socket_path, const StrList *flags)
{
    const char *kubectl = getenv("KUBECTL_PATH");
    /* Rancher names a cluster by the path of its server, and without that it is another cluster. */
    const char *const words[] = {is_empty(kubectl) ? "kubectl" : kubectl, "proxy", "--append-server-path",
                                 "--unix-socket", socket_path};
    StrList argv = {0};
    FOR_EACH (word, words, ARRAY_SIZE(words))
        strlist_add(&argv, *word);
    FOR_EACH (flag, flags->items, flags->count)
        strlist_add(&argv, *flag);
    return argv;
}

_Noreturn static void become_kubectl(const StrList *argv, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(output, STDOUT_FILENO);
    execvp(argv->items[0], argv->items);
    fprintf(stderr, "rota: cannot run %s: %s\n", argv->items[0], strerror(errno));
    _exit(EXIT_FAILURE);
}

static void remove_socket(char *path)
{
    unlink(path);
    *strrchr(path, '/') = '\0';
    rmdir(path);
}

/* A proxy that outlived us would keep the user's login open on its socket. */
_Noreturn static void become_keeper(const StrList *argv, char *socket_path, int output, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pid_t kubectl = fork();
    if (kubectl == 0)
        become_kubectl(argv, output);
    close(output);

    char byte;
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    if (kubectl > 0) {
        kill(kubectl, SIGTERM);
        waitpid(kubectl, NULL, 0);
    }
    remove_socket(socket_path);
    _exit(EXIT_SUCCESS);
}

/* Gives the pipe on which kubectl prints, or -1 with errno. */
static int start_keeper(Proxy *proxy, const StrList *flags)
{
    CLEAR(strlist_clear) StrList argv = kubectl_command(proxy->socket_path, flags);
    int output[2], lifeline[2];
    if (pipe_open(output) < 0 || pipe_open(lifeline) < 0 || (proxy->keeper = fork()) < 0)
        return -1;
    if (proxy->keeper == 0) {
        close(lifeline[1]);
        become_keeper(&argv, proxy->socket_path, output[1], lifeline[0]);
    }
    close(output[1]);
    close(lifeline[0]);
    proxy->lifeline = lifeline[1];
    return output[0];
}

int proxy_start(Proxy *proxy, const StrList *flags, Error *err)
{
    const char *parent = getenv("TMPDIR");
    /* Only its owner can enter it, and whoever reaches the socket acts as the owner. */
    CLEANUP(free)
    char *folder =
        xasprintf("%s/rota-XXXXXX", is_empty(parent) || strlen(parent) > FOLDER_LENGTH_MAX ? "/tmp" : parent);
    if (!mkdtemp(folder))
        return error_set(err, -errno, "cannot make the folder %s: %s", folder, strerror(errno));
    proxy->socket_path = xasprintf("%s/socket", folder);
    int output = start_keeper(proxy, flags);
    if (output < 0)
        return error_set(err, -errno, "cannot start kubectl: %s", strerror(errno));

    /* It prints one line, once it listens. */
    char byte = '\0';
    while (read(output, &byte, 1) == 1 && byte != '\n')
        continue;
    close(output);
    if (byte != '\n')
        return error_set(
            err, -EIO,
            "kubectl proxy did not start; outside a pod, rota reaches the cluster through kubectl");
    return 0;
}

void proxy_stop(Proxy *proxy)
{
    if (proxy->keeper > 0) {
        close(proxy->lifeline);
        waitpid(proxy->keeper, NULL, 0);
    } else if (proxy->socket_path) {
        remove_socket(proxy->socket_path);
    }
    free(proxy->socket_path);
    *proxy = (Proxy){0};
}
