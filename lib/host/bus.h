/* One conversation on the system bus, over a connection of its own. Its answer comes once, from the loop, and
 * never from within the call that asks. The BusCall is gone by then. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/answer.h"
#include "base/error.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/usec.h"

/* For a conversation, or for each part of one that pauses. */
#define BUS_CALL_TIMEOUT (20 * SECONDS)

typedef struct BusCall BusCall;

typedef struct BusService {
    const char *title, *name, *path, *interface;
} BusService;

extern const BusService BROKER, SYSTEMD;

/* Concludes the call, pauses it, or asks something more. `error` is NULL for a good reply. */
typedef void BusReplyFn(BusCall *call, sd_bus_message *reply, const sd_bus_error *error);

typedef struct BusQuestion {
    void (*begin)(BusCall *call); /* Once the bus has answered. */
    Answer without_socket, without_bus;
} BusQuestion;

struct BusCall {
    const BusQuestion *question;
    AnswerFn *on_answer;
    void *userdata;
    void *memory; /* The question's own, which is freed with the call. */

    sd_bus *bus;
    Timer *timer; /* The deadline, a pause, or the delivery of the answer. */
    bool connected;
    const BusService *asked;
    BusReplyFn *on_reply;
    void (*resume)(BusCall *call);

    Answer answer;
    char detail[TEXT_SIZE_MAX]; /* A host job's answer may be long. */
};

BusCall *bus_call_start(const BusQuestion *question, AnswerFn *on_answer, void *userdata);
/* No answer follows. Accepts NULL. */
void bus_call_cancel(BusCall *call);

/* The arguments are as sd_bus_message_append takes them. */
void bus_ask(BusCall *call, BusReplyFn *on_reply, const BusService *service, const char *method,
             const char *types, ...);
void bus_send(BusCall *call, BusReplyFn *on_reply, const BusService *service, sd_bus_message *message);
void bus_pause(BusCall *call, Usec delay, void (*resume)(BusCall *call));
PRINTF(3) void bus_conclude(BusCall *call, Answer answer, const char *format, ...);

const char *bus_error_text(const sd_bus_error *error);
/* The service is not installed, is masked, or cannot be started. */
bool bus_service_is_absent(const sd_bus_error *error);
