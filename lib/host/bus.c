#include "host/bus.h"

#include <unistd.h>

#include "base/text.h"
#include "loop/sd_event.h"

#define MOUNT_REMEDY "mount the host's /run/dbus, or choose another reboot method"

const BusService BROKER = {"the system bus", "org.freedesktop.DBus", "/org/freedesktop/DBus",
                           "org.freedesktop.DBus"};
const BusService SYSTEMD = {"systemd", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                            "org.freedesktop.systemd1.Manager"};

void bus_call_cancel(BusCall *call)
{
    if (!call)
        return;
    sd_bus_close_unref(call->bus);
    timer_free(call->timer);
    free(call->memory);
    free(call);
}

void bus_conclude(BusCall *call, Answer answer, const char *format, ...)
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
    if (call->resume) {
        void (*resume)(BusCall *) = call->resume;
        call->resume = NULL;
        timer_set_after(call->timer, BUS_CALL_TIMEOUT);
        resume(call);
        return;
    }
    if (call->answer == ANSWER_NONE)
        bus_conclude(call, call->connected ? ANSWER_ERROR : call->question->without_bus,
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

void bus_ask(BusCall *call, BusReplyFn *on_reply, const BusService *service, const char *method,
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
        bus_conclude(call, call->question->without_bus, "cannot ask %s: %s", service->title, strerror(-r));
}

void bus_send(BusCall *call, BusReplyFn *on_reply, const BusService *service, sd_bus_message *message)
{
    call->asked = service;
    call->on_reply = on_reply;
    int r = sd_bus_call_async(call->bus, NULL, message, on_message, call, 0);
    if (r < 0)
        bus_conclude(call, call->question->without_bus, "cannot ask %s: %s", service->title, strerror(-r));
}

void bus_pause(BusCall *call, Usec delay, void (*resume)(BusCall *call))
{
    call->resume = resume;
    timer_set_after(call->timer, delay);
}

const char *bus_error_text(const sd_bus_error *error)
{
    return is_empty(error->message) ? error->name : error->message;
}

bool bus_service_is_absent(const sd_bus_error *error)
{
    return error && (after_prefix(error->name, "org.freedesktop.DBus.Error.Spawn.") ||
                     sd_bus_error_has_names(
                         error, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER,
                         "org.freedesktop.systemd1.NoSuchUnit", "org.freedesktop.systemd1.UnitMasked"));
}

static void on_connected(BusCall *call, [[maybe_unused]] sd_bus_message *reply, const sd_bus_error *error)
{
    if (error) {
        bus_conclude(
            call, call->question->without_bus,
            "the system bus turned us away (the pod needs the AppArmor profile Unconfined and the SELinux "
            "type spc_t, and the host must know uid %u): %s",
            geteuid(), bus_error_text(error));
        return;
    }
    call->connected = true;
    call->question->begin(call);
}

BusCall *bus_call_start(const BusQuestion *question, AnswerFn *on_answer, void *userdata)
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
        bus_conclude(call, question->without_socket, "there is no system bus socket: " MOUNT_REMEDY);
    else if (r < 0)
        bus_conclude(call, question->without_bus, "cannot connect to the system bus: %s%s", strerror(-r),
                     r == -EACCES ? " (under SELinux the pod needs the type spc_t)" : "");
    else /* A harmless question first tells a request that never left from one that got no reply. */
        bus_ask(call, on_connected, &BROKER, "GetId", "");
    return call;
}
