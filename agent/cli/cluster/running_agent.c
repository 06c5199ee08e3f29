#include "cli/cluster/running_agent.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "options/options.h"

#define COMMAND_LINE_SIZE_MAX ((size_t)2 * 1024 * 1024)

DEFINE_CLEANUP(DIR, closedir)

/* With hostPID, the agents of other releases are in sight too. */
static bool is_in_another_container(const char *pid)
{
    CLEANUP(free) char *path = xasprintf("/proc/%s/ns/mnt", pid);
    struct stat theirs, ours;
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 && theirs.st_ino != ours.st_ino;
}

static bool read_agent_words(const char *pid, StrList *words)
{
    Error ignored;
    CLEANUP(free) char *path = xasprintf("/proc/%s/cmdline", pid);
    CLEAR(buffer_clear) Buffer line = {0};
    strlist_clear(words);
    if (strspn(pid, "0123456789") != strlen(pid) ||
        file_read(path, COMMAND_LINE_SIZE_MAX, &line, &ignored) < 0)
        return false;
    for (size_t at = 0; at < line.length; at += strlen(line.data + at) + 1)
        strlist_add(words, line.data + at);

    const char *program = words->count > 0 ? basename(words->items[0]) : "";
    return (streq(program, "rota") || streq(program, "kured")) &&
           (words->count == 1 || words->items[1][0] == '-') && !is_in_another_container(pid);
}

bool running_agent_flags(StrList *ret)
{
    CLEANUP(closedir) DIR *processes = opendir("/proc");
    CLEAR(strlist_clear) StrList words = {0};
    for (struct dirent *entry; processes && (entry = readdir(processes));)
        if (read_agent_words(entry->d_name, &words)) {
            FOR_EACH (word, words.items + 1, words.count - 1)
                strlist_add(ret, *word);
            return true;
        }
    return false;
}

int running_agent_settings(Settings **ret, Error *err)
{
    CLEAR(strlist_clear) StrList flags = {0};
    if (!running_agent_flags(&flags))
        return error_set(err, -ESRCH, "no agent runs here");
    int r = settings_parse((int)flags.count, flags.items, environ, ret, err);
    return r > 0 ? error_set(err, -ESRCH, "no agent runs here") : r;
}
