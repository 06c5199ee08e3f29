#include "host/systemd.h"

#include <systemd/sd-bus.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"

#define MOUNT_REMEDY "mount the host's /run/dbus, or choose another reboot method"

typedef struct Service {
    const char *title, *name, *path, *interface;
} Service;

static const Service BROKER = {"the system bus", "org.freedesktop.DBus", "/org/freedesktop/DBus",
                               "org.freedesktop.DBus"};
static const Service LOGIND = {"logind", "org.freedesktop.login1", "/org/freedesktop/login1",
                               "org.freedesktop.login1.Manager"};
static const Service SYSTEMD = {"systemd", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                                "org.freedesktop.systemd1.Manager"};

/* Either concludes the call or asks something more. `error` is NULL for a good reply. */
typedef void ReplyFn(BusCall *call, sd_bus_message *reply, const sd_bus_error *error);

typedef struct Question {
    void (*begin)(BusCall *call); /* Once the bus has answered. */
    Answer without_socket, without_bus;
} Question;

struct BusCall {
    const Question *question;
    AnswerFn *on_answer;
    void *userdata;
    sd_bus *bus;
    Timer *timer; /* The deadline, then the delivery of the answer. */

    bool connected;
    const Service *asked;
    ReplyFn *on_reply;

    Answer answer;
    char detail[512];
};

void bus_call_cancel(BusCall *call)
{
    if (!call)
        return;
    sd_bus_close_unref(call->bus);
    timer_free(call->timer);
    free(call);
}

PRINTF(3) static void conclude(BusCall *call, Answer answer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(call->detail, sizeof(call->detail), format, args);
    va_end(args);
    call->answer = answer;
    timer_set(call->timer, 0);
}

static void on_timer(void *userdata)
{
    BusCall *call = userdata;
    if (call->answer == ANSWER_NONE)
        conclude(call, call->connected ? ANSWER_ERROR : call->question->without_bus,
                 "%s did not answer within %s", call->asked->title, duration_text(BUS_CALL_TIMEOUT).text);
    BusCall ended = *call;
    bus_call_cancel(call);
    ended.on_answer(ended.answer, ended.detail, ended.userdata);
}

static int on_message(sd_bus_message *reply, void *userdata, [[maybe_unused]] sd_bus_error *ret_error)
{
    BusCall *call = userdata;
    call->on_reply(call, reply, sd_bus_message_get_error(reply));
    return 0;
}

/* The arguments are as sd_bus_message_append takes them. */
static void ask(BusCall *call, ReplyFn *on_reply, const Service *service, const char *method,
                const char *types, ...)
{
    call->asked = service;
    call->on_reply = on_reply;
    va_list args;
    va_start(args, types);
    int r = sd_bus_call_method_asyncv(call->bus, NULL, service->name, service->path, service->interface,
                                      method, on_message, call, types, args);
    va_end(args);
    if (r < 0)
        conclude(call, call->question->without_bus, "cannot ask %s: %s", service->title, strerror(-r));
}

static const char *error_text(const sd_bus_error *error)
{
    return is_empty(error->message) ? error->name : error->message;
}

/* The service is not installed, is masked, or cannot be started. */
static bool is_absent(const sd_bus_error *error)
{
    return error && (after_prefix(error->name, "org.freedesktop.DBus.Error.Spawn.") ||
                     sd_bus_error_has_names(
                         error, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER,
                         "org.freedesktop.systemd1.NoSuchUnit", "org.freedesktop.systemd1.UnitMasked"));
}

static void on_connected(BusCall *call, [[maybe_unused]] sd_bus_message *reply, const sd_bus_error *error)
{
    if (error) {
        conclude(
            call, call->question->without_bus,
            "the system bus turned us away (the pod needs the AppArmor profile Unconfined and the SELinux "
            "type spc_t, and the host must know uid %u): %s",
            geteuid(), error_text(error));
        return;
    }
    call->connected = true;
    call->question->begin(call);
}

