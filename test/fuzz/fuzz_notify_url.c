/* A URL, then a message. A URL that passes the check at start must compose any message. Nothing is sent. */
#include "fuzz.h"

#include "http/syntax.h"
#include "notify/notify.h"
#include "notify/service.h"

DEFINE_CLEANUP(NotifyTargets, notify_targets_free)

static void fuzz(char *text)
{
    Error err;
    const char *url = strsep(&text, "\n");
    CLEANUP(notify_targets_free) NotifyTargets *targets = NULL;
    if (notify_targets_add(&targets, url, &err) < 0) {
        ASSERT(is_clean_line(err.text));
        return;
    }
    const Target *target = targets->items[0];
    CLEAR(delivery_reset)
    Delivery delivery = {.message = message_cut(text ? text : "", NOTIFY_MESSAGE_SIZE_MAX)};
    ASSERT(target->service->compose(&delivery, target, &err) == 0);
    for (const Request *request = delivery.requests; request; request = request->next) {
        ASSERT(http_check_any_url(request->url.data, &err) == 0);
        FOR_EACH (header, request->headers.items, request->headers.count)
            ASSERT(http_check_header(*header, &err) == 0);
        for (const char *at = request->body.data; request->mail && *at; at++)
            ASSERT((unsigned char)*at < 0x80 && (*at == '\r') == (at[1] == '\n'));
    }
}
