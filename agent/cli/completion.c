#include "cli/completion.h"

#include <stdio.h>

#include "base/platform.h"
#include "base/text.h"
#include "cli/cluster/nodes.h"
#include "cli/verbs.h"

/* Cobra's directive. */
#define OFFER_NO_FILES ":4"

bool runs_as_completer(void)
{
    return after_prefix(program_name(), "kubectl_complete-");
}

static void offer(const StrList *candidates, const char *typed)
{
    FOR_EACH (candidate, candidates->items, candidates->count)
        if (after_prefix(*candidate, typed))
            puts(*candidate);
}

static int list_names(Session *session, Error *err)
{
    int r = name_given_nodes(session, err);
    offer(&session->given.nodes, session->result);
    return r;
}

static void complete_node(int argc, char **argv)
{
    CLEAR(strlist_clear) StrList words = {0};
    for (int at = 1; at < argc - 1; at++)
        if (arguments_have_flag(0, argv[at]) ||
            (arguments_have_flag(0, argv[at - 1]) && arguments_flag_takes_next(argv[at - 1])))
            strlist_add(&words, argv[at]);
    session_run((int)words.count, words.items, 0, list_names, argv[argc - 1]);
}

int complete(int argc, char **argv)
{
    const char *typed = argc > 0 ? argv[argc - 1] : "", *before = argc > 1 ? argv[argc - 2] : "";
    const Verb *verb = argc > 1 ? verb_find(argv[0]) : NULL;
    bool lacks_verb = argc <= 1 || (argv[0][0] == '-' && !arguments_flag_takes_next(before));
    if (lacks_verb)
        FOR_EACH (each, VERBS, VERB_COUNT)
            if (after_prefix(each->name, typed))
                printf("%s\t%s\n", each->name, each->summary);

    if (verb && verb->in_session) {
        CLEAR(strlist_clear) StrList formats = arguments_formats(verb->accepts);
        CLEAR(strlist_clear) StrList flags = arguments_flag_names(verb->accepts);
        if (streq(before, "-o") || streq(before, "--output"))
            offer(&formats, typed);
        else if (typed[0] == '-')
            offer(&flags, typed);
        else if ((verb->accepts & TAKES_NODES) && !arguments_flag_takes_next(before))
            complete_node(argc, argv);
    }
    puts(OFFER_NO_FILES);
    return EXIT_SUCCESS;
}
