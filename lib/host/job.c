#include "host/job.h"

#include <unistd.h>

#include "base/text.h"

/* A drained node waits for the end of a job, and one property is cheap to ask for. */
#define POLL_EVERY (200 * MILLISECONDS)

/* The pod sees none of the host's files, so the last line comes back as the unit's status. */
#define RUNNER                                                                                \
    "script=$(cat); output=$(eval \"$script\" 2>&1); status=$?; printf '%s\\n' \"$output\"; " \
    "systemd-notify --status=\"$(printf '%s\\n' \"$output\" | tail -n 1 | tr -cd ' -~')\"; exit $status"

DEFINE_CLEANUP(sd_bus_message, sd_bus_message_unref)

typedef struct Run {
    char unit[128];
    const char *script;
    const StrList *arguments;
    bool adopts;
    bool is_own; /* This call has started the unit, or has adopted it. */

    /* As the unit last said. */
    char load_state[16], active_state[16], status_text[TEXT_SIZE_MAX];
    int exit_status;
} Run;

static void start(BusCall *call);
static void look(BusCall *call);

static void on_discarded(BusCall *call, [[maybe_unused]] sd_bus_message *reply,
                         [[maybe_unused]] const sd_bus_error *error)
{
    const Run *run = call->memory;
    if (!run->is_own)
        bus_pause(call, POLL_EVERY, start);
    else if (streq(run->active_state, "active"))
        bus_conclude(call, ANSWER_YES, "%s", run->status_text);
    else if (run->exit_status == HOST_JOB_REFUSES)
        bus_conclude(call, ANSWER_NO, "%s", run->status_text);
    else
        bus_conclude(call, ANSWER_ERROR, "the host job %s ended with status %d%s%s", run->unit,
                     run->exit_status, run->status_text[0] ? ": " : "", run->status_text);
}

static int read_property(sd_bus_message *reply, Run *run)
{
    const char *name, *value;
    int r = sd_bus_message_read(reply, "s", &name);
    if (r < 0)
        return r;
    if (streq(name, "ExecMainStatus"))
        return sd_bus_message_read(reply, "v", "i", &run->exit_status);

    const struct {
        const char *name;
        char *text;
        size_t size;
    } texts[] = {{"LoadState", run->load_state, sizeof(run->load_state)},
                 {"ActiveState", run->active_state, sizeof(run->active_state)},
                 {"StatusText", run->status_text, sizeof(run->status_text)}};
    FOR_EACH (text, texts, ARRAY_SIZE(texts))
        if (streq(name, text->name)) {
            r = sd_bus_message_read(reply, "v", "s", &value);
            text_format(text->text, text->size, "%s", r > 0 ? value : "");
            return r;
        }
    return sd_bus_message_skip(reply, "v");
}

static int read_properties(sd_bus_message *reply, Run *run)
{
    int r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "{sv}");
    while (r > 0 && (r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_DICT_ENTRY, "sv")) > 0)
        r = read_property(reply, run) < 0 ? -EBADMSG : sd_bus_message_exit_container(reply);
    return r;
}

static void on_properties(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    Run *run = call->memory;
    if (error || read_properties(reply, run) < 0)
        bus_conclude(call, ANSWER_ERROR, "systemd does not tell how the host job %s stands: %s", run->unit,
                     error ? bus_error_text(error) : "bad reply");
    else if (streq(run->load_state, "not-found"))
        bus_pause(call, POLL_EVERY, start);
    else if (streq(run->active_state, "active"))
        bus_ask(call, on_discarded, &SYSTEMD, "StopUnit", "ss", run->unit, "replace");
    else if (streq(run->active_state, "failed"))
        bus_ask(call, on_discarded, &SYSTEMD, "ResetFailedUnit", "s", run->unit);
    else
        bus_pause(call, POLL_EVERY, look);
}

/* For all of them, or the one that is named. */
static void ask_for_properties(BusCall *call, BusReplyFn *on_reply, const char *name)
{
    const Run *run = call->memory;
    CLEANUP(free) char *path = NULL;
    ASSERT(sd_bus_path_encode("/org/freedesktop/systemd1/unit", run->unit, &path) >= 0);
    const BusService unit = {SYSTEMD.title, SYSTEMD.name, path, "org.freedesktop.DBus.Properties"};
    if (name)
        bus_ask(call, on_reply, &unit, "Get", "ss", "org.freedesktop.systemd1.Unit", name);
    else
        bus_ask(call, on_reply, &unit, "GetAll", "s", "");
    call->asked = &SYSTEMD;
}

static void on_state(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *state;
    if (!error && sd_bus_message_read(reply, "v", "s", &state) > 0 && streq(state, "activating"))
        bus_pause(call, POLL_EVERY, look);
    else
        ask_for_properties(call, on_properties, NULL);
}