static BusCall *bus_call_start(const Question *question, AnswerFn *on_answer, void *userdata)
{
    BusCall *call = xcalloc(1, sizeof(*call));
    *call = (BusCall){.question = question,
                      .on_answer = on_answer,
                      .userdata = userdata,
                      .timer = timer_new(on_timer, call)};
    timer_set_after(call->timer, BUS_CALL_TIMEOUT);

    int r = sd_bus_open_system(&call->bus);
    if (r >= 0) {
        /* Otherwise the end of the loop would wait for a bus that hangs. */
        sd_bus_set_close_on_exit(call->bus, false);
        r = sd_bus_attach_event(call->bus, loop_get(), SD_EVENT_PRIORITY_NORMAL);
    }
    if (r == -ENOENT || r == -ENOTDIR)
        conclude(call, question->without_socket, "there is no system bus socket: " MOUNT_REMEDY);
    else if (r < 0)
        conclude(call, question->without_bus, "cannot connect to the system bus: %s%s", strerror(-r),
                 r == -EACCES ? " (under SELinux the pod needs the type spc_t)" : "");
    else /* A harmless question first tells a request that never left from one that got no reply. */
        ask(call, on_connected, &BROKER, "GetId", "");
    return call;
}

static void on_systemd_presence(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    int present;
    if (error || sd_bus_message_read(reply, "b", &present) <= 0)
        conclude(call, ANSWER_ERROR, "cannot look for systemd: %s", error ? error_text(error) : "bad reply");
    else if (!present)
        conclude(call, ANSWER_NO,
                 "neither logind nor systemd is on the system bus: choose another reboot method");
    else if (geteuid() != 0)
        conclude(call, ANSWER_NO, "there is no logind, and systemd reboots only for root: run as uid 0");
    else
        conclude(call, ANSWER_YES, "there is no logind, but systemd is on the bus");
}

static void on_can_reboot(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *word;
    if (is_absent(error))
        ask(call, on_systemd_presence, &BROKER, "NameHasOwner", "s", SYSTEMD.name);
    else if (error || sd_bus_message_read(reply, "s", &word) <= 0)
        conclude(call, ANSWER_ERROR, "logind's CanReboot failed: %s",
                 error ? error_text(error) : "bad reply");
    /* Inhibitors pass, and are a question of their own. */
    else if (streq(word, "yes") || after_prefix(word, "inhibit"))
        conclude(call, ANSWER_YES, "logind allows a reboot");
    else
        conclude(call, ANSWER_NO, "logind answers \"%s\" to CanReboot: %s", word,
                 geteuid() == 0
                     ? "see the host's inhibitors and polkit rules, or choose another reboot method"
                     : "run as uid 0, or allow org.freedesktop.login1.reboot in a polkit rule");
}

static void begin_can_reboot(BusCall *call)
{
    ask(call, on_can_reboot, &LOGIND, "CanReboot", "");
}

BusCall *systemd_can_reboot(AnswerFn *on_answer, void *userdata)
{
    static const Question QUESTION = {begin_can_reboot, .without_socket = ANSWER_NO,
                                      .without_bus = ANSWER_ERROR};
    return bus_call_start(&QUESTION, on_answer, userdata);
}

static void read_inhibitors(BusCall *call, sd_bus_message *reply)
{
    const char *what, *who, *why, *mode;
    char holders[sizeof(call->detail)] = "";
    int r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(ssssuu)");
    bool is_list = r > 0;
    while (r > 0 && (r = sd_bus_message_read(reply, "(ssssuu)", &what, &who, &why, &mode, NULL, NULL)) > 0)
        /* From systemd 257 there is "block-weak" too. */
        if (strstr(what, "shutdown") && after_prefix(mode, "block"))
            TEXT_FORMAT(holders, "%s%s%s (%s)", holders, holders[0] ? ", " : "", who, why);

    if (holders[0])
        conclude(call, ANSWER_YES, "%s", holders);
    else if (r < 0 || !is_list)
        conclude(call, ANSWER_ERROR, "logind's list of inhibitors cannot be read");
    else
        conclude(call, ANSWER_NO, "nothing inhibits shutdown");
}

static void on_inhibitors(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    if (is_absent(error))
        conclude(call, ANSWER_NO, "there is no logind");
    else if (error)
        conclude(call, ANSWER_ERROR, "logind's ListInhibitors failed: %s", error_text(error));
    else
        read_inhibitors(call, reply);
}

static void begin_find_inhibitor(BusCall *call)
{
    ask(call, on_inhibitors, &LOGIND, "ListInhibitors", "");
}

BusCall *systemd_find_inhibitor(AnswerFn *on_answer, void *userdata)
{
    static const Question QUESTION = {begin_find_inhibitor, .without_socket = ANSWER_NO,
                                      .without_bus = ANSWER_ERROR};
    return bus_call_start(&QUESTION, on_answer, userdata);
}

