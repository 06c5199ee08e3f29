{{- if (.Values.alerts).create -}}
{{- /* A node cools for --lock-release-delay, which is no stall. Helm reads a duration only by adding it to a date. */ -}}
{{- $start := toDate "2006" "2000" -}}
{{- $end := dateModify (get (include "rota.settings" . | fromJson) "lock-release-delay") $start -}}
{{- $stalledAfter := printf "for: %ds" (sub (unixEpoch $end) (unixEpoch $start) | add 3600) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "rota.monitoringMetadata" (list . .Values.alerts dict) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "for: 1h  # plus --lock-release-delay" $stalledAfter | nindent 2 }}
{{- end }}
