/* The table of subcommands, from which their help and completion come. */
#pragma once

#include "cli/verbs/commands.h"

#define IN_AGENTS_POD "kubectl exec -n kube-system ds/rota -- rota"

typedef struct Verb {
    const char *name, *usage, *summary, *details, *example;
    SessionFn *in_session;
    unsigned accepts;
    Command *command; /* In place of those two. */
} Verb;

extern const Verb VERBS[];
extern const size_t VERB_COUNT;

/* Such a verb has no function in the table, since the plugin is built without it. */
static inline bool verb_needs_host(const Verb *verb)
{
    return !verb->in_session && !verb->command;
}

/* NULL if there is none. */
const Verb *verb_find(const char *name);
/* Returns the exit status. */
int verb_run(const Verb *verb, int argc, char **argv);
void verb_print_help(const Verb *verb);
void verbs_print_summary(void);