static void on_reboot(BusCall *call, [[maybe_unused]] sd_bus_message *reply, const sd_bus_error *error)
{
    const char *title = call->asked->title;
    if (!error)
        conclude(call, ANSWER_YES, "%s accepted the reboot", title);
    else if (call->asked == &LOGIND && is_absent(error))
        ask(call, on_reboot, &SYSTEMD, "StartUnit", "ss", "reboot.target", "replace-irreversibly");
    else if (sd_bus_error_has_names(error, "org.freedesktop.login1.OperationInProgress",
                                    "org.freedesktop.systemd1.ShuttingDown"))
        conclude(call, ANSWER_YES, "%s is shutting the host down already", title);
    else if (sd_bus_error_has_names(error, SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_TIMEOUT,
                                    "org.freedesktop.DBus.Error.TimedOut", SD_BUS_ERROR_DISCONNECTED,
                                    SD_BUS_ERROR_IO_ERROR, SD_BUS_ERROR_INCONSISTENT_MESSAGE,
                                    "System.Error.ENOTCONN", "System.Error.EPIPE"))
        conclude(call, ANSWER_ERROR, "%s did not answer the reboot request: %s", title, error_text(error));
    else
        conclude(call, ANSWER_NO, "%s refused the reboot: %s", title, error_text(error));
}

static void begin_reboot(BusCall *call)
{
    ask(call, on_reboot, &LOGIND, "Reboot", "b", false);
}

BusCall *systemd_reboot(AnswerFn *on_answer, void *userdata)
{
    static const Question QUESTION = {begin_reboot, .without_socket = ANSWER_NO, .without_bus = ANSWER_NO};
    return bus_call_start(&QUESTION, on_answer, userdata);
}

static void ask_for_property(BusCall *call, ReplyFn *on_reply, const Service *service, const char *name)
{
    Service properties = *service;
    properties.interface = "org.freedesktop.DBus.Properties";
    ask(call, on_reply, &properties, "Get", "ss", service->interface, name);
    call->asked = service;
}

static void conclude_unread(BusCall *call, const sd_bus_error *error)
{
    conclude(call, ANSWER_ERROR, "%s does not tell: %s", call->asked->title,
             error ? error_text(error) : "bad reply");
}

static void on_system_state(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *state;
    if (error || sd_bus_message_read(reply, "v", "s", &state) <= 0)
        conclude_unread(call, error);
    else if (streq(state, "stopping"))
        conclude(call, ANSWER_YES, "systemd is shutting the host down");
    else
        conclude(call, ANSWER_NO, "no shutdown is queued");
}

static void on_preparing(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    int preparing;
    if (error || sd_bus_message_read(reply, "v", "b", &preparing) <= 0)
        conclude_unread(call, error);
    else if (preparing)
        conclude(call, ANSWER_YES, "logind is preparing the shutdown, which an inhibitor may delay");
    else
        ask_for_property(call, on_system_state, &SYSTEMD, "SystemState");
}

static void on_scheduled(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *kind;
    uint64_t time;
    if (is_absent(error))
        ask_for_property(call, on_system_state, &SYSTEMD, "SystemState");
    else if (error || sd_bus_message_read(reply, "v", "(st)", &kind, &time) <= 0)
        conclude_unread(call, error);
    else if (*kind && !after_prefix(kind, "dry-") && time > 0 && time < INT64_MAX)
        conclude(call, ANSWER_YES, "the host has scheduled a %s for %s", kind,
                 time_text_seconds((Usec)time).text);
    else
        ask_for_property(call, on_preparing, &LOGIND, "PreparingForShutdown");
}

/* In the order in which a shutdown goes through them, so that none slips between two questions. */
static void begin_find_shutdown(BusCall *call)
{
    ask_for_property(call, on_scheduled, &LOGIND, "ScheduledShutdown");
}

BusCall *systemd_find_shutdown(bool needs_bus, AnswerFn *on_answer, void *userdata)
{
    static const Question WITH_BUS = {begin_find_shutdown, .without_socket = ANSWER_ERROR,
                                      .without_bus = ANSWER_ERROR};
    static const Question ANY_HOST = {begin_find_shutdown, .without_socket = ANSWER_NO,
                                      .without_bus = ANSWER_ERROR};
    return bus_call_start(needs_bus ? &WITH_BUS : &ANY_HOST, on_answer, userdata);
}
