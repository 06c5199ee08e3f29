{{- if (.Values.serviceAccount).create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "rota.accountName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rota.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.extraAnnotations }}
  annotations: {{- include "rota.textMap" . | nindent 4 }}
  {{- end }}
{{- end }}
