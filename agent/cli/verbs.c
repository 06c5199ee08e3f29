#include "cli/verbs.h"

#include <stdio.h>

#include "base/text.h"

#define SOME_NODES "[NODE... | -l SELECTOR]"
#define NODES "NODE... | -l SELECTOR"
#define NODES_OR_VERSION NODES " | --kernel=VERSION | --update=DIGEST"
#define OF_THE_AGENT                                                                       \
    "With no flags it takes the agent's settings: in a pod those that it runs with, and\n" \
    "as a kubectl plugin those that it has published. \"rota --help\" lists the flags."

/* clang-format off */
const Verb VERBS[] = {
    {"status", SOME_NODES, "show the lock and where each node stands",
     "Shows who holds the lock, and for each node its state, its place in the queue and\n"
     "why it waits.",
     "status -l zone=east -o wide", verb_status,
     TAKES_NODES | TAKES_KERNEL_BELOW | TAKES_WATCH | TAKES_JSON | TAKES_WIDE},
    {"plan", SOME_NODES " [AGENT'S FLAGS]", "show what will reboot when, and what will get stuck",
     "Lists the nodes that need a reboot in their order, with an estimated start, the\n"
     "pods that will move and whatever will hold them up. It changes nothing, and exits\n"
     "1 if some node cannot finish. To try a change, give any of the agent's flags, which\n"
     "\"config\" lists. They are laid over the running settings.",
     "plan --all --concurrency=4 --window=\"sat 02:00-08:00\"", verb_plan,
     TAKES_NODES | TAKES_ALL | TAKES_AGENT_FLAGS | TAKES_JSON | TAKES_WIDE},
    {"history", SOME_NODES, "list past cycles, with their kernels and verdicts",
     "Lists the last few cycles that each Node has kept, oldest first.",
     "history --since=30d -o csv", verb_history, TAKES_NODES | TAKES_SINCE | TAKES_JSON | TAKES_CSV},
    {"kernels", SOME_NODES, "list the fleet's kernels, and how each has done",
     "Shows how many nodes run each kernel or expect it, how many have passed and failed\n"
     "on it, and whether it is held or approved.",
     "kernels --passed-for=24h -o name", verb_kernels, TAKES_NODES | TAKES_PASSED_FOR | TAKES_JSON | TAKES_NAME},
    {"pause", "[REASON]", "stop the fleet",
     "Keeps every node from starting a cycle, and rolls back those that have not asked\n"
     "for their reboot. --wait returns when no node is in a cycle.",
     "pause \"quarter end\" --for=3d", verb_pause,
     TAKES_WORDS | TAKES_REASON | TAKES_END | TAKES_WAIT | NEEDS_ROTA},
    {"unpause", "", "lift the pause", "Lets the fleet go on.", "unpause", verb_unpause},
    {"hold", NODES_OR_VERSION, "keep nodes from rebooting, or all from a version",
     "Keeps nodes from rebooting, and rolls back a cycle that has not asked for its\n"
     "reboot or begun its install. With --kernel or --update, that goes for every node\n"
     "that would get it.",
     "hold db-1 --reason=\"long backup\" --for=4h", verb_hold,
     NEEDS_NODES | TAKES_VERSION | TAKES_REASON | TAKES_END | NEEDS_ROTA},
    {"unhold", NODES_OR_VERSION, "lift a hold", "Lets held nodes reboot again, or all get a held kernel or update.",
     "unhold db-1", verb_unhold, NEEDS_NODES | TAKES_VERSION},
    {"approve", NODES_OR_VERSION, "allow one reboot under --require-approval",
     "Allows each node one reboot, now or when it next needs one. An update counts as\n"
     "one. With --kernel or --update, it allows every node that expects it, until --cancel.",
     "approve -l role=web", verb_approve, NEEDS_NODES | TAKES_VERSION | TAKES_CANCEL | NEEDS_ROTA},
    {"request", NODES " | --kernel-below=VERSION", "ask for one reboot, urgently with --now",
     "Asks each node for one reboot, through all the usual gates. With --now it goes\n"
     "first and ignores windows and freezes, and expires after 24h unless --for says\n"
     "otherwise. --wait shows the progress, and exits 0 only if every node passes, and\n"
     "none is left below --kernel-below.",
     "request -l exposed=true --now --reason=\"kernel flaw\" --wait=30m", verb_request,
     NEEDS_NODES | TAKES_KERNEL_BELOW | TAKES_REASON | TAKES_END | REQUESTS | TAKES_URGENCY | TAKES_CANCEL |
         TAKES_WAIT | NEEDS_ROTA},
    {"drain", NODES, "take nodes out for maintenance, in turn",
     "Has each node take a slot and be drained, whatever the windows say. It then stays\n"
     "out until uncordon. --wait exits 0 only once every node is drained and yours.",
     "drain db-1 --reason=\"disk swap\" --wait=30m", verb_drain,
     NEEDS_NODES | TAKES_REASON | REQUESTS | TAKES_WAIT | NEEDS_ROTA},
    {"uncordon", NODES, "hand nodes back after maintenance",
     "Ends the maintenance, or cancels one that has not begun. --wait exits 0 only if\n"
     "every node is back and as healthy as before.",
     "uncordon db-1 --wait=30m", verb_uncordon, NEEDS_NODES | TAKES_WAIT},
    {"resume", SOME_NODES, "go on after a halt, a reboot loop or a back-off",
     "Forgets failures, and so lifts a halt. An unhealthy node that you name or select is\n"
     "accepted as it is, and one that has gone back from a kernel or failed on an update\n"
     "tries that again. A kernel or an update that is held stays so.",
     "resume", verb_resume, TAKES_NODES | NEEDS_ROTA},
    {"restore", NODES, "undo the cycle of a node whose agent is gone",
     "Takes back the cordon, labels and annotations that the Node's own record lists,\n"
     "and frees its slot.",
     "restore worker-1", verb_restore, NEEDS_NODES},
    {"doctor", "[--notify]", "in the agent's pod: check all that a reboot needs",
     "Checks the running agent's settings against its host and the cluster, and exits 1\n"
     "if anything needs changing. --notify also sends a test notification.",
     "doctor --notify"},
    {"config", "[FLAGS]", "check flags and variables, and print the settings",
     "Checks the agent's flags, and prints every setting with its secrets hidden.\n" OF_THE_AGENT,
     "config --concurrency=25% --canary-soak=30m", .command = command_config},
    {"schedule", "[FLAGS] [--at=TIME]", "print whether the window is open, and the next ones",
     "Prints whether the window is open, now or at --at, and the next five windows.\n" OF_THE_AGENT,
     "schedule --window=\"sat 02:00-08:00\" --time-zone=Europe/Berlin", .command = command_schedule},
};
/* clang-format on */

