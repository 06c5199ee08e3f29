{{- $service := .Values.service | default dict }}
{{- if or $service.create (.Values.metrics).create -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $service.name | default (include "rota.fullname" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
  {{- with $service.annotations }}
  annotations: {{- include "rota.textMap" . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type | default "ClusterIP" }}
  selector: {{- include "rota.agentLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ $service.port | default 8080 }}
      targetPort: {{ include "rota.knownSetting" (list . "metrics-port") }}
      {{- if $service.nodePort }}
      {{- if not (has $service.type (list "NodePort" "LoadBalancer")) }}
      {{- fail "service.nodePort needs service.type NodePort or LoadBalancer" }}
      {{- end }}
      nodePort: {{ $service.nodePort }}
      {{- end }}
{{- end }}
