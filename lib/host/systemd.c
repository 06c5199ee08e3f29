#include "host/systemd.h"

#include <unistd.h>

#include "base/text.h"

static const BusService LOGIND = {"logind", "org.freedesktop.login1", "/org/freedesktop/login1",
                                  "org.freedesktop.login1.Manager"};

static void on_systemd_presence(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    int present;
    if (error || sd_bus_message_read(reply, "b", &present) <= 0)
        bus_conclude(call, ANSWER_ERROR, "cannot look for systemd: %s",
                     error ? bus_error_text(error) : "bad reply");
    else if (!present)
        bus_conclude(call, ANSWER_NO,
                     "neither logind nor systemd is on the system bus: choose another reboot method");
    else if (geteuid() != 0)
        bus_conclude(call, ANSWER_NO, "there is no logind, and systemd reboots only for root: run as uid 0");
    else
        bus_conclude(call, ANSWER_YES, "there is no logind, but systemd is on the bus");
}

static void on_can_reboot(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *word;
    if (bus_service_is_absent(error))
        bus_ask(call, on_systemd_presence, &BROKER, "NameHasOwner", "s", SYSTEMD.name);
    else if (error || sd_bus_message_read(reply, "s", &word) <= 0)
        bus_conclude(call, ANSWER_ERROR, "logind's CanReboot failed: %s",
                     error ? bus_error_text(error) : "bad reply");
    /* Inhibitors pass, and are a question of their own. */
    else if (streq(word, "yes") || after_prefix(word, "inhibit"))
        bus_conclude(call, ANSWER_YES, "logind allows a reboot");
    else
        bus_conclude(call, ANSWER_NO, "logind answers \"%s\" to CanReboot: %s", word,
                     geteuid() == 0
                         ? "see the host's inhibitors and polkit rules, or choose another reboot method"
                         : "run as uid 0, or allow org.freedesktop.login1.reboot in a polkit rule");
}

static void begin_can_reboot(BusCall *call)
{
    bus_ask(call, on_can_reboot, &LOGIND, "CanReboot", "");
}

