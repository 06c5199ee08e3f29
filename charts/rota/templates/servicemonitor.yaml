{{- if (.Values.metrics).create -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "rota.monitoringMetadata" (list . .Values.metrics dict) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "rota.selectorLabels" . | nindent 6 }}
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  endpoints:
    - port: metrics
      path: /metrics
      honorLabels: true
      {{- with .Values.metrics.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with .Values.metrics.scrapeTimeout }}
      scrapeTimeout: {{ quote . }}
      {{- end }}
{{- end }}