const size_t VERB_COUNT = ARRAY_SIZE(VERBS);

const Verb *verb_find(const char *name)
{
    FOR_EACH (verb, VERBS, VERB_COUNT)
        if (streq(verb->name, name))
            return verb;
    return NULL;
}

int verb_run(const Verb *verb, int argc, char **argv)
{
    return verb->command ? verb->command(argc, argv)
                         : session_run(argc, argv, verb->accepts, verb->in_session, NULL);
}

void verb_print_help(const Verb *verb)
{
    const char *program = verb_needs_host(verb)                ? IN_AGENTS_POD
                          : verb->command && !runs_as_plugin() ? "rota"
                                                               : "kubectl rota";
    printf("%s\n\nUsage:\n  %s %s%s%s\n\nExample:\n  %s %s\n", verb->details, program, verb->name,
           verb->usage[0] ? " " : "", verb->usage, program, verb->example);
    if (!verb->in_session)
        return;
    puts("\nFlags:");
    arguments_print_help(verb->accepts);
}

void verbs_print_summary(void)
{
    FOR_EACH (verb, VERBS, VERB_COUNT)
        printf("  rota %-9s %s\n", verb->name, verb->summary);
    puts("\n\"rota VERB --help\" tells more. All but doctor also run as \"kubectl rota VERB\".");
}
