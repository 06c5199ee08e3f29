{{- /* Outside kube-system, GKE admits the two system priority classes only where a quota names them. */}}
{{- $isGKE := or (contains "-gke" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}
{{- $create := (.Values.resourceQuota).create }}
{{- $classes := list }}
{{- range prepend (.Values.pools | default list) .Values }}
{{- if hasPrefix "system-" (.priorityClassName | default "") }}{{ $classes = append $classes .priorityClassName | uniq }}{{ end }}
{{- end }}
{{- if and (kindIs "bool" $create | ternary $create $isGKE) $classes (ne .Release.Namespace "kube-system") -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "rota.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
spec:
  hard:
    pods: 1M  # It is here to admit, not to limit.
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: {{ toJson $classes }}
{{- end }}