static void look(BusCall *call)
{
    ask_for_properties(call, on_state, "ActiveState");
}

static void on_started(BusCall *call, [[maybe_unused]] sd_bus_message *reply, const sd_bus_error *error)
{
    Run *run = call->memory;
    run->is_own = !error || run->adopts;
    if (!error || sd_bus_error_has_name(error, "org.freedesktop.systemd1.UnitExists"))
        bus_pause(call, POLL_EVERY, look);
    else if (sd_bus_error_has_names(error, SD_BUS_ERROR_ACCESS_DENIED,
                                    SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED))
        bus_conclude(call, ANSWER_NO, "systemd starts no host job for uid %u%s: %s", geteuid(),
                     geteuid() == 0 ? "" : ", so run as uid 0", bus_error_text(error));
    else
        bus_conclude(call, ANSWER_ERROR, "systemd did not start the host job %s: %s", run->unit,
                     bus_error_text(error));
}

/* A message that cannot be built is spoilt, and then sending it fails. */
static void add_command(sd_bus_message *message, const Run *run)
{
    CLEAR(strlist_clear) StrList argv = strlist_copy(&(StrList){(char *[]){"/bin/sh", "-c", RUNNER}, 3});
    strlist_add(&argv, run->unit);
    FOR_EACH (argument, run->arguments->items, run->arguments->count)
        strlist_add(&argv, *argument);

    sd_bus_message_open_container(message, SD_BUS_TYPE_VARIANT, "a(sasas)");
    sd_bus_message_open_container(message, SD_BUS_TYPE_ARRAY, "(sasas)");
    sd_bus_message_open_container(message, SD_BUS_TYPE_STRUCT, "sasas");
    sd_bus_message_append(message, "s", argv.items[0]);
    sd_bus_message_append_strv(message, argv.items);
    sd_bus_message_append(message, "as", 1, "no-env-expand");
    for (int open = 3; open > 0; open--)
        sd_bus_message_close_container(message);
}

static void add_script(sd_bus_message *message, const Run *run)
{
    sd_bus_message_open_container(message, SD_BUS_TYPE_VARIANT, "ay");
    sd_bus_message_append_array(message, 'y', run->script, strlen(run->script));
    sd_bus_message_close_container(message);
}

static void add_property(sd_bus_message *message, const char *name, const Run *run,
                         void (*add_value)(sd_bus_message *, const Run *))
{
    sd_bus_message_open_container(message, SD_BUS_TYPE_STRUCT, "sv");
    sd_bus_message_append(message, "s", name);
    add_value(message, run);
    sd_bus_message_close_container(message);
}

static void start(BusCall *call)
{
    const Run *run = call->memory;
    CLEANUP(sd_bus_message_unref) sd_bus_message *message = NULL;
    if (sd_bus_message_new_method_call(call->bus, &message, SYSTEMD.name, SYSTEMD.path, SYSTEMD.interface,
                                       "StartTransientUnit") < 0) {
        bus_conclude(call, ANSWER_ERROR, "the connection to the system bus is lost");
        return;
    }
    sd_bus_message_append(message, "ss", run->unit, "fail");
    sd_bus_message_open_container(message, SD_BUS_TYPE_ARRAY, "(sv)");
    /* A pipe ends as it does in a terminal, and a daemon that a package has started outlives the unit. */
    sd_bus_message_append(message, "(sv)(sv)", "IgnoreSIGPIPE", "b", false, "KillMode", "s", "process");
    sd_bus_message_append(message, "(sv)(sv)(sv)(sv)(sv)", "Description", "s", "A host job of rota", "Type",
                          "s", "oneshot", "RemainAfterExit", "b", true, "NotifyAccess", "s", "all",
                          "StandardInput", "s", "data");
    add_property(message, "StandardInputData", run, add_script);
    add_property(message, "ExecStartEx", run, add_command);
    sd_bus_message_close_container(message);
    sd_bus_message_append(message, "a(sa(sv))", 0);
    bus_send(call, on_started, &SYSTEMD, message);
}

BusCall *host_job_run(const HostJob *job, AnswerFn *on_answer, void *userdata)
{
    static const BusQuestion QUESTION = {start, .without_socket = ANSWER_NO, .without_bus = ANSWER_ERROR};
    Run *run = xcalloc(1, sizeof(*run));
    TEXT_FORMAT(run->unit, "%s.service", job->name);
    run->script = job->script;
    run->arguments = job->arguments;
    run->adopts = job->adopts;

    BusCall *call = bus_call_start(&QUESTION, on_answer, userdata);
    call->memory = run;
    return call;
}
