#include "options/options.h"

#include "base/text.h"
#include "notify/targets.h"
#include "options/conflicts.h"
#include "options/needs_restarting.h"

/* kube-state-metrics and the kubelet name a node by the first label, and node exporters by the second. */
static const char *const DEFAULT_SILENCES[] = {"node=%s", "instance=~%s(:[0-9]+)?"};

static int parse_flags(const Given *given, Draft *draft, Error *err)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const StrList *values = &given[flag - FLAGS].values;
        FOR_EACH (value, values->items, values->count)
            if ((flag->type->check && flag->type->check(*value, err) < 0) ||
                flag->type->parse(flag, *value, (char *)draft + flag->offset, err) < 0)
                return given_blame(given, flag, err);
    }
    return 0;
}

/* The digest is stored on the Node, so it is made without the secrets. */
static int digest_prometheus_flags(const Given *given)
{
    uint64_t hash = TEXT_HASH_START;
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const StrList *values = &given[flag - FLAGS].values;
        if (!flag_is_for_prometheus(flag))
            continue;
        FOR_EACH (value, values->items, values->count) {
            CLEANUP(free) char *shown = flag->type->hide ? flag->type->hide(*value) : xstrdup(*value);
            hash = text_hash(text_hash(hash, flag->name), shown);
        }
    }
    return (int)(hash % INT32_MAX) + 1;
}

static int combine_flags(const Given *given, Draft *draft, Error *err)
{
    Settings *settings = &draft->settings;
    if (!given_is_set(given, "window") &&
        calendar_add_daily(settings->calendar, draft->days, draft->start_time, draft->end_time, err) < 0)
        return error_set(
            err, -EINVAL,
            "--start-time and --end-time are the same, which leaves no time to reboot; for whole "
            "days use --start-time=0:00 --end-time=24:00");
    if (draft->slack_hook_url && !settings->notify_targets &&
        notify_targets_add_slack(&settings->notify_targets, draft->slack_hook_url, draft->slack_username,
                                 draft->slack_channel, err) < 0)
        return given_blame(given, flag_find("slack-hook-url"), err);
    if (settings->notify_targets) {
        NotifyTargets *targets = settings->notify_targets;
        targets->node = settings->node_id;
        targets->cluster = settings->cluster_name;
        FOR_EACH (line, targets->retired.items, targets->retired.count)
            strlist_add(&settings->warnings, *line);
        FOR_EACH (line, targets->warnings.items, targets->warnings.count)
            strlist_add(&settings->warnings, *line);
    }
    if (!given_is_set(given, "silence"))
        FOR_EACH (silence, DEFAULT_SILENCES, ARRAY_SIZE(DEFAULT_SILENCES))
            strlist_add(&settings->silences, *silence);
    health_checks_finish(&settings->health_checks);
    settings->prometheus_digest = draft->prometheus.endpoint.url ? digest_prometheus_flags(given) : 0;
    if (is_needs_restarting_command(&settings->sentinel_command)) {
        strlist_clear(&settings->sentinel_command);
        settings->sentinel_presets |= PRESET_RHEL;
        strlist_add(
            &settings->warnings,
            "--reboot-sentinel-command is taken as --sentinel-preset=rhel: as written, it would ask for "
            "a reboot whenever needs-restarting fails or is missing");
    }
    return 0;
}

/* Takes what the draft owns, whether or not it is complete. */
static Settings *draft_finish(Draft *draft)
{
    Settings *settings = xcalloc(1, sizeof(*settings));
    *settings = draft->settings;
    settings->prometheus = xcalloc(1, sizeof(*settings->prometheus));
    *settings->prometheus = draft->prometheus;
    if (!settings->prometheus->endpoint.url)
        prometheus_free(TAKE(settings->prometheus));
    free(draft->slack_hook_url);
    free(draft->slack_username);
    free(draft->slack_channel);
    return settings;
}

int settings_from_given(Given *given, Settings **ret, Error *err)
{
    Draft draft = {
        .settings = {.given = given, .given_count = FLAG_COUNT, .drain_timeout = DRAIN_TIMEOUT_UNSET}};
    bool failed = given_fill_defaults(given, err) < 0 || parse_flags(given, &draft, err) < 0 ||
                  combine_flags(given, &draft, err) < 0;
    CLEANUP(settings_free) Settings *settings = draft_finish(&draft);
    if (failed || conflicts_check(given, settings, err) < 0)
        return err->code;
    *ret = TAKE(settings);
    return 0;
}

int settings_check_values(const Given *given, Error *err)
{
    Draft draft = {0};
    /* Windows and freezes are added to the calendar that the zone makes. */
    if (!given_value(given, "time-zone") && calendar_new("UTC", &draft.settings.calendar, err) < 0)
        return err->code;
    int r = parse_flags(given, &draft, err);
    settings_free(draft_finish(&draft));
    return r;
}

int settings_parse(int argc, char **argv, char **environment, Settings **ret, Error *err)
{
    Given *given = NULL;
    int r = given_read(argc, argv, environment, &given, err);
    return r != 0 ? r : settings_from_given(given, ret, err);
}
