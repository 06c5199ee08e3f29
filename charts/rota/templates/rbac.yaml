{{- define "rota.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "rota.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "rota.accountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{- if (.Values.rbac).create }}
{{- $name := include "rota.fullname" . }}
{{- /* A kured pod that lost these in mid-drain could not finish, and with forceReboot would reboot at once. */}}
{{- $allowKured := kindIs "bool" .Values.rbac.allowKured | ternary .Values.rbac.allowKured (contains "kured" $name) }}
{{- $lockNamespace := include "rota.knownSetting" (list . "ds-namespace") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch{{ if $allowKured }}, get{{ end }}]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # A drain leaves a pod alone only if its DaemonSet still exists, and a verdict asks which lack a pod.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list]
  # A drain reads budgets and workloads before it evicts.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets]
    verbs: [list]
  # These tell which pods can run on no other node, and whether an autoscaler may add one.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
  # And these, which pod is the last backend of a fail-closed webhook.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # Whether medik8s is installed.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [medik8s-leases]
    verbs: [get]
  {{- range include "rota.healthResources" . | fromJsonArray }}
  {{- $parts := splitn "." 2 . }}
  - apiGroups: [{{ $parts._1 | default "" | quote }}]
    resources: [{{ quote $parts._0 }}]
    verbs: [list]
  {{- end }}
  {{- if include "rota.surges" . }}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list]
  {{- end }}
---
{{ include "rota.binding" (dict "root" . "kind" "ClusterRole" "name" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name | quote }}
  namespace: {{ $lockNamespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
rules:
  # The lock is an annotation on this DaemonSet.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ include "rota.knownSetting" (list . "ds-name") | quote }}]
    verbs: [watch, patch{{ if $allowKured }}, update{{ end }}]
---
{{ include "rota.binding" (dict "root" . "kind" "Role" "name" $name "namespace" $lockNamespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-settings
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
rules:
  # An agent publishes its settings in an annotation of its own pod.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
{{ include "rota.binding" (dict "root" . "kind" "Role" "name" (printf "%s-settings" $name) "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-events
  # Kubernetes keeps Events about Nodes here.
  namespace: default
  labels: {{- include "rota.labels" . | nindent 4 }}
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
{{ include "rota.binding" (dict "root" . "kind" "Role" "name" (printf "%s-events" $name) "namespace" "default") }}
{{- end }}
