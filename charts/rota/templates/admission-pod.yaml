{{- if include "rota.hasPolicy" . -}}
{{- /* The role covers only this namespace, so the status of other pods is spared the policy. */ -}}
{{ include "rota.policy" (dict "root" . "suffix" "pod" "group" "" "resources" (list "pods/status") "namespace" .Release.Namespace) }}
    {{- include "rota.comparison" (list "Status" "status") | nindent 4 }}
    - name: strayAnnotations
      expression: variables.changedAnnotations.filter(k, k != 'rota.reboot/settings')
  validations:
    - expression: dyn(object).metadata.uid in request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([])
      message: a rota agent may change only its own pod
    {{- include "rota.denyAny" (list "strayMetadata" "change the metadata field") | nindent 4 }}
    {{- include "rota.denyAny" (list "changedLabels" "change the label") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayAnnotations" "change the annotation") | nindent 4 }}
    {{- include "rota.denyAny" (list "changedStatus" "change the status field") | nindent 4 }}
{{- end }}
