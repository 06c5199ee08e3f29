/* Nothing here reaches PID 1 or a bus. The cluster tests do that, inside their nodes. */
#include "unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"
#include "host/command.h"
#include "host/words.h"

typedef struct Outcome {
    bool done, started;
    int exit_code;
    char output[TEXT_SIZE_MAX], summary[512];
} Outcome;

static void keep_outcome(const ProcessResult *result, void *userdata)
{
    Outcome *outcome = userdata;
    *outcome = (Outcome){.done = true, .started = result->started, .exit_code = result->exit_code};
    TEXT_COPY(outcome->output, result->output);
    TEXT_COPY(outcome->summary, result->summary);
}

static Process *start(const char *command, ProcessRequest request, Outcome *outcome)
{
    Error err;
    CLEAR(strlist_clear) StrList argv = {0};
    assert_int_equal(words_split(command, &argv, &err), 0);
    request.argv = &argv;
    request.timeout = request.timeout ? request.timeout : MINUTES;
    request.done = keep_outcome;
    request.userdata = outcome;
    Process *process = process_start(&request);
    assert_false(outcome->done);
    return process;
}

static Outcome run(const char *command, ProcessRequest request)
{
    Outcome outcome = {0};
    start(command, request, &outcome);
    loop_run_until(&outcome.done);
    return outcome;
}

static void assert_joined(const StrList *list, const char *expected)
{
    CLEAR(buffer_clear) Buffer joined = {0};
    FOR_EACH (item, list->items, list->count)
        buffer_printf(&joined, "<%s>", *item);
    assert_string_equal(buffer_text(&joined), expected);
}

TEST(words_follow_shlex)
{
    static const char *const GOOD[][2] = {
        {" \t\n", ""},
        {"sh -c \"! needs-restarting -r\"", "<sh><-c><! needs-restarting -r>"},
        {"a'b c'\"d\" '' '\\d' \"\\d\" e\\ f", "<ab cd><><\\d><d><e f>"},
        {"a#b #c 'd\ne $HOME|f", "<a#b><e><$HOME|f>"},
    };
    static const char *const BAD[] = {"'a", "a \"b", "a\\", "\"a\\"};
    Error err;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        CLEAR(strlist_clear) StrList words = {0};
        assert_int_equal(words_split((*good)[0], &words, &err), 0);
        assert_joined(&words, (*good)[1]);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(words_split(*bad, &(StrList){0}, &err) < 0);
}

TEST(a_command_inherits_what_is_neither_withheld_nor_replaced)
{
    char *inherited[] = {
        "KURED_NOTIFY_URL=secret", "KURED_NODE_ID=n1", "PATH=/pod", "LD_PRELOAD=x", "HOME=/root",
        "ROTA_HOOK=old",           "ROTA=kept",        NULL};
    HostVariables variables = {"KURED_", {(char *[]){"KURED_NODE_ID=n1", "ROTA_HOOK=pre-drain", NULL}, 2}};
    CLEAR(strlist_clear) StrList environment = host_command_environment(inherited, &variables);
    assert_joined(&environment, "<HOME=/root><ROTA=kept><KURED_NODE_ID=n1><ROTA_HOOK=pre-drain>");
}

static const char *fail_to_prepare(void)
{
    errno = EPERM;
    return "cannot prepare";
}

TEST(every_ending_is_told_apart)
{
    static const struct {
        const char *command;
        ProcessRequest request;
        Outcome expected;
    } CASES[] = {
        {"sh -c 'echo out; echo err >&2; exit 127'",
         {0},
         {true, true, 127, "out err", "sh exited with status 127"}},
        {"sh -c 'kill $$'", {0}, {true, true, -1, "", "sh was killed by signal 15"}},
        {"sh -c 'kill -PIPE $$'", {0}, {true, true, -1, "", "sh was killed by signal 13"}},
        {"rota-absent", {0}, {true, false, -1, "", "rota-absent did not start: no such program"}},
        {"/etc/passwd", {0}, {true, false, -1, "", "Permission denied"}},
        {"echo ran", {.prepare = fail_to_prepare}, {true, false, -1, "", "cannot prepare: Operation not"}},
        {"echo ran", {.refusal = "no host"}, {true, false, -1, "", "echo did not start: no host"}},
        {"false", {.find_only = true}, {true, true, 0, "", "false can be run"}},
        {"/tmp", {.find_only = true}, {true, false, -1, "", "/tmp did not start"}},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Outcome outcome = run(each->command, each->request);
        assert_contains(outcome.summary, each->expected.summary);
        assert_string_equal(outcome.output, each->expected.output);
        assert_int_equal(outcome.started, each->expected.started);
        assert_int_equal(outcome.exit_code, each->expected.exit_code);
    }
}

TEST(only_the_end_of_the_output_is_kept)
{
    Outcome outcome = run("seq 200000", (ProcessRequest){0});
    assert_in_range(strlen(outcome.output), PROCESS_OUTPUT_SIZE_MAX - 2, PROCESS_OUTPUT_SIZE_MAX);
    assert_contains(outcome.output, "199999 200000");
}

TEST(a_child_gets_no_descriptor_of_ours)
{
    assert_int_equal(dup2(STDERR_FILENO, 100), 100);
    assert_string_equal(run("ls /proc/self/fd", (ProcessRequest){0}).output, "0 1 2 3");
    close(100);
}

/* The orphan is ours, since main makes this process a subreaper. */
static int signal_that_ended(const char *pid_text)
{
    pid_t pid = (pid_t)strtol(pid_text, NULL, 10);
    assert_true(pid > 1);
    int status;
    while (waitpid(pid, &status, 0) != pid)
        sd_event_run(loop_get(), 10 * MILLISECONDS);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

TEST(the_time_limit_kills_the_whole_group)
{
    Outcome outcome = run("sh -c 'sleep 60 & echo $!; wait'", (ProcessRequest){.timeout = 2 * SECONDS});
    assert_string_equal(outcome.summary, "sh was killed after 2s");
    assert_true(outcome.started);
    assert_int_equal(signal_that_ended(outcome.output), SIGKILL);
}

TEST(a_background_process_outlives_a_command_that_exits)
{
    Outcome outcome = run("sh -c 'sleep 60 & echo $!'", (ProcessRequest){0});
    assert_int_equal(outcome.exit_code, 0);
    pid_t pid = (pid_t)strtol(outcome.output, NULL, 10);
    assert_true(pid > 1);
    kill(pid, SIGTERM);
    assert_int_equal(signal_that_ended(outcome.output), SIGTERM);
}

TEST(a_cancelled_child_is_reaped_in_silence)
{
    Outcome outcome = {0};
    process_cancel(start("sleep 60", (ProcessRequest){0}, &outcome));
    siginfo_t info;
    for (int turn = 0; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0; turn++) {
        assert_true(turn < 3000);
        sd_event_run(loop_get(), 10 * MILLISECONDS);
    }
    assert_false(outcome.done);
}

int main(void)
{
    /* As the daemon has them. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_follow_shlex),
        cmocka_unit_test(a_command_inherits_what_is_neither_withheld_nor_replaced),
        cmocka_unit_test(every_ending_is_told_apart),
        cmocka_unit_test(only_the_end_of_the_output_is_kept),
        cmocka_unit_test(a_child_gets_no_descriptor_of_ours),
        cmocka_unit_test(the_time_limit_kills_the_whole_group),
        cmocka_unit_test(a_background_process_outlives_a_command_that_exits),
        cmocka_unit_test(a_cancelled_child_is_reaped_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
