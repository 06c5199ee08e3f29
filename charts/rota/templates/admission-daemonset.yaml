{{- if include "rota.hasPolicy" . -}}
{{ include "rota.policy" (dict "root" . "suffix" "daemonset" "group" "apps" "resources" (list "daemonsets")) }}
    - name: openAnnotations
      expression: >-
        variables.byUninstallHook ? ['rota.reboot/paused'] : [
          {{ include "rota.knownSetting" (list . "lock-annotation") | toJson }},
          'rota.reboot/failed-nodes', 'rota.reboot/coordinator', 'rota.reboot/stalled',
          'rota.reboot/held-kernels', 'rota.reboot/held-updates']
    - name: strayAnnotations
      expression: variables.changedAnnotations.filter(k, !(k in variables.openAnnotations))
    - name: strayLabels
      expression: variables.changedLabels.filter(k, variables.byUninstallHook || k != 'rota.reboot/call')
    - name: halt
      expression: >-
        variables.oldAnnotations[?'rota.reboot/failed-nodes'].orValue('').find('^[{]"v":1,"haltedAt":"[^"]+",')
  validations:
    # No line of these lists takes another back.
    - expression: >-
        ['rota.reboot/held-kernels', 'rota.reboot/held-updates'].all(k,
          variables.oldAnnotations[?k].orValue('') == ''
          || (variables.newAnnotations[?k].orValue('') + '\n').startsWith(variables.oldAnnotations[k] + '\n'))
      message: a rota agent may not lift the hold of a kernel or an update; run "kubectl rota unhold" with your own credentials
    - expression: variables.newAnnotations[?'rota.reboot/failed-nodes'].orValue('').startsWith(variables.halt)
      message: a rota agent may not lift a halt; run "kubectl rota resume" with your own credentials
    {{- include "rota.denyAny" (list "changedSpec" "change the spec field") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayMetadata" "change the metadata field") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayLabels" "change the label") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayAnnotations" "change the annotation") | nindent 4 }}
{{- end }}
