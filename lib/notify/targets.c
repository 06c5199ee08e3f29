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
    for (size_t i = 0; targets && i < targets->count; i++)
        target_free(targets->items[i]);
    free(targets);
}

static int check_request(const Request *request, Error *err)
{
    FOR_EACH (header, request->headers.items, request->headers.count)
        if (http_check_header(*header, err) < 0)
            return err->code;
    return http_check_any_url(request->url.data, err);
}

/* Composing a message shows all that is wrong with a URL, and sends nothing. */
static int rehearse(const Target *target, Error *err)
{
    CLEAR(delivery_reset) Delivery delivery = {0};
    if (target_compose(target, &delivery, xstrdup("rehearsal"), err) < 0)
        return err->code;
    size_t count = 0;
    for (const Request *request = delivery.requests; request; request = request->next) {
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
    if (target_read_options(*target, err) < 0 || rehearse(*target, err) < 0)
        return error_set(err, err->code, "%s (the form is %s)", err->text, (*target)->service->form);
    if (!*targets)
        *targets = xcalloc(1, sizeof(**targets));
    if ((*targets)->count == NOTIFY_TARGETS_MAX)
        return error_set(err, -E2BIG, "there are more than %d URLs", NOTIFY_TARGETS_MAX);
    (*targets)->items[(*targets)->count++] = TAKE(*target);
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
