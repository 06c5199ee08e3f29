/* Nothing here reaches PID 1 or a bus. The cluster tests do that, inside their nodes. */
#include "unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/kernel_version.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/words.h"
#include "host/command.h"
#include "host/kernels.h"
#include "host/paths.h"
#include "loop/sd_event.h"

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

TEST(releases_are_compared_within_a_flavour)
{
    static const struct {
        const char *older, *newer;
    } UPDATES[] =
        {
            {"6.1.0-9-amd64", "6.1.0-10-amd64"},
            {"6.1.0-47-cloud-amd64", "6.12.100+deb12-cloud-amd64"},
            {"6.12.9+bpo-amd64", "6.12.43+deb13-amd64"},
            {"6.12.43+deb13-amd64", "6.12.43+deb13+1-amd64"},
            {"6.8.0-99-generic-64k", "6.8.0-100-generic-64k"},
            {"5.14.0-427.el9.x86_64", "5.14.0-427.2.1.el9_4.x86_64"},
            {"6.1.140-154.222.amzn2023.x86_64", "6.12.25-32.101.amzn2023.x86_64"},
            {"6.9.7-arch1-1", "6.9.7-arch2-1"},
            {"6.9.12-zen1-1-zen", "6.10.1-zen1-1-zen"},
            {"5.14.21-150500.55.9-default", "5.14.21-150500.55.065-default"},
            {"6.1.99999999999999999998", "6.1.99999999999999999999"},
        },
      STRANGERS[] = {
          {"6.1.0-9-amd64", "6.1.0-10-cloud-amd64"},
          {"6.1.0-9-amd64", "6.1.0-10-rt-amd64"},
          {"6.8.0-45-generic", "6.8.0-1016-aws"},
          {"6.8.0-45-generic", "6.8.0-46-generic-64k"},
          {"5.14.0-427.el9.x86_64", "5.14.0-503.el9.x86_64+debug"},
          {"5.14.0-427.el9.x86_64", "5.15.0-200.131.27.el9uek.x86_64"},
          {"6.6.36-1-lts", "6.9.7-arch1-1"},
          {"6.6.31+rpt-rpi-v7", "6.6.31+rpt-rpi-v8"},
          {"6.6.31+rpt-rpi-2712", "6.6.51+rpt-rpi-v8"},
      };
    FOR_EACH (pair, UPDATES, ARRAY_SIZE(UPDATES))
        if (!kernel_version_same_flavour(pair->older, pair->newer) ||
            kernel_version_compare(pair->older, pair->newer) >= 0 ||
            kernel_version_compare(pair->newer, pair->older) <= 0 ||
            kernel_version_compare(pair->newer, pair->newer) != 0)
            fail_msg("%s is not seen to follow %s", pair->newer, pair->older);
    FOR_EACH (pair, STRANGERS, ARRAY_SIZE(STRANGERS))
        if (kernel_version_same_flavour(pair->older, pair->newer))
            fail_msg("%s is taken for the flavour of %s", pair->newer, pair->older);
}

/* Runs a shell script in `folder`. */
static void run_in(const char *folder, const char *script)
{
    CLEANUP(free) char *command = xasprintf("sh -ec 'cd %s; %s'", folder, script);
    assert_int_equal(run(command, (ProcessRequest){0}).exit_code, 0);
}

/* Each adds to the last, in the folders m for the modules and b for /boot. */
typedef struct InstallStep {
    const char *script, *running, *answer;
} InstallStep;

static void assert_steps(const InstallStep *steps, size_t count)
{
    char root[] = "/tmp/rota-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    CLEANUP(free) char *modules = xasprintf("%s/m", root);
    CLEANUP(free) char *boot = xasprintf("%s/b", root);
    FOR_EACH (step, steps, count) {
        Error err;
        CLEANUP(free) char *newer = NULL;
        run_in(root, step->script);
        Usec later = clock_realtime() + 10 * SECONDS;
        if (kernels_find_newer(&(KernelFolders){modules, boot}, step->running, later, &newer, &err) >= 0)
            TEXT_FORMAT(err.text, "%s%s", newer ? "found " : "none", newer ? newer : "");
        assert_contains(err.text, step->answer);
    }
    run_in(root, "rm -r m b");
    rmdir(root);
}

TEST(only_a_whole_kernel_counts_as_installed)
{
    static const InstallStep STEPS[] = {
        {"true", "6.1-a", "cannot list"},
        {"mkdir m b", "6.1-a", "no kernel of that flavour"},
        {"mkdir m/6.1-a m/6.10-a; touch b/vmlinuz-6.1-a b/initramfs-6.1-a.img", "6.1-a", "none"},
        {"ln -s /nowhere b/vmlinuz-6.10-a", "6.1-a", "6.10-a has no modules.dep"},
        {"touch m/6.10-a/modules.dep", "6.1-a", "6.10-a has no initramfs"},
        {"touch b/initramfs-6.10-a.img", "6.1-a", "found 6.10-a"},
        {"mkdir m/6.9-a; touch b/vmlinuz-6.9-a", "6.1-a", "found 6.10-a"},
        {"true", "6.10-a", "none"},
    };
    assert_steps(STEPS, ARRAY_SIZE(STEPS));
}

