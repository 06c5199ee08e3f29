{{- $hook := .Values.uninstallHook | default dict }}
{{- /* Pausing a DaemonSet that outlives this release would stop its agents for good. */}}
{{- $wanted := and (dig "create" true $hook) (include "rota.ownsLock" .) }}
{{- /*
`helm template` prints a hook as a plain Job, which would pause the fleet as soon as it is applied. Only
there does lookup give nothing at all: a cluster answers with a list, if an empty one.
*/}}
{{- if and $wanted (or $hook.inRenderedOutput (lookup "apps/v1" "DaemonSet" .Release.Namespace "")) }}
{{- $wait := $hook.wait | default "4m" }}
{{- /* The wait has its own limit. This one is for a pod that never starts. */}}
{{- $limit := contains "$(" $wait | ternary "1h" $wait }}
{{- if not (regexMatch "^(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h|d))+)$" $limit) }}
{{- fail (printf "uninstallHook.wait: %q is not a duration; write it like 90s or 4m" $wait) }}
{{- end }}
{{- $deadline := toDate "2006-01-02Z07:00" "1970-01-01Z" | mustDateModify (include "rota.withoutDays" $limit) | unixEpoch | add 45 -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "rota.uninstallName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ $deadline }}
  template:
    metadata:
      {{- /* Without the selector's name, which the DaemonSet and the Service would match. */}}
      {{- $labels := merge (dict "app.kubernetes.io/name" (include "rota.uninstallName" .) "app.kubernetes.io/instance" .Release.Name) (.Values.podLabels | default dict) }}
      labels:
        {{- include "rota.textMap" $labels | nindent 8 }}
        # Keeps the drain that this pod has come to stop from evicting it.
        rota.reboot/uninstall-hook: "true"
    spec:
      {{- include "rota.podBasics" . | nindent 6 }}
      restartPolicy: Never
      tolerations:
        {{- include "rota.tolerations" . | nindent 8 }}
        # A one-node cluster has only the cordoned node to offer.
        - key: node.kubernetes.io/unschedulable
          effect: NoSchedule
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - key: rota.reboot/cycle
                    operator: DoesNotExist
      containers:
        - name: pause
          image: {{ include "rota.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
          command: [/usr/bin/rota]
          args:
            - pause
            - uninstalling
            - --wait={{ $wait }}
            - --ds-name={{ include "rota.fullname" . }}
            - --ds-namespace={{ .Release.Namespace }}
            {{- $lock := get (include "rota.settings" . | fromJson) "lock-annotation" }}
            - {{ printf "--lock-annotation=%s" $lock | toJson }}
          {{- with include "rota.extraEnv" . }}
          env: {{- trim . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- include "rota.lockedDown" . | nindent 12 }}
            runAsNonRoot: true
            runAsUser: 65532
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
{{- end }}
