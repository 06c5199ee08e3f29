/* What becomes of the processes that a command leaves running. */
#include "unit.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/loop.h"
#include "base/text.h"
#include "host/process.h"
#include "loop/sd_event.h"

#define TURNS_MAX 3000

/* Each prints the ID of a process that it leaves behind, once that has got where it is going. */
#define IN_ITS_GROUP "sleep 60 & echo $!"
#define IN_A_NEW_SESSION "echo $(setsid sh -c 'echo $$; exec sleep 60 >&-' &)"
#define TWO_SESSIONS_DOWN \
    "echo $(setsid sh -c 'setsid sh -c \"echo \\$\\$; exec sleep 60 >&-\" & exec sleep 60 >&-' &)"

typedef struct Run {
    bool done;
    pid_t leftover;
} Run;

static void on_done(const ProcessResult *result, void *userdata)
{
    *(Run *)userdata = (Run){true, (pid_t)strtol(result->output, NULL, 10)};
}

static pid_t run_within(Usec timeout, const char *script, Leftovers leftovers)
{
    Run run = {0};
    process_start(&(ProcessRequest){.argv = &(StrList){(char *[]){"sh", "-c", (char *)script, NULL}, 3},
                                    .timeout = timeout,
                                    .leftovers = leftovers,
                                    .done = on_done,
                                    .userdata = &run});
    loop_run_until(&run.done);
    assert_true(run.leftover > 1);
    return run.leftover;
}

static pid_t run(const char *script, Leftovers leftovers)
{
    return run_within(MINUTES, script, leftovers);
}

/* A zombie still exists. */
static void await_gone(pid_t pid)
{
    for (int turn = 0; kill(pid, 0) == 0; turn++) {
        assert_true(turn < TURNS_MAX);
        sd_event_run(loop_get(), 10 * MILLISECONDS);
    }
}

/* Whatever escapes a supervisor becomes a child too, since main makes this process a subreaper. */
static void await_no_children(void)
{
    siginfo_t info;
    for (int turn = 0; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0; turn++) {
        assert_true(turn < TURNS_MAX);
        sd_event_run(loop_get(), 10 * MILLISECONDS);
    }
}

TEST(leftovers_are_killed_wherever_they_went)
{
    static const char *const SCRIPTS[] = {IN_ITS_GROUP, IN_A_NEW_SESSION, TWO_SESSIONS_DOWN,
                                          IN_A_NEW_SESSION "; exit 1", IN_A_NEW_SESSION "; kill $$"};
    FOR_EACH (script, SCRIPTS, ARRAY_SIZE(SCRIPTS)) {
        await_gone(run(*script, LEFTOVERS_KILL));
        await_no_children();
    }
}

TEST(leftovers_are_killed_at_the_time_limit)
{
    await_gone(run_within(2 * SECONDS, IN_A_NEW_SESSION "; sleep 60", LEFTOVERS_KILL));
    await_no_children();
}

TEST(only_the_earliest_runs_keep_their_leftovers)
{
    static const struct {
        const char *script;
        size_t kept;
    } CASES[] = {{IN_A_NEW_SESSION, PROCESS_SUCCESSES_KEPT},
                 {IN_A_NEW_SESSION "; exit 1", PROCESS_FAILURES_KEPT}};
    /* The second round shows that leftovers which have ended make room for others. */
    for (int round = 0; round < 2; round++)
        FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
            pid_t daemons[PROCESS_SUCCESSES_KEPT];
            FOR_EACH (daemon, daemons, each->kept)
                *daemon = run(each->script, LEFTOVERS_LIMIT);
            await_gone(run(each->script, LEFTOVERS_LIMIT));
            await_gone(run(each->script, LEFTOVERS_LIMIT));
            FOR_EACH (daemon, daemons, each->kept)
                assert_int_equal(kill(*daemon, SIGTERM), 0);
            await_no_children();
        }
}

TEST(one_commands_leftovers_do_not_count_against_another)
{
    pid_t first = run(IN_ITS_GROUP "; exit 1", LEFTOVERS_LIMIT);
    pid_t second = run(IN_ITS_GROUP "; exit 2", LEFTOVERS_LIMIT);
    await_gone(run(IN_ITS_GROUP "; exit 2", LEFTOVERS_LIMIT));
    assert_int_equal(kill(first, SIGTERM), 0);
    assert_int_equal(kill(second, SIGTERM), 0);
    await_no_children();
}

int main(void)
{
    /* As the daemon has them. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leftovers_are_killed_wherever_they_went),
        cmocka_unit_test(leftovers_are_killed_at_the_time_limit),
        cmocka_unit_test(only_the_earliest_runs_keep_their_leftovers),
        cmocka_unit_test(one_commands_leftovers_do_not_count_against_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
