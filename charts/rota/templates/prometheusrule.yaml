{{- if (.Values.alerts).create -}}
{{- /* A node cools for its soak and its release delay, which is no stall. Helm reads a duration only by adding it to a date. */ -}}
{{- $start := toDate "2006" "2000" -}}
{{- $longest := 0 -}}
{{- $found := dict -}}
{{- include "rota.roots" (list . $found) -}}
{{- range $found.roots -}}
  {{- $settings := include "rota.settings" . | fromJson -}}
  {{- $end := $start | dateModify (get $settings "canary-soak") | dateModify (get $settings "lock-release-delay") -}}
  {{- $longest = sub (unixEpoch $end) (unixEpoch $start) | max $longest -}}
{{- end -}}
{{- $stalledAfter := printf "for: %ds" (add 3600 $longest) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "rota.monitoringMetadata" (list . .Values.alerts dict) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "for: 1h  # plus --lock-release-delay and --canary-soak" $stalledAfter | nindent 2 }}
{{- end }}
