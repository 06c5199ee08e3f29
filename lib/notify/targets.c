#include "notify/targets.h"

#include "http/syntax.h"
#include "notify/services/table.h"

static void target_free(Target *target)
{
    url_clear(&target->url);
    strmap_clear(&target->options);
    free(target);
}
DEFINE_CLEANUP(Target, target_free)

void notify_targets_free(NotifyTargets *targets)
{
    if (!targets)
        return;
    FOR_EACH (target, targets->items, targets->count)
        target_free(*target);
    strlist_clear(&targets->retired);
    strlist_clear(&targets->warnings);
    free(targets);
}

static int check_request(const Request *request, Error *err)
{
    FOR_EACH (header, request->headers.items, request->headers.count)
        if (http_check_header(*header, err) < 0)
            return err->code;
    return http_check_any_url(request->url.data, err);
}

/* What `request` shows to be out of date, with the remedy, or NULL. */
static const char *find_retirement(const Request *request)
{
    CLEANUP(free) char *host = http_url_part(request->url.data, CURLUPART_HOST, 0);
    if (url_host_is_in(host, "webhook.office.com") || strstr(request->url.data, "/IncomingWebhook/"))
        return "Microsoft has retired Teams connectors, so no notification arrives there; create a webhook "
               "in Teams Workflows, and give its URL";
    return NULL;
}

static void add_note(StrList *notes, size_t position, const char *note, const char *more)
{
    CLEANUP(free) char *line = xasprintf("notification URL %zu: %s%s", position, note, more);
    strlist_add(notes, line);
}

/* Composing a message shows all that is wrong with a URL, and sends nothing. */
static int rehearse(const Target *target, Delivery *delivery, Error *err)
{
    if (target_compose(target, delivery, xstrdup("rehearsal"), err) < 0)
        return err->code;
    size_t count = 0;
    for (const Request *request = delivery->requests; request; request = request->next) {
        if (++count > DELIVERY_REQUESTS_MAX)
            return error_set(err, -E2BIG, "there are more than %d recipients", DELIVERY_REQUESTS_MAX);
        if (check_request(request, err) < 0)
            return err->code;
    }
    return 0;
}

/* Takes *target if it succeeds. */
static int add_target(NotifyTargets **targets, Target **target, Error *err)
{
    CLEAR(delivery_reset) Delivery delivery = {0};
    if (target_read_options(*target, err) < 0 || rehearse(*target, &delivery, err) < 0 ||
        target_check_parts(*target, err) < 0)
        return error_set(err, err->code, "%s (the form is %s)", err->text, (*target)->service->form);
    if (!*targets)
        *targets = xcalloc(1, sizeof(**targets));
    NotifyTargets *all = *targets;
    if (all->count == NOTIFY_TARGETS_MAX)
        return error_set(err, -E2BIG, "there are more than %d URLs", NOTIFY_TARGETS_MAX);
    all->items[all->count++] = TAKE(*target);

    const char *retirement = delivery.requests ? find_retirement(delivery.requests) : NULL;
    if (retirement)
        add_note(&all->retired, all->count, retirement, "");
    if (delivery.unused[0])
        add_note(&all->warnings, all->count, "these options have no effect: ", delivery.unused);
    return 0;
}

int notify_targets_add(NotifyTargets **targets, const char *url, Error *err)
{
    CLEANUP(target_free) Target *target = xcalloc(1, sizeof(*target));
    if (url_parse(url, &target->url, err) < 0)
        return err->code;
    target->service = service_find(target->url.scheme);
    if (!target->service) {
        char schemes[320];
        service_list_schemes(schemes, sizeof(schemes));
        return error_set(err, -EINVAL, "the scheme \"%.20s\" is not one of %s", target->url.scheme, schemes);
    }
    return add_target(targets, &target, err);
}

int notify_targets_add_slack(NotifyTargets **targets, const char *webhook, const char *username,
                             const char *channel, Error *err)
{
    CLEANUP(target_free) Target *target = xcalloc(1, sizeof(*target));
    if (url_parse(webhook, &target->url, err) < 0)
        return err->code;
    target->service = &SLACK_WEBHOOK;
    strmap_set(&target->options, "botname", username);
    strmap_set(&target->options, "channel", channel);
    return add_target(targets, &target, err);
}
