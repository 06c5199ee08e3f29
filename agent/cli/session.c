#include "cli/session.h"

#include <stdio.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"
#include "options/options.h"

#define EXIT_INTERRUPTED 130

bool runs_as_plugin(void)
{
    return after_prefix(program_invocation_short_name, "kubectl-");
}

/* The value of the flag at argv[*at] if it is `name` or `letter`, as --f=v, --f v, -f v or -fv. */
static const char *flag_value(int argc, char **argv, int *at, const char *name, const char *letter)
{
    const char *word = argv[*at], *rest = after_prefix(word, name);
    if (rest && *rest && *rest != '=')
        return NULL;
    if (!rest && letter)
        rest = after_prefix(word, letter);
    if (!rest)
        return NULL;
    if (*rest)
        return rest + (*rest == '=');
    return *at + 1 < argc ? argv[++*at] : "";
}

static int read_flag(Session *session, int argc, char **argv, int *at, unsigned accepts, Error *err)
{
    const char *flag = argv[*at], *value;
    if ((accepts & TAKES_OUTPUT) && (streq(flag, "--watch") || streq(flag, "-w"))) {
        session->watch = true;
        return 0;
    }

    if ((value = flag_value(argc, argv, at, "--ds-name", NULL))) {
        str_replace(&session->ds_name, value);
    } else if ((value = flag_value(argc, argv, at, "--ds-namespace", NULL)) ||
               (value = flag_value(argc, argv, at, "--namespace", "-n"))) {
        str_replace(&session->ds_namespace, value);
    } else if ((value = flag_value(argc, argv, at, "--lock-annotation", NULL))) {
        str_replace(&session->lock_annotation, value);
    } else if ((value = flag_value(argc, argv, at, "--context", NULL)) ||
               (value = flag_value(argc, argv, at, "--kubeconfig", NULL))) {
        CLEANUP(free) char *whole = xasprintf("%.*s=%s", (int)strcspn(flag, "="), flag, value);
        strlist_add(&session->kubectl_flags, whole);
    } else if ((accepts & TAKES_OUTPUT) && (value = flag_value(argc, argv, at, "--output", "-o"))) {
        if (!streq(value, "json"))
            return error_set(err, -EINVAL, "-o: the only other format is json, as in -o json");
        session->json = true;
    } else if ((accepts & TAKES_WAIT) && (value = flag_value(argc, argv, at, "--wait", NULL))) {
        if (duration_parse(value, &session->wait, err) < 0 || session->wait <= 0)
            return error_set(err, -EINVAL, "--wait: \"%s\" is no length of time; a good value is --wait=5m",
                             value);
    } else {
        return error_set(err, -EINVAL, "this subcommand has no flag %.*s; see \"rota --help\"",
                         (int)strcspn(flag, "="), flag);
    }
    return *value ? 0 : error_set(err, -EINVAL, "%s needs a value", flag);
}

static int read_words(Session *session, int argc, char **argv, unsigned accepts, Error *err)
{
    bool flags_ended = false;
    for (int at = 0; at < argc; at++) {
        const char *word = argv[at], *node = after_prefix(word, "node/");
        if (!flags_ended && streq(word, "--")) {
            flags_ended = true;
        } else if (!flags_ended && word[0] == '-') {
            if (read_flag(session, argc, argv, &at, accepts, err) < 0)
                return err->code;
        } else if (!(accepts & (TAKES_NODES | TAKES_REASON))) {
            return error_set(err, -EINVAL, "this subcommand does not take \"%s\"; see \"rota --help\"", word);
        } else if ((accepts & TAKES_NODES) && is_empty(node ? node : word)) {
            return error_set(err, -EINVAL, "a node's name is empty");
        } else {
            /* As `kubectl get -o name` prints them. */
            strlist_add(&session->words, (accepts & TAKES_NODES) && node ? node : word);
        }
    }
    if ((accepts & NEEDS_NODES) == NEEDS_NODES && session->words.count == 0)
        return error_set(err, -EINVAL, "name at least one node, as in \"worker-1\"");
    return 0;
}

static void session_clear(Session *session)
{
    kube_free(session->kube);
    http_client_free(session->http);
    proxy_stop(&session->proxy);
    strlist_clear(&session->words);
    strlist_clear(&session->kubectl_flags);
    free(session->ds_name);
    free(session->ds_namespace);
    free(session->lock_annotation);
}

static int on_interrupt([[maybe_unused]] sd_event_source *source,
                        [[maybe_unused]] const struct signalfd_siginfo *info, void *userdata)
{
    Session *session = userdata;
    proxy_stop(&session->proxy);
    fflush(stdout);
    /* A watch has no other way to end. */
    _exit(session->watch ? EXIT_SUCCESS : EXIT_INTERRUPTED);
}

static int connect_to_cluster(Session *session, Error *err)
{
    loop_on_termination(on_interrupt, session);
    session->http = http_client_new();
    session->in_pod = !runs_as_plugin() && session->kubectl_flags.count == 0 &&
                      is_empty(getenv("KUBECONFIG")) && getenv("KUBERNETES_SERVICE_HOST") &&
                      access(KUBE_ACCOUNT_FOLDER "/token", R_OK) == 0;
    if (session->in_pod)
        return kube_new_in_cluster(session->http, &session->kube, err);
    if (proxy_start(&session->proxy, &session->kubectl_flags, err) < 0)
        return err->code;
    session->kube = kube_new_on_socket(session->http, session->proxy.socket_path);
    return 0;
}

int session_run(int argc, char **argv, unsigned accepts, int (*verb)(Session *session, Error *err))
{
    Error err;
    CLEAR(session_clear) Session session = {0};
    int status = EXIT_SUCCESS;
    if (read_words(&session, argc, argv, accepts, &err) < 0)
        status = EXIT_USAGE;
    else if (connect_to_cluster(&session, &err) < 0 || verb(&session, &err) < 0)
        status = EXIT_FAILURE;
    fflush(stdout);
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "rota: %s\n", err.text);
    return status;
}
