#include "options/flags.h"

#include <ctype.h>

#include "options/types.h"
#include "records/node.h"

#define SETTING(field) offsetof(Draft, settings.field)
#define DRAFT(field) offsetof(Draft, field)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(from, to) .least = (from), .most = (to)
#define POSITIVE .least = MILLISECONDS

#define NODES_MAX 100000
#define SECONDS_MAX INT32_MAX

/* Name, type, field, default, what is published, and help; then what is optional. */
/* clang-format off */
const Flag FLAGS[] = {
    {"node-id", &OBJECT_NAME, SETTING(node_id), NULL, PRIVATE,
     "The name of this node. The daemon needs it.", .example = "worker-1", .section = "The agent"},
    {"cluster-name", &CLUSTER_NAME, SETTING(cluster_name), NULL, PUBLIC,
     "A name for notifications, hooks and silences.", .example = "prod-eu"},
    {"dry-run", &SWITCH, SETTING(dry_run), "false", PUBLIC,
     "Report what would happen, and never lock, taint, cordon or reboot."},
    {"log-format", &CHOICE, SETTING(log_format), "text", PUBLIC,
     "The form of log lines.", CHOICES("text", "json")},
    {"metrics-host", &TEXT, SETTING(metrics_host), NULL, PRIVATE,
     "The address for /metrics, /healthz and /readyz. Unset, every address.", .example = "127.0.0.1"},
    {"metrics-port", &NUMBER, SETTING(metrics_port), "8080", PUBLIC,
     "Their port.", RANGE(0, 65535)},

    {"period", &DURATION, SETTING(period), "1m", PUBLIC,
     "The time between checks of the sentinel.", .least = 10 * MILLISECONDS, .section = "Is a reboot needed?"},
    {"reboot-sentinel", &FILE_PATH, SETTING(sentinel_file), "/var/run/reboot-required", PUBLIC,
     "A reboot is needed while this file exists. If its folder is not mounted, it is looked for on the host, "
     "which needs hostPID."},
    {"reboot-sentinel-command", &COMMAND, SETTING(sentinel_command), NULL, PRIVATE,
     "A host command that replaces the file. Exit status 0 means that a reboot is needed.",
     .example = "test -e /run/reboot-needed"},
    {"sentinel-preset", &PRESET, SETTING(sentinel_presets), NULL, PUBLIC,
     "Use a distribution's own sign: its file, in the folder of --reboot-sentinel, or for rhel the host "
     "command needs-restarting. kernel takes a newer installed kernel for a sign, as well as the file of "
     "--reboot-sentinel. Join several with commas.", .example = "rhel,kernel",
     CHOICES("debian", "ubuntu", "rhel", "suse", "flatcar", "kernel")},
    {"sentinel-timeout", &DURATION, SETTING(sentinel_timeout), "1m", PUBLIC,
     "The time limit of a sentinel command.", POSITIVE},
    {"max-uptime", &DURATION_OR_OFF, SETTING(max_uptime), "0", PUBLIC,
     "A reboot is also needed once the node has been up for this long, which is an hour at least. 0 is never.",
     .example = "30d", .least = HOURS},

    {"update-preset", &CHOICE, SETTING(update_preset), "off", PUBLIC,
     "Look for updates with this package manager, and install them on the drained node.",
     CHOICES("off", "apt", "dnf"), .section = "Installing updates"},
    {"update-check-command", &COMMAND, SETTING(update_check_command), NULL, PRIVATE,
     "In place of a preset, a host job that downloads what there is to install, and prints one name=version a line.",
     .example = "/usr/local/bin/check-firmware"},
    {"update-command", &COMMAND, SETTING(update_command), NULL, PRIVATE,
     "The host job that installs it. It gets those lines on its standard input.",
     .example = "/usr/local/bin/install-firmware"},
    {"update-period", &DURATION, SETTING(update_period), "6h", PUBLIC,
     "The time between checks for updates. The fleet's checks are spread over it.", .least = 100 * MILLISECONDS},

    {"time-zone", &TIME_ZONE, SETTING(calendar), "UTC", PUBLIC,
     "The zone of days, times, windows and freezes.", .example = "Europe/Berlin",
     .section = "When may it happen?"},
    {"reboot-days", &WEEKDAYS, DRAFT(days), "su,mo,tu,we,th,fr,sa", PUBLIC,
     "Reboot only on these days.", .example = "mon-thu,sat", .repetition = BY_COMMAS},
    {"start-time", &TIME_OF_DAY, DRAFT(start_time), "0:00", PUBLIC,
     "Reboot only from this time of day.", .example = "22:00"},
    {"end-time", &TIME_OF_DAY, DRAFT(end_time), "23:59:59", PUBLIC,
     "Reboot only until this time of day.", .example = "5:30am"},
    {"window", &WINDOW, SETTING(calendar), NULL, PUBLIC,
     "Reboot only inside such a window, in place of the three flags above. One that runs overnight ends on "
     "the next day.", .example = "2nd tue 22:00-04:00", .repetition = BY_LINES},
    {"freeze", &FREEZE, SETTING(calendar), NULL, PUBLIC,
     "Do not reboot on these dates. Without a year, they hold every year.",
     .example = "2026-12-20..2027-01-05", .repetition = BY_COMMAS},
    {"require-approval", &SWITCH, SETTING(require_approval), "false", PUBLIC,
     "Wait for rota.reboot/approved on the Node, which is good for one reboot."},

    {"blocking-pod-selector", &SELECTOR, SETTING(blocking_pod_selectors), NULL, PUBLIC,
     "Wait while an unfinished pod on this node matches.", .example = "app=backup,stage in (copy,check)",
     .repetition = BY_LINES, .section = "What holds it back?"},
    {"max-unavailable", &SHARE, SETTING(max_unavailable), NULL, PUBLIC,
     "Wait if more nodes than this would be not Ready or cordoned, for any reason. Without it, a small "
     "cluster keeps half of its nodes Ready while one is down.", .example = "10%"},
    {"prometheus-url", &WEB_URL, DRAFT(prometheus.endpoint.url), NULL, IF_ORIGIN,
     "Wait while this Prometheus has active alerts, or cannot say.", .example = "http://prometheus.monitoring:9090"},
    {"prometheus-token-file", &FILE_PATH, DRAFT(prometheus.endpoint.token_file), NULL, PUBLIC,
     "A file with a bearer token for Prometheus, read for each query.", .example = "/secrets/token"},
    {"prometheus-ca-file", &FILE_PATH, DRAFT(prometheus.endpoint.ca_file), NULL, PUBLIC,
     "Trust only these authorities for Prometheus.", .example = "/secrets/ca.crt"},
    {"prometheus-header", &HEADER, DRAFT(prometheus.endpoint.headers), NULL, PRIVATE,
     "An extra header for Prometheus.", .example = "X-Scope-OrgID: platform", .repetition = BY_LINES},
    {"alert-filter-regexp", &ALERT_FILTER, DRAFT(prometheus.alerts.filter), NULL, PUBLIC,
     "Ignore alerts in whose name this occurs.", .example = "^CPUThrottling"},
    {"alert-filter-match-only", &SWITCH, DRAFT(prometheus.alerts.match_only), "false", PUBLIC,
     "Turn the filter around: ignore all other alerts."},
    {"alert-firing-only", &SWITCH, DRAFT(prometheus.alerts.firing_only), "false", PUBLIC,
     "Ignore pending alerts."},
    {"alert-liveness-query", &QUERY_OR_OFF, SETTING(liveness_query), "count(up offset 2m)", PUBLIC,
     "Believe that no alert or query blocks only while this has a result, since a Prometheus that has lost its "
     "data reports nothing too. off believes it always."},
    {"blocking-query", &QUERY, SETTING(blocking_queries), NULL, PUBLIC,
     "Wait while this query returns any series.", .example = "ceph_health_status > 0", .repetition = WHOLE},

    {"concurrency", &CONCURRENCY, SETTING(concurrency), "1", PUBLIC,
     "How many nodes of the pool may be in a cycle at once. A percentage of the pool's nodes is rounded down, to "
     "at least 1. The lock can hold 500.", .example = "25%", RANGE(1, CONCURRENCY_MAX),
     .section = "How many at once, and in what order?"},
    {"pool", &POOL, SETTING(pool), NULL, PUBLIC,
     "The name of this DaemonSet's pool. Pools share one lock, and each has its own concurrency. Unset, the node "
     "counts in every pool.", .example = "storage"},
    {"priority", &NUMBER, SETTING(priority), "0", PUBLIC,
     "Higher goes first. The Node's label or annotation rota.reboot/priority replaces it.",
     RANGE(-PRIORITY_MAX, PRIORITY_MAX)},
    {"canary-soak", &DURATION, SETTING(canary_soak), "0", PUBLIC,
     "The first node of the pool to get a kernel or an update must stay healthy for this long before others follow, "
     "and its failure halts the rollout. 0 has no canaries. Installing updates implies 2m.", .example = "30m"},
    {"topology-key", &LABEL_KEY, SETTING(topology_key), NULL, PUBLIC,
     "Nodes that are down together share this label's value.", .example = "topology.kubernetes.io/zone"},
    {"ds-name", &OBJECT_NAME, SETTING(ds_name), "kured", PUBLIC,
     "The DaemonSet that holds the lock."},
    {"ds-namespace", &NAMESPACE, SETTING(ds_namespace), "kube-system", PUBLIC,
     "Its namespace."},
    {"lock-annotation", &ANNOTATION_KEY, SETTING(lock_annotation), "weave.works/kured-node-lock", PUBLIC,
     "Its annotation that is the lock."},
    {"lock-ttl", &DURATION, SETTING(lock_ttl), "0", PUBLIC,
     "Count a holder as failed, and free its slot, after this long. 0 is never.", .example = "2h"},
    {"lock-release-delay", &DURATION, SETTING(lock_release_delay), "0", PUBLIC,
     "Keep the slot for this long after a reboot, which spaces reboots out.", .example = "10m"},
    {"daemonset-ready-timeout", &DURATION, SETTING(daemonset_ready_timeout), "5m", PUBLIC,
     "How long a node and its pods get to be as healthy as before, after the uncordon and on probation. 0 waits for nothing."},
    {"health-check", &HEALTH_CHECK, SETTING(health_checks), NULL, PUBLIC,
     "Keep the slot until these objects are as healthy as before. Longhorn, Rook and CloudNativePG are built in, unless one value is off.",
     .example = "kafkas.kafka.strimzi.io:status.conditions.Ready=True", .repetition = BY_LINES},
    {"max-failed-nodes", &NUMBER, SETTING(max_failed_nodes), "1", PUBLIC,
     "Halt the rollout when more nodes than this have failed.", RANGE(0, NODES_MAX)},
    {"max-consecutive-reboots", &NUMBER, SETTING(max_consecutive_reboots), "3", PUBLIC,
     "Stop a node whose host still asks for a reboot after this many in a row. 0 is never.", RANGE(0, 1000)},

    {"skip-drain", &SWITCH, SETTING(skip_drain), "false", PUBLIC,
     "Evict nothing, as a one-node cluster may need.", .section = "The drain"},
    {"drain-delay", &DURATION, SETTING(drain_delay), "0", PUBLIC,
     "Wait this long between the pre-reboot labels and the cordon.", .example = "30s"},
    {"drain-timeout", &DURATION, SETTING(drain_timeout), NULL, PUBLIC,
     "Give the drain up after this long. 0 waits for ever. Unset, a drain is rolled back after 30m without "
     "progress, and never forced.", .example = "1h"},
    {"drain-grace-period", &NUMBER, SETTING(drain_grace_period), "-1", PUBLIC,
     "Seconds that each pod gets to stop. If negative, the pod's own.", .example = "60",
     RANGE(-SECONDS_MAX, SECONDS_MAX)},
    {"drain-pod-selector", &SELECTOR, SETTING(drain_pod_selector), NULL, PUBLIC,
     "Evict only the pods that match.", .example = "app!=storage"},
    {"drain-wait-selector", &SELECTOR, SETTING(drain_wait_selectors), NULL, PUBLIC,
     "Let the pods that match finish on the cordoned node, before any other is evicted.", .example = "job-name",
     .repetition = BY_LINES},
    {"drain-wait-timeout", &DURATION, SETTING(drain_wait_timeout), "1h", PUBLIC,
     "Roll back if they have not finished this long after the cordon. 0 waits for ever."},
    {"replica-ready-timeout", &DURATION, SETTING(replica_ready_timeout), "5m", PUBLIC,
     "How long a replica gets to become Ready, while a workload with no budget keeps its last Ready one, or a "
     "StatefulSet its other members. 0 keeps none."},
    {"surge-single-replicas", &SWITCH, SETTING(surge_single_replicas), "false", PUBLIC,
     "Move a Deployment of one replica by restarting its rollout, so that the new pod is Ready before the old "
     "one goes."},
    {"skip-wait-for-delete-timeout", &NUMBER, SETTING(skip_wait_for_delete_timeout), "0", PUBLIC,
     "Stop waiting for a pod that should have been gone this many seconds ago. 0 is never.", .example = "60",
     RANGE(0, SECONDS_MAX)},
    {"volume-detach-timeout", &DURATION, SETTING(volume_detach_timeout), "0", PUBLIC,
     "After the drain, wait for up to this long for volumes to detach. 0 does not wait.", .example = "2m"},
    {"force-reboot", &SWITCH, SETTING(force_reboot), "false", PUBLIC,
     "Reboot even if the drain is not done when --drain-timeout passes, and "
     "evict the pods that are waited for when --drain-wait-timeout does."},

    {"reboot-method", &CHOICE, SETTING(reboot_method), "systemd", PUBLIC,
     "How to reboot. --reboot-command alone implies command.", CHOICES("systemd", "command", "signal"),
     .section = "The reboot"},
    {"reboot-command", &COMMAND, SETTING(reboot_command), "/bin/systemctl reboot", PRIVATE,
     "The host command of the method command."},
    {"reboot-signal", &NUMBER, SETTING(reboot_signal), "39", PUBLIC,
     "What the method signal sends to PID 1. 39 is SIGRTMIN+5 on a host with glibc.", RANGE(1, 64)},
    {"reboot-delay", &DURATION, SETTING(reboot_delay), "0", PUBLIC,
     "Wait this long between the drain and the reboot.", .example = "30s"},
    {"reboot-timeout", &DURATION, SETTING(reboot_timeout), "30m", PUBLIC,
     "Roll back if the host is still up this long after the request, and has no reboot queued.", POSITIVE},
    {"trial-boot", &SWITCH, SETTING(trial_boot), "false", PUBLIC,
     "Boot a new kernel once, and go back to the old one unless the node passes. It changes the host's GRUB or "
     "systemd-boot."},

    {"pre-drain-hook", &HOOK, SETTING(hooks[HOOK_PRE_DRAIN]), NULL, PRIVATE,
     "A URL to POST to, or a host command, before the cordon. A failure vetoes the cycle.",
     .example = "https://ops.example.com/pre-drain", .section = "Hooks"},
    {"pre-reboot-hook", &HOOK, SETTING(hooks[HOOK_PRE_REBOOT]), NULL, PRIVATE,
     "The same after the drain. A failure rolls the cycle back.", .example = "/usr/local/bin/set-noout"},
    {"verify-hook", &HOOK, SETTING(hooks[HOOK_VERIFY]), NULL, PRIVATE,
     "The same after the boot. The node stays cordoned until it passes.", .example = "/usr/local/bin/mounts-are-back"},
    {"verify-timeout", &DURATION, SETTING(verify_timeout), "10m", PUBLIC,
     "A node has failed if its verify hook has not passed this long after the boot.", POSITIVE},
    {"post-reboot-hook", &HOOK, SETTING(hooks[HOOK_POST_REBOOT]), NULL, PRIVATE,
     "The same after the uncordon. The slot is kept until it passes.", .example = "/usr/local/bin/storage-healthy"},
    {"rollback-hook", &HOOK, SETTING(hooks[HOOK_ROLLBACK]), NULL, PRIVATE,
     "The same after a cycle that ends without a reboot. It is repeated until it passes.", .example = "/usr/local/bin/unset-noout"},
    {"hook-timeout", &DURATION, SETTING(hook_timeout), "1m", PUBLIC,
     "The time limit of one run of a hook.", POSITIVE},

    {"pre-reboot-node-labels", &LABELS, SETTING(pre_reboot_labels), NULL, PUBLIC,
     "Labels that the Node has from before the cordon until it is restored.", .example = "maintenance=true",
     .repetition = BY_COMMAS, .section = "Labels, taints and annotations"},
    {"post-reboot-node-labels", &LABELS, SETTING(post_reboot_labels), NULL, PUBLIC,
     "Labels to set after a reboot.", .example = "maintenance=false", .repetition = BY_COMMAS},
    {"prefer-no-schedule-taint", &TAINT_KEY, SETTING(prefer_no_schedule_taint), NULL, PUBLIC,
     "The key of a PreferNoSchedule taint for a node that waits inside its window.",
     .example = "weave.works/kured-node-reboot"},
    {"annotate-nodes", &SWITCH, SETTING(annotate_nodes), "false", PUBLIC,
     "Write the annotations weave.works/kured-reboot-in-progress and "
     "weave.works/kured-most-recent-reboot-needed."},
    {"exclude-from-load-balancers", &SWITCH, SETTING(exclude_from_load_balancers), "false", PUBLIC,
     "Take the node out of external load balancers during its cycle."},

    {"notify-url", &NOTIFY_URL, SETTING(notify_targets), NULL, PRIVATE,
     "Where to send notifications: a shoutrrr URL, or a Slack, Discord or Teams webhook.",
     .example = "ntfy://ntfy.example.com/reboots", .repetition = OVERRIDDEN, .section = "Notifications"},
    {"notify-level", &CHOICE, SETTING(notify_level), "all", PUBLIC,
     "all sends three messages for each reboot, summary one at a rollout's start and one at its end, and warnings "
     "neither. Warnings are always sent.", CHOICES("all", "summary", "warnings")},
    {"slack-hook-url", &WEB_URL, DRAFT(slack_hook_url), NULL, PRIVATE,
     "A Slack webhook, used when there is no --notify-url.", .example = "https://hooks.slack.com/services/A/B/C"},
    {"slack-username", &TEXT, DRAFT(slack_username), NULL, PUBLIC,
     "The sender's name for --slack-hook-url. Unset, the webhook's own.", .example = "rota"},
    {"slack-channel", &TEXT, DRAFT(slack_channel), NULL, PUBLIC,
     "The channel for --slack-hook-url. Unset, the webhook's own.", .example = "#reboots"},
    {"message-template-drain", &TEMPLATE, SETTING(template_drain), "Draining node %s", PUBLIC,
     "The message before a drain. %s is the node's name."},
    {"message-template-reboot", &TEMPLATE, SETTING(template_reboot), "Rebooting node %s", PUBLIC,
     "The message before a reboot."},
    {"message-template-uncordon", &TEMPLATE, SETTING(template_uncordon),
     "Node %s rebooted & uncordoned successfully!", PUBLIC, "The message when the node is back."},
    {"stall-after", &DURATION, SETTING(stall_after), "15m", PUBLIC,
     "Warn once of a drain or a boot that takes this long. 0 is never."},

    {"alertmanager-url", &WEB_URL, SETTING(alertmanager.url), NULL, PRIVATE,
     "Silence the node's alerts in this Alertmanager during its cycle.",
     .example = "http://alertmanager-operated.monitoring:9093", .section = "Silences"},
    {"alertmanager-token-file", &FILE_PATH, SETTING(alertmanager.token_file), NULL, PUBLIC,
     "A file with a bearer token for Alertmanager, read for each request.", .example = "/secrets/token"},
    {"alertmanager-ca-file", &FILE_PATH, SETTING(alertmanager.ca_file), NULL, PUBLIC,
     "Trust only these authorities for Alertmanager.", .example = "/secrets/ca.crt"},
    {"alertmanager-header", &HEADER, SETTING(alertmanager.headers), NULL, PRIVATE,
     "An extra header for Alertmanager.", .example = "X-Scope-OrgID: platform", .repetition = BY_LINES},
    {"silence", &SILENCE, SETTING(silences), NULL, PUBLIC,
     "The matchers of one silence, in which %s is the node's name. Unset, the alerts whose node or instance is this "
     "node are silenced.", .example = "alertname=TargetDown, job=node-exporter", .repetition = BY_LINES},
    {"silence-duration", &DURATION, SETTING(silence_duration), "30m", PUBLIC,
     "A silence ends this long after the agent has last renewed it, as when the node does not come back.",
     .least = 3 * SECONDS},
};
/* clang-format on */

const size_t FLAG_COUNT = ARRAY_SIZE(FLAGS);

const Flag *flag_find(const char *name)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT)
        if (streq(flag->name, name))
            return flag;
    return NULL;
}

bool flag_is_for_prometheus(const Flag *flag)
{
    return after_prefix(flag->name, "prometheus-") || after_prefix(flag->name, "alert-") ||
           streq(flag->name, "blocking-query");
}

VariableName flag_variable(const Flag *flag)
{
    VariableName name;
    TEXT_FORMAT(name.text, "KURED_%s", flag->name);
    for (char *at = name.text; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    return name;
}
