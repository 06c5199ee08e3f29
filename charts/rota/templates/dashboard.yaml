{{- if (.Values.dashboard).create -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "rota.monitoringMetadata" (list . .Values.dashboard (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  rota.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
