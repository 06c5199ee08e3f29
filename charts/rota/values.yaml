# Most clusters need only the image and the first ten settings of `configuration`.
# Every key of kured's chart 6.1.0 keeps its name here.

image:
  # No image is published: build one with `./dev image`, push it, and name it here.
  repository: localhost/rota
  tag: ""  # default: the chart's appVersion
  digest: ""  # sha256:...
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each key is the flag of the same name: lockTtl is --lock-ttl. An empty value leaves the agent's
# default, which is given in brackets. $(NAME) stands for a variable of extraEnvVars.
configuration:
  # The settings that most people need. docs/flags.md says more about each.
  window: []  # when nodes may reboot, such as ["mon-thu 2am-5am"] [at any time]
  timeZone: ""  # the zone of the windows, such as Europe/Berlin [UTC]
  sentinelPreset: ""  # how the host asks for a reboot: debian, ubuntu, rhel, suse, flatcar, kernel or a list with commas [rebootSentinel]
  concurrency: 1  # how many nodes of a pool go at once: N or N%
  canarySoak: ""  # the first node goes alone, and must stay healthy for this long, such as 30m [0: no canaries; 2m with updates]
  prometheusUrl: ""  # no node starts while this Prometheus has active alerts
  notifyUrl: ""  # where to send messages: one URL or a list. It is a secret, so prefer KURED_NOTIFY_URL in extraEnvVars
  updatePreset: ""  # apt or dnf: rota also installs the updates, on the drained node [off]
  trialBoot: false  # go back from a kernel that fails; it changes the host's boot loader
  dryRun: false  # report what would happen, and never lock, taint, cordon or reboot

  # Is a reboot needed?
  rebootSentinel: /var/run/reboot-required  # a file on the host
  useRebootSentinelHostPath: true  # not a flag: mount that file's folder from the host
  rebootSentinelCommand: ""  # a host command that replaces the file; exit 0 means yes
  sentinelTimeout: ""  # limit of a sentinel command [1m]
  period: ""  # time between checks [1m]
  maxUptime: ""  # a reboot is also needed after this long, such as 30d [0: never]

  # Installing updates: see updatePreset above
  updateCheckCommand: ""  # in place of a preset: it prints one name=version a line
  updateCommand: ""  # and this installs those lines, from its standard input
  updatePeriod: ""  # time between checks [6h]

  # When may it happen? The first three are kured's, and cannot be mixed with window.
  rebootDays: []  # [every day]
  startTime: ""  # keep the quotes: YAML reads a bare 0030 as 24 [0:00]
  endTime: ""  # [23:59:59]
  freeze: []  # dates and ranges with no reboots
  requireApproval: false  # wait for the label rota.reboot/approved

  # What holds it back?
  blockingPodSelector: []  # pods on the node that match a selector
  prometheusTokenFile: ""  # a path in the pod; see volumes
  prometheusCaFile: ""
  prometheusHeader: []  # "Name: value"
  alertFilterRegexp: ""  # names of alerts to ignore, besides rota's own, Watchdog and InfoInhibitor
  alertFilterMatchOnly: false  # ignore all but those
  alertFiringOnly: false  # ignore pending alerts
  alertLivenessQuery: ""  # must have a result before "nothing blocks" is believed, or off [count(up offset 2m)]
  blockingQuery: []  # PromQL that returns anything
  maxUnavailable: ""  # N or N% of nodes not Ready or cordoned, for any reason

  # How many at once, and in what order?
  priority: ""  # higher goes first; a Node's label rota.reboot/priority replaces it [0]
  topologyKey: ""  # nodes that are down together share this label's value
  lockAnnotation: ""  # [weave.works/kured-node-lock]
  lockTtl: 0  # a holder counts as failed after this long; 0 is never
  lockReleaseDelay: 0  # rest between one node and the next
  daemonsetReadyTimeout: ""  # how long a node and its pods get to be as healthy as before; 0 waits for nothing [5m]
  healthCheck: []  # RESOURCE:PATH=VALUE to wait for beside Longhorn, Rook and CloudNativePG, or off for none of those
  maxFailedNodes: ""  # nodes that may fail before the rollout halts [1]
  maxConsecutiveReboots: ""  # reboots that may leave the sentinel standing [3]

  # The drain
  skipDrain: false
  drainDelay: 0
  drainTimeout: ""  # 0 waits for ever [roll back after 30m with no progress]
  drainGracePeriod: ""  # seconds; 0 kills pods at once [each pod's own]
  drainPodSelector: ""  # [all pods]
  drainWaitSelector: []  # pods that may finish on the cordoned node, before any other is evicted
  drainWaitTimeout: ""  # roll back if they have not; 0 waits for ever [1h]
  replicaReadyTimeout: ""  # how long a replacement gets, while its workload's last Ready replica stays; 0 keeps none [5m]
  surgeSingleReplicas: false  # move a Deployment of one replica by restarting it; grants that right
  skipWaitForDeleteTimeout: ""  # seconds after which a terminating pod is ignored [never]
  volumeDetachTimeout: ""  # wait for volumes to detach [0: do not wait]
  forceReboot: false  # reboot even if the drain is not done within drainTimeout

  # The reboot. The pod gets the privileges that the method needs.
  rebootMethod: ""  # systemd, command or signal [systemd, or command if rebootCommand is set]
  rebootCommand: ""  # [/bin/systemctl reboot]
  rebootSignal: ""  # [39]
  rebootDelay: ""  # between the drain and the reboot [0]
  rebootTimeout: ""  # roll back if no reboot comes [30m]

  # Hooks: an http(s) URL or a host command
  preDrainHook: ""
  preRebootHook: ""
  verifyHook: ""  # after the boot; the node stays cordoned until it passes
  verifyTimeout: ""  # a node counts as failed if its verify hook takes longer to pass [10m]
  postRebootHook: ""  # after the uncordon
  rollbackHook: ""  # after a cycle that ends without a reboot
  hookTimeout: ""  # [1m]

  # Labels, taints and annotations
  preRebootNodeLabels: []  # key=value
  postRebootNodeLabels: []
  preferNoScheduleTaint: ""  # the key of a taint for nodes that wait
  annotateNodes: false  # kured's weave.works/* annotations
  excludeFromLoadBalancers: false

  # Reporting. Whoever can read the DaemonSet can read these: put URLs in a Secret (extraEnvVars).
  clusterName: ""  # a name for notifications, hooks and silences
  notifyLevel: ""  # all, summary or warnings [all]
  slackHookUrl: ""  # the three slack* values are Helm templates
  slackChannel: ""
  slackUsername: ""
  messageTemplateDrain: ""  # %s is the node's name
  messageTemplateReboot: ""
  messageTemplateUncordon: ""
  stallAfter: ""  # warn of a drain or a boot that takes this long [15m]
  logFormat: text  # or json
  metricsHost: ""  # [every address]
  metricsPort: 8080

  # Silences during a node's cycle
  alertmanagerUrl: ""
  alertmanagerTokenFile: ""  # a path in the pod; see volumes
  alertmanagerCaFile: ""
  alertmanagerHeader: []  # "Name: value"
  silence: []  # the matchers of each, with %s for the node's name [alerts whose node or instance it is]
  silenceDuration: ""  # how long one outlasts an agent that is gone [30m]

