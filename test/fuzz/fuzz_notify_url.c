/* A URL, then a message. A URL that passes the check at start must compose any message. Nothing is sent. */
#include "fuzz.h"

#include "http/syntax.h"
#include "notify/delivery/service.h"
#include "notify/notify.h"

DEFINE_CLEANUP(NotifyTargets, notify_targets_free)

/* ASCII, with a line break only where the header goes on. */
static void check_mail_header(const char *header)
{
    for (const char *at = header; *at; at++) {
        ASSERT((unsigned char)*at < 0x80 && (*at == '\r') == (at[1] == '\n'));
        ASSERT(*at != '\n' || at[1] == ' ');
    }
}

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
    Delivery delivery = {.cluster = text && strlen(text) % 2 ? "<\"é_\\" : NULL};
    ASSERT(target_compose(target, &delivery, message_cut(text ? text : "", NOTIFY_MESSAGE_SIZE_MAX), &err) ==
           0);
    for (const Request *request = delivery.requests; request; request = request->next) {
        ASSERT(http_check_any_url(request->url.data, &err) == 0);
        FOR_EACH (header, request->headers.items, request->headers.count)
            ASSERT(http_check_header(*header, &err) == 0);
        for (size_t i = 0; request->mail && i < request->mail->headers.count; i++)
            check_mail_header(request->mail->headers.items[i]);
    }
}