#define UNPACK_ARCH "mkdir -p m/7.1-a; (cd m/7.1-a; touch vmlinuz modules.dep; echo linux > pkgbase)"

/* Arch removes the kernel that runs, and names no release in /boot. */
TEST(files_that_are_named_after_the_package_count_once_they_are_rebuilt)
{
    static const InstallStep STEPS[] = {
        {"mkdir b; echo old | tee b/vmlinuz-linux b/initramfs-linux.img; touch -d yesterday "
         "b/*; " UNPACK_ARCH,
         "7.0-a", "/boot/vmlinuz-linux is older"},
        {"echo new > b/vmlinuz-linux", "7.0-a", "/boot/initramfs-linux.img is older"},
        {"rm b/initramfs-linux.img", "7.0-a", "neither an image with its initramfs"},
        {"touch b/initramfs-linux.img", "7.0-a", "initramfs-linux.img is not complete"},
        {"echo new > b/initramfs-linux.img; touch -d \"1 minute\" b/initramfs-linux.img", "7.0-a",
         "initramfs-linux.img is not complete"},
        {"touch b/initramfs-linux.img", "7.0-a", "found 7.1-a"},
        {"mkdir -p b/EFI/Linux; cd b/EFI/Linux; echo old > arch-linux-lts.efi; touch -d yesterday *", "7.0-a",
         "found 7.1-a"},
        {"cd b/EFI/Linux; cp -p arch-linux-lts.efi arch-linux.efi", "7.0-a", "arch-linux.efi is older"},
        {"rm b/initramfs-linux.img; echo new > b/EFI/Linux/arch-linux.efi", "7.0-a", "found 7.1-a"},
    };
    assert_steps(STEPS, ARRAY_SIZE(STEPS));
}

TEST(kernel_install_has_finished_with_the_entry_or_the_unified_image)
{
    static const InstallStep WITH_ENTRIES[] = {
        {"mkdir -p b/loader/entries; " UNPACK_ARCH, "7.0-a", "neither an image"},
        {"mkdir -p b/0f1e/7.1-a; touch b/0f1e/7.1-a/linux b/0f1e/7.1-a/initrd", "7.0-a", "no boot entry"},
        {"touch b/loader/entries/0f1e-7.1-a+3.conf", "7.0-a", "found 7.1-a"},
    };
    static const InstallStep WITH_UNIFIED_IMAGES[] = {
        {"mkdir -p m/7.1-a b/efi/EFI/Linux; touch m/7.1-a/vmlinuz m/7.1-a/modules.dep", "7.0-a",
         "neither an image"},
        {"touch b/vmlinuz-7.0-a b/efi/EFI/Linux/0f1e-7.0-a.efi", "7.0-a", "no image in /boot"},
        {"touch b/vmlinuz-7.1-a b/efi/EFI/Linux/0f1e-17.1-a.efi", "7.0-a", "no unified image"},
        {"touch b/efi/EFI/Linux/0f1e-7.1-a.efi", "7.0-a", "found 7.1-a"},
    };
    assert_steps(WITH_ENTRIES, ARRAY_SIZE(WITH_ENTRIES));
    assert_steps(WITH_UNIFIED_IMAGES, ARRAY_SIZE(WITH_UNIFIED_IMAGES));
}

TEST(links_stay_inside_another_root)
{
    static const struct {
        const char *path, *resolved;
    } CASES[] = {
        {"/var/run/flag", "/run/flag"}, {"/var/up/x", "/run/x"}, {"/var/run/../etc", "/etc"},
        {"/../../var/./", "/var"},      {"no/such", "/no/such"}, {"/", ""},
    };
    char root[] = "/tmp/rota-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    run_in(root, "mkdir run var; ln -s /run var/run; ln -s ../../../run var/up; ln -s loop var/loop");
    Error err;
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(free) char *resolved = NULL;
        assert_int_equal(path_resolve_in(root, each->path, &resolved, &err), 0);
        assert_string_equal(after_prefix(resolved, root), each->resolved);
    }
    CLEANUP(free) char *never = NULL;
    assert_int_equal(path_resolve_in(root, "/var/loop", &never, &err), -ELOOP);
    run_in(root, "rm -r run var");
    rmdir(root);

    assert_true(path_is_on_root_mount("/no-such-folder/below"));
    assert_false(path_is_on_root_mount("/proc/no-such-folder"));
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
        cmocka_unit_test(releases_are_compared_within_a_flavour),
        cmocka_unit_test(only_a_whole_kernel_counts_as_installed),
        cmocka_unit_test(files_that_are_named_after_the_package_count_once_they_are_rebuilt),
        cmocka_unit_test(kernel_install_has_finished_with_the_entry_or_the_unified_image),
        cmocka_unit_test(links_stay_inside_another_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
