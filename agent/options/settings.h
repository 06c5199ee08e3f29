/* What the flags and variables say, checked and parsed. */
#pragma once

#include "base/collections.h"
#include "base/log.h"
#include "base/usec.h"
#include "http/endpoint.h"
#include "options/given_flag.h"
#include "options/health_checks.h"

typedef enum RebootMethod {
    REBOOT_SYSTEMD,
    REBOOT_COMMAND,
    REBOOT_SIGNAL,
} RebootMethod;

typedef enum SentinelPreset {
    PRESET_DEBIAN = 1 << 0, /* Ubuntu too. */
    PRESET_RHEL = 1 << 1,
    PRESET_SUSE = 1 << 2,
    PRESET_FLATCAR = 1 << 3,
    PRESET_KERNEL = 1 << 4,
} SentinelPreset;

typedef enum UpdatePreset {
    UPDATE_PRESET_OFF,
    UPDATE_PRESET_APT,
    UPDATE_PRESET_DNF,
} UpdatePreset;

typedef enum NotifyLevel {
    NOTIFY_ALL,
    NOTIFY_SUMMARY,
    NOTIFY_WARNINGS,
} NotifyLevel;

typedef enum HookKind {
    HOOK_PRE_DRAIN,
    HOOK_PRE_REBOOT,
    HOOK_VERIFY,
    HOOK_POST_REBOOT,
    HOOK_ROLLBACK,
    HOOK_COUNT,
} HookKind;

/* A URL or a host command; neither when the hook is not set. */
typedef struct Hook {
    char *url;
    StrList command;
} Hook;

/* A number of nodes, or a percentage of them. 0 is no limit. */
typedef struct Share {
    int amount;
    bool percent;
} Share;

/* An entry of the lock takes up to 500 bytes, and Kubernetes gives an object 256 KiB of annotations. */
#define CONCURRENCY_MAX 500

/* Rounded down for safety, but a small cluster must still be able to reboot. */
static inline int share_of(Share share, int total)
{
    return (int)usec_max(share.percent ? (int64_t)total * share.amount / 100 : share.amount, 1);
}

#define DRAIN_TIMEOUT_UNSET ((Usec)-1)

/* Strings that are not set are NULL, and no duration is negative. */
typedef struct Settings {
    char *node_id, *cluster_name;
    Usec period;
    bool dry_run;

    char *sentinel_file;
    StrList sentinel_command;
    unsigned sentinel_presets; /* A set of SentinelPreset. */
    Usec sentinel_timeout;
    Usec max_uptime;

    UpdatePreset update_preset;
    StrList update_check_command, update_command;
    Usec update_period;

    char *ds_name, *ds_namespace, *lock_annotation;
    char *pool;
    Share concurrency;
    int priority;
    Usec canary_soak;
    Usec lock_ttl, lock_release_delay;
    int max_failed_nodes, max_consecutive_reboots;
    Share max_unavailable;
    char *topology_key;

    struct Calendar *calendar; /* Never NULL. */
    bool require_approval;
    StrList blocking_pod_selectors;
    struct Prometheus *prometheus; /* NULL without --prometheus-url. */
    StrList blocking_queries;
    char *liveness_query;  /* NULL when it is off. */
    int prometheus_digest; /* Of all that is asked of it, and where. 0 without one. */

    bool skip_drain, force_reboot;
    Usec drain_delay;
    Usec drain_timeout;     /* Or DRAIN_TIMEOUT_UNSET. */
    int drain_grace_period; /* Seconds; negative leaves it to the pod. */
    char *drain_pod_selector;
    int skip_wait_for_delete_timeout; /* Seconds. */
    Usec volume_detach_timeout;
    Usec replica_ready_timeout;
    bool surge_single_replicas;
    StrList drain_wait_selectors;
    Usec drain_wait_timeout;

    RebootMethod reboot_method;
    StrList reboot_command;
    int reboot_signal;
    Usec reboot_delay, reboot_timeout;
    bool trial_boot;
    Usec daemonset_ready_timeout;
    HealthChecks health_checks;

    Hook hooks[HOOK_COUNT];
    Usec hook_timeout, verify_timeout;

    StrMap pre_reboot_labels, post_reboot_labels;
    bool annotate_nodes, exclude_from_load_balancers;
    char *prefer_no_schedule_taint;

    struct NotifyTargets *notify_targets; /* NULL when there are none. */
    char *template_drain, *template_reboot, *template_uncordon;
    NotifyLevel notify_level;
    Usec stall_after;
    Endpoint alertmanager;
    StrList silences; /* Each is a list of matchers. */
    Usec silence_duration;

    LogFormat log_format;
    char *metrics_host;
    int metrics_port;

    GivenFlag *given; /* The text that all of this was parsed from, for each flag. */
    size_t given_count;
    StrList warnings; /* About flags that do not do what they seem to, for the log. */
} Settings;

void settings_free(Settings *settings);
DEFINE_CLEANUP(Settings, settings_free)

/* As in its flag, and as the hook is told. */
static inline const char *hook_name(HookKind kind)
{
    static const char *const NAMES[HOOK_COUNT] = {"pre-drain", "pre-reboot", "verify", "post-reboot",
                                                  "rollback"};
    return NAMES[kind];
}

static inline bool hook_is_set(const Hook *hook)
{
    return hook->url || hook->command.count > 0;
}

static inline bool installs_updates(const Settings *settings)
{
    return settings->update_preset != UPDATE_PRESET_OFF ||
           (settings->update_check_command.count > 0 && settings->update_command.count > 0);
}
