#include "cli/cluster/proxy.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

/* A socket's path holds 108 bytes. */
#define FOLDER_LENGTH_MAX 80

_Noreturn static void become_kubectl(const StrList *argv, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    execvp(argv->items[0], argv->items);
    fprintf(stderr, "rota: cannot run kubectl: %s\n", strerror(errno));
    _exit(EXIT_FAILURE);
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
    proxy->folder = TAKE(folder);

    CLEAR(strlist_clear) StrList argv = {0};
    /* Rancher names a cluster by the path of its server, and without that it is another cluster. */
    const char *const words[] = {"kubectl", "proxy", "--append-server-path", "--unix-socket",
                                 proxy->socket_path};
    FOR_EACH (word, words, ARRAY_SIZE(words))
        strlist_add(&argv, *word);
    FOR_EACH (flag, flags->items, flags->count)
        strlist_add(&argv, *flag);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "cannot make a pipe: %s", strerror(errno));
    proxy->pid = fork();
    if (proxy->pid == 0)
        become_kubectl(&argv, ends[1]);
    close(ends[1]);

    /* It prints one line, once it listens. */
    char byte = '\0';
    while (read(ends[0], &byte, 1) == 1 && byte != '\n')
        continue;
    close(ends[0]);
    return byte == '\n'
               ? 0
               : error_set(
                     err, -EIO,
                     "kubectl proxy did not start; outside a pod, rota reaches the cluster through kubectl");
}

void proxy_stop(Proxy *proxy)
{
    if (proxy->pid > 0) {
        kill(proxy->pid, SIGTERM);
        waitpid(proxy->pid, NULL, 0);
    }
    if (proxy->folder) {
        unlink(proxy->socket_path);
        rmdir(proxy->folder);
    }
    free(proxy->socket_path);
    free(proxy->folder);
    *proxy = (Proxy){0};
}
