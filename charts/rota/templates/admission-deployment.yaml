{{- if and (include "rota.hasPolicy" .) (include "rota.surges" .) -}}
{{ include "rota.policy" (dict "root" . "suffix" "deployment" "group" "apps" "resources" (list "deployments")) }}
    {{- include "rota.comparison" (list "Template" "spec.?template") | nindent 4 }}
    {{- include "rota.comparison" (list "PodMetadata" "spec.?template.?metadata") | nindent 4 }}
    {{- include "rota.comparison" (list "PodAnnotations" "spec.?template.?metadata.?annotations") | nindent 4 }}
    - name: straySpec
      expression: >-
        variables.changedSpec.filter(k, k != 'template') + variables.changedTemplate.filter(k, k != 'metadata')
        + variables.changedPodMetadata.filter(k, k != 'annotations')
    - name: strayAnnotations
      expression: >-
        variables.changedAnnotations + variables.changedPodAnnotations.filter(k, k != 'kubectl.kubernetes.io/restartedAt')
  validations:
    {{- include "rota.denyAny" (list "straySpec" "change the spec field") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayMetadata" "change the metadata field") | nindent 4 }}
    {{- include "rota.denyAny" (list "changedLabels" "change the label") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayAnnotations" "change the annotation") | nindent 4 }}
{{- end }}
