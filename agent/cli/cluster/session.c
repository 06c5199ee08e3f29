#include "cli/cluster/session.h"

#include <stdio.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/platform.h"
#include "base/text.h"
#include "options/options.h"
#include "options/settings_record.h"

#define EXIT_INTERRUPTED 130
#define REQUEST_TIMEOUT (1 * MINUTES)
/* Any request may be the one at which kubectl's credential plugin asks a person to log in. */
#define LOGIN_TIMEOUT (3 * MINUTES)

bool runs_as_plugin(void)
{
    return after_prefix(program_name(), "kubectl");
}

static void session_clear(Session *session)
{
    kube_free(session->kube);
    http_client_free(session->http);
    proxy_stop(&session->proxy);
    arguments_clear(&session->given);
    cJSON_Delete(session->daemonset);
    settings_free(session->own);
}

static void on_interrupt(void *userdata)
{
    Session *session = userdata;
    proxy_stop(&session->proxy);
    fflush(stdout);
    /* Ctrl-C is the usual end of a watch. */
    _exit(session->given.watch ? EXIT_SUCCESS : EXIT_INTERRUPTED);
}

static int reach_cluster(Session *session, Error *err)
{
    loop_on_termination(on_interrupt, session);
    session->http = http_client_new();
    session->in_pod = !runs_as_plugin() && session->given.kubectl_flags.count == 0 &&
                      is_empty(getenv("KUBECONFIG")) && getenv("KUBERNETES_SERVICE_HOST") &&
                      access(KUBE_ACCOUNT_FOLDER "/token", R_OK) == 0;
    /* The uninstall hook's pod has no agent. */
    if (session->in_pod && settings_read_own(&session->own, err) < 0)
        session->own = NULL;
    if (session->in_pod)
        return kube_new_in_cluster(session->http, &session->kube, err);
    if (proxy_start(&session->proxy, &session->given.kubectl_flags, err) < 0)
        return err->code;
    session->kube = kube_new_on_socket(session->http, session->proxy.socket_path);
    return 0;
}

static int connect_to_cluster(Session *session, Error *err)
{
    if (reach_cluster(session, err) < 0)
        return err->code;
    Usec given = session->given.request_timeout;
    kube_set_timeout(session->kube, given ? given : REQUEST_TIMEOUT + (session->in_pod ? 0 : LOGIN_TIMEOUT));
    return 0;
}

int session_run(int argc, char **argv, unsigned accepts, SessionFn *verb, void *result)
{
    Error err;
    CLEAR(session_clear) Session session = {.accepts = accepts, .result = result};
    int status = EXIT_SUCCESS;
    if (arguments_parse(&session.given, argc, argv, accepts, &err) < 0)
        status = EXIT_USAGE;
    else if (connect_to_cluster(&session, &err) < 0 || verb(&session, &err) < 0)
        status = EXIT_FAILURE;
    fflush(stdout);
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "rota: %s\n", err.text);
    return status;
}
