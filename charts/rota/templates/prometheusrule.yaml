{{- if (.Values.alerts).create -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "rota.monitoringMetadata" (list . .Values.alerts dict) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