BusCall *systemd_can_reboot(AnswerFn *on_answer, void *userdata)
{
    static const BusQuestion QUESTION = {begin_can_reboot, .without_socket = ANSWER_NO,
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
        bus_conclude(call, ANSWER_YES, "%s", holders);
    else if (r < 0 || !is_list)
        bus_conclude(call, ANSWER_ERROR, "logind's list of inhibitors cannot be read");
    else
        bus_conclude(call, ANSWER_NO, "nothing inhibits shutdown");
}

static void on_inhibitors(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    if (bus_service_is_absent(error))
        bus_conclude(call, ANSWER_NO, "there is no logind");
    else if (error)
        bus_conclude(call, ANSWER_ERROR, "logind's ListInhibitors failed: %s", bus_error_text(error));
    else
        read_inhibitors(call, reply);
}

static void begin_find_inhibitor(BusCall *call)
{
    bus_ask(call, on_inhibitors, &LOGIND, "ListInhibitors", "");
}

BusCall *systemd_find_inhibitor(AnswerFn *on_answer, void *userdata)
{
    static const BusQuestion QUESTION = {begin_find_inhibitor, .without_socket = ANSWER_NO,
                                         .without_bus = ANSWER_ERROR};
    return bus_call_start(&QUESTION, on_answer, userdata);
}

static void on_reboot(BusCall *call, [[maybe_unused]] sd_bus_message *reply, const sd_bus_error *error)
{
    const char *title = call->asked->title;
    if (!error)
        bus_conclude(call, ANSWER_YES, "%s accepted the reboot", title);
    else if (call->asked == &LOGIND && bus_service_is_absent(error))
        bus_ask(call, on_reboot, &SYSTEMD, "StartUnit", "ss", "reboot.target", "replace-irreversibly");
    else if (sd_bus_error_has_names(error, "org.freedesktop.login1.OperationInProgress",
                                    "org.freedesktop.systemd1.ShuttingDown"))
        bus_conclude(call, ANSWER_YES, "%s is shutting the host down already", title);
    else if (sd_bus_error_has_names(error, SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_TIMEOUT,
                                    "org.freedesktop.DBus.Error.TimedOut", SD_BUS_ERROR_DISCONNECTED,
                                    SD_BUS_ERROR_IO_ERROR, SD_BUS_ERROR_INCONSISTENT_MESSAGE,
                                    "System.Error.ENOTCONN", "System.Error.EPIPE"))
        bus_conclude(call, ANSWER_ERROR, "%s did not answer the reboot request: %s", title,
                     bus_error_text(error));
    else
        bus_conclude(call, ANSWER_NO, "%s refused the reboot: %s", title, bus_error_text(error));
}

static void begin_reboot(BusCall *call)
{
    bus_ask(call, on_reboot, &LOGIND, "Reboot", "b", false);
}

BusCall *systemd_reboot(AnswerFn *on_answer, void *userdata)
{
    static const BusQuestion QUESTION = {begin_reboot, .without_socket = ANSWER_NO, .without_bus = ANSWER_NO};
    return bus_call_start(&QUESTION, on_answer, userdata);
}

static void ask_for_property(BusCall *call, BusReplyFn *on_reply, const BusService *service, const char *name)
{
    BusService properties = *service;
    properties.interface = "org.freedesktop.DBus.Properties";
    bus_ask(call, on_reply, &properties, "Get", "ss", service->interface, name);
    call->asked = service;
}

static void conclude_unread(BusCall *call, const sd_bus_error *error)
{
    bus_conclude(call, ANSWER_ERROR, "%s does not tell: %s", call->asked->title,
                 error ? bus_error_text(error) : "bad reply");
}

static void on_system_state(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *state;
    if (error || sd_bus_message_read(reply, "v", "s", &state) <= 0)
        conclude_unread(call, error);
    else if (streq(state, "stopping"))
        bus_conclude(call, ANSWER_YES, "systemd is shutting the host down");
    else
        bus_conclude(call, ANSWER_NO, "no shutdown is queued");
}

static void on_preparing(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    int preparing;
    if (error || sd_bus_message_read(reply, "v", "b", &preparing) <= 0)
        conclude_unread(call, error);
    else if (preparing)
        bus_conclude(call, ANSWER_YES, "logind is preparing the shutdown, which an inhibitor may delay");
    else
        ask_for_property(call, on_system_state, &SYSTEMD, "SystemState");
}

static void on_scheduled(BusCall *call, sd_bus_message *reply, const sd_bus_error *error)
{
    const char *kind;
    uint64_t time;
    if (bus_service_is_absent(error))
        ask_for_property(call, on_system_state, &SYSTEMD, "SystemState");
    else if (error || sd_bus_message_read(reply, "v", "(st)", &kind, &time) <= 0)
        conclude_unread(call, error);
    else if (*kind && !after_prefix(kind, "dry-") && time > 0 && time < INT64_MAX)
        bus_conclude(call, ANSWER_YES, "the host has scheduled a %s for %s", kind,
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
    static const BusQuestion WITH_BUS = {begin_find_shutdown, .without_socket = ANSWER_ERROR,
                                         .without_bus = ANSWER_ERROR};
    static const BusQuestion ANY_HOST = {begin_find_shutdown, .without_socket = ANSWER_NO,
                                         .without_bus = ANSWER_ERROR};
    return bus_call_start(needs_bus ? &WITH_BUS : &ANY_HOST, on_answer, userdata);
}

typedef struct UnitRequest {
    const char *method, *unit;
} UnitRequest;

static void on_unit_controlled(BusCall *call, [[maybe_unused]] sd_bus_message *reply,
                               const sd_bus_error *error)
{
    const UnitRequest *request = call->memory;
    if (error && !sd_bus_error_has_name(error, "org.freedesktop.systemd1.NoSuchUnit"))
        bus_conclude(call, ANSWER_ERROR, "systemd's %s failed for %s: %s", request->method, request->unit,
                     bus_error_text(error));
    else
        bus_conclude(call, ANSWER_YES, "%s", "");
}

static void begin_control_unit(BusCall *call)
{
    const UnitRequest *request = call->memory;
    bus_ask(call, on_unit_controlled, &SYSTEMD, request->method, "ss", request->unit, "replace");
}

BusCall *systemd_control_unit(const char *method, const char *unit, AnswerFn *on_answer, void *userdata)
{
    static const BusQuestion QUESTION = {begin_control_unit, .without_socket = ANSWER_ERROR,
                                         .without_bus = ANSWER_ERROR};
    UnitRequest *request = xcalloc(1, sizeof(*request));
    *request = (UnitRequest){method, unit};
    BusCall *call = bus_call_start(&QUESTION, on_answer, userdata);
    call->memory = request;
    return call;
}