# Groups of nodes with values of their own, each in one more DaemonSet. See docs/rollouts.md.
pools: []
#  - name: storage
#    nodeSelector: {example.com/role: storage}
#    configuration: {concurrency: 1, priority: 5}

nameOverride: ""  # "kured" takes over the objects of a kured release
fullnameOverride: ""

# Flags by name, such as `period: 5m`. They override `configuration`.
extraArgs: {}

# KURED_* variables override flags.
extraEnvVars: []
#  - name: KURED_NOTIFY_URL
#    valueFrom:
#      secretKeyRef: {name: rota, key: notify-url}

# Run as a user other than root. Every host needs that user and a polkit rule: see docs/security.md.
nonRoot:
  enabled: false
  uid: 65532

# Make the pod privileged although the chart sees no host command, as when a hook comes from a Secret.
hostCommands: false

# Laid over the context that the chart works out from the method, the commands and the hooks. Your own
# appArmorProfile and seLinuxOptions go here, in place of Unconfined and spc_t: see docs/security.md.
containerSecurityContext: {}

rbac:
  create: true
  # Also grant what kured needs, for nodes that still run it. Default: if the name contains "kured".
  allowKured: null
  # Grant medik8s's Leases. Default: if the namespace medik8s-leases exists.
  medik8s: null

serviceAccount:
  create: true
  name: ""
  extraAnnotations: {}

# From Kubernetes 1.30: an agent may change only rota's fields, on its own Node and DaemonSet.
admissionPolicy:
  create: true

# `helm uninstall` first pauses the fleet and waits until no node is in a cycle.
uninstallHook:
  create: true
  wait: 4m  # the hook's deadline is 45s later; keep that below Helm's --timeout
  inRenderedOutput: false  # print it in `helm template` too, for a tool that knows pre-delete hooks

# Admits a system priority class outside kube-system, as GKE demands. Default: on GKE.
resourceQuota:
  create: null

podSecurityPolicy:
  create: false  # true is refused: Kubernetes 1.25 removed the API

updateStrategy: RollingUpdate  # or OnDelete
maxUnavailable: 1  # agents replaced at once in a rolling update
revisionHistoryLimit: 10
dsAnnotations: {}
podAnnotations: {}
podLabels: {}
priorityClassName: system-node-critical
hostNetwork: false
dnsPolicy: ""  # default: ClusterFirstWithHostNet with hostNetwork, and otherwise ClusterFirst
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations: []  # empty: tolerate the control plane's taints
initContainers:  # a list
volumes: []
volumeMounts: []

resources:
  requests:
    cpu: 5m
    memory: 16Mi

livenessProbe:
  httpGet:
    path: /healthz
    port: metrics
  periodSeconds: 30
  timeoutSeconds: 5
  failureThreshold: 5

readinessProbe:
  httpGet:
    path: /readyz
    port: metrics
  periodSeconds: 10
  timeoutSeconds: 5

service:
  create: false
  name: ""
  type: ClusterIP
  port: 8080
  nodePort: null
  annotations: {}

# A ServiceMonitor, and the Service. Needs the Prometheus operator's CRDs.
metrics:
  create: false
  namespace: ""
  labels: {}
  interval: 60s
  scrapeTimeout: ""

# A PrometheusRule with files/alerts.yaml. Needs the Prometheus operator's CRDs.
alerts:
  create: false
  namespace: ""
  labels: {}
  # Where your people can read docs/runbooks, such as https://git.example/ops/rota/blob/main/docs/runbooks.
  runbookBaseUrl: ""  # empty: each alert's runbook_url is a path in rota's source

# A ConfigMap with files/dashboard.json, for Grafana's sidecar.
dashboard:
  create: false
  namespace: ""
  labels: {}  # empty: grafana_dashboard: "1"
  annotations: {}
