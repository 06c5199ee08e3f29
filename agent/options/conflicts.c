#include "options/conflicts.h"

typedef enum Relation {
    NEEDS,     /* An error without the other flag. */
    EXCLUDES,  /* An error with it. */
    SERVES,    /* A warning without it. */
    YIELDS_TO, /* A warning with it. */
} Relation;

static const struct {
    const char *flag;
    Relation relation;
    const char *other;
} RULES[] = {
    {"sentinel-preset", EXCLUDES, "reboot-sentinel-command"},
    {"update-preset", EXCLUDES, "update-command"},
    {"update-preset", EXCLUDES, "update-check-command"},
    {"update-check-command", NEEDS, "update-command"},
    {"update-command", NEEDS, "update-check-command"},
    {"window", EXCLUDES, "reboot-days"},
    {"window", EXCLUDES, "start-time"},
    {"window", EXCLUDES, "end-time"},
    {"blocking-query", NEEDS, "prometheus-url"},
    {"prometheus-token-file", NEEDS, "prometheus-url"},
    {"prometheus-ca-file", NEEDS, "prometheus-url"},
    {"prometheus-header", NEEDS, "prometheus-url"},
    {"alertmanager-token-file", NEEDS, "alertmanager-url"},
    {"alertmanager-ca-file", NEEDS, "alertmanager-url"},
    {"alertmanager-header", NEEDS, "alertmanager-url"},
    {"silence", NEEDS, "alertmanager-url"},
    {"silence-duration", SERVES, "alertmanager-url"},
    {"alert-filter-regexp", SERVES, "prometheus-url"},
    {"alert-liveness-query", SERVES, "prometheus-url"},
    {"alert-firing-only", SERVES, "prometheus-url"},
    {"alert-filter-match-only", SERVES, "alert-filter-regexp"},
    {"drain-pod-selector", YIELDS_TO, "skip-drain"},
    {"drain-grace-period", YIELDS_TO, "skip-drain"},
    {"surge-single-replicas", YIELDS_TO, "skip-drain"},
    {"drain-wait-timeout", SERVES, "drain-wait-selector"},
    {"slack-hook-url", YIELDS_TO, "notify-url"},
    {"slack-username", SERVES, "slack-hook-url"},
    {"slack-channel", SERVES, "slack-hook-url"},
};

bool flags_exclude_each_other(const Flag *one, const Flag *other)
{
    FOR_EACH (rule, RULES, ARRAY_SIZE(RULES))
        if (rule->relation == EXCLUDES &&
            ((streq(rule->flag, one->name) && streq(rule->other, other->name)) ||
             (streq(rule->flag, other->name) && streq(rule->other, one->name))))
            return true;
    return false;
}

PRINTF(2) static void warn(Settings *settings, const char *format, ...)
{
    char line[256];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    strlist_add(&settings->warnings, line);
}

static int check_rules(const Given *given, Settings *settings, Error *err)
{
    FOR_EACH (rule, RULES, ARRAY_SIZE(RULES)) {
        bool wants_other = rule->relation == NEEDS || rule->relation == SERVES;
        if (!given_is_set(given, rule->flag) || given_is_set(given, rule->other) == wants_other)
            continue;
        if (rule->relation == NEEDS)
            return error_set(err, -EINVAL, "--%s needs --%s", rule->flag, rule->other);
        if (rule->relation == EXCLUDES)
            return error_set(err, -EINVAL, "--%s and --%s cannot be used together: drop one", rule->flag,
                             rule->other);
        warn(settings, "--%s has no effect %s --%s", rule->flag, wants_other ? "without" : "with",
             rule->other);
    }
    return 0;
}

static int check_login(const Endpoint *endpoint, const char *name, const char *flag, Error *err)
{
    if (endpoint->url && endpoint_login_count(endpoint) > 1)
        return error_set(
            err, -EINVAL,
            "give %s one login: --%s-token-file, a user in --%s-url, or Authorization in --%s-header", name,
            flag, flag, flag);
    return 0;
}

int conflicts_check(const Given *given, Settings *settings, Error *err)
{
    if (check_rules(given, settings, err) < 0 ||
        check_login(&settings->alertmanager, "Alertmanager", "alertmanager", err) < 0 ||
        (settings->prometheus &&
         check_login(&settings->prometheus->endpoint, "Prometheus", "prometheus", err) < 0))
        return err->code;

    if (given_is_set(given, "update-period") && !installs_updates(settings))
        warn(settings, "--update-period has no effect without --update-preset or --update-command");
    if (settings->canary_soak > 0 && settings->lock_ttl > 0 && settings->lock_ttl <= settings->canary_soak)
        return error_set(
            err, -EINVAL,
            "--lock-ttl would end a canary's cycle before --canary-soak is over: make it longer than "
            "the soak, the drain and the boot together");

    const char *method = given_value(given, "reboot-method");
    if (given_is_set(given, "reboot-command") && settings->reboot_method != REBOOT_COMMAND)
        warn(settings, "--reboot-command has no effect with --reboot-method=%s", method);
    if (given_is_set(given, "reboot-signal") && settings->reboot_method != REBOOT_SIGNAL)
        warn(settings, "--reboot-signal has no effect with --reboot-method=%s", method);
    if (settings->force_reboot && settings->drain_timeout <= 0 && !settings->skip_drain &&
        settings->drain_wait_selectors.count == 0)
        warn(settings,
             "--force-reboot has no effect without a --drain-timeout above 0: unlike under kured, a "
             "drain that fails does not end in a reboot");
    if (settings->lock_ttl > 0 &&
        settings->lock_ttl <= settings->drain_delay + settings->reboot_delay + settings->lock_release_delay)
        warn(settings,
             "--lock-ttl is no longer than the delays of a cycle, so slots will expire while in use");
    if (settings->lock_ttl > 0 && given_named(given, "max-failed-nodes")->source == SOURCE_DEFAULT)
        warn(settings,
             "--lock-ttl moves past one node that stays down, and unlike under kured the second in a "
             "row halts the rollout: set --max-failed-nodes to how many may stay down");
    if (streq(given_value(given, "alert-filter-regexp"), ""))
        warn(settings, "--alert-filter-regexp is empty, so it matches every alert");
    return 0;
}
