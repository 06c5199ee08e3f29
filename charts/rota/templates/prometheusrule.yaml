{{- if (.Values.alerts).create -}}
{{- /* A soak, a release delay and a wait for jobs are no stall. Helm reads a duration only by adding it to a date. */ -}}
{{- $start := toDate "2006" "2000" -}}
{{- $longest := 0 -}}
{{- $found := dict -}}
{{- include "rota.roots" (list . $found) -}}
{{- range $found.roots -}}
  {{- $settings := include "rota.settings" . | fromJson -}}
  {{- $end := $start | dateModify (get $settings "canary-soak" | include "rota.withoutDays") | dateModify (get $settings "lock-release-delay" | include "rota.withoutDays") -}}
  {{- if get $settings "drain-wait-selector" }}{{ $end = dateModify (get $settings "drain-wait-timeout" | default "1h" | include "rota.withoutDays") $end }}{{ end -}}
  {{- $longest = sub (unixEpoch $end) (unixEpoch $start) | max $longest -}}
{{- end -}}
{{- $stalledAfter := printf "for: %ds" (add 3600 $longest) -}}
{{- $rules := .Files.Get "files/alerts.yaml" | replace "for: 1h  # plus --lock-release-delay, --canary-soak and any wait for jobs" $stalledAfter -}}
{{- with .Values.alerts.runbookBaseUrl -}}
  {{- $rules = replace "runbook_url: docs/runbooks" (print "runbook_url: " (trimSuffix "/" .)) $rules -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "rota.monitoringMetadata" (list . .Values.alerts dict) | nindent 2 }}
spec: {{- $rules | nindent 2 }}
{{- end }}
