/* Sends the messages on standard input, which NULs separate, to the targets that the flags name. Exits 1 if
 * one was not delivered. */
#include "driver.h"

#include "base/loop.h"
#include "notify/notify.h"

static void on_idle(void *done)
{
    *(bool *)done = true;
}

int main(int argc, char **argv)
{
    bool done = false;
    CLEANUP(settings_free) Settings *settings = driver_start(argc, argv);
    CLEANUP(http_client_free) HttpClient *client = http_client_new();
    CLEANUP(notifier_free)
    Notifier *notifier = notifier_new(client, settings->notify_targets, on_idle, &done);

    CLEANUP(free) char *message = NULL;
    for (size_t size = 0; getdelim(&message, &size, '\0', stdin) > 0;)
        notifier_send(notifier, message);
    if (!notifier_is_idle(notifier))
        loop_run_until(&done);
    return notifier_last_failure(notifier) ? 1 : 0;
}
