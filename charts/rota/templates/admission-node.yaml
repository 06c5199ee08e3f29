{{- if include "rota.hasPolicy" . -}}
{{- /* One service account serves every pool. */}}
{{- $all := dict }}
{{- include "rota.roots" (list . $all) }}
{{- $labels := list "rota.reboot/probation" }}
{{- $taints := list "rota.reboot/unhealthy" }}
{{- range $all.roots }}
{{- $labels = concat $labels (include "rota.managedLabels" . | fromJsonArray) }}
{{- $taints = append $taints (include "rota.knownSetting" (list . "prefer-no-schedule-taint") | splitList ":" | first) }}
{{- end -}}
{{ include "rota.policy" (dict "root" . "suffix" "node" "group" "" "resources" (list "nodes" "nodes/status")) }}
    {{- include "rota.comparison" (list "Status" "status") | nindent 4 }}

    # A cycle that began under other settings must still be undone, so what the Node's own records
    # name stays open. To keep that from being a way in, a record may only gain what is open already.
    {{- range $age := list "old" "new" }}
    - name: {{ $age }}RecordedLabels
      expression: >-
        variables.{{ $age }}Annotations[?'rota.reboot/undo'].orValue('')
        .find('"labels":[{][^}]*').replace('"labels":{', '')
        .findAll('"[^"]+":').map(k, k.substring(1, size(k) - 2))
    - name: {{ $age }}RecordedTaint
      expression: >-
        variables.{{ $age }}Annotations[?'rota.reboot/notice'].orValue('')
        .find('"taint":"[^"]*').replace('"taint":"', '')
    {{- end }}
    - name: openLabels
      expression: >-
        {{ uniq $labels | toJson }} + variables.oldRecordedLabels
    - name: taints
      expression: {{ uniq $taints | toJson | toJson }}

    - name: forAutoscalers
      expression: "['rota.reboot/kept', 'cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt']"

    # Operators grant these. An agent may only use them up.
    - name: grants
      expression: "['rota.reboot/approved', 'rota.reboot/requested', 'rota.reboot/excused']"
    - name: strayLabels
      expression: >-
        variables.changedLabels.filter(k,
          !(k in variables.openLabels || k in variables.grants && !(k in variables.newLabels)))
        + variables.newRecordedLabels.filter(k, !(k in variables.openLabels))
    - name: strayAnnotations
      expression: >-
        variables.changedAnnotations.filter(k,
          !(k in variables.grants && !(k in variables.newAnnotations)) && !(k in [
            'rota.reboot/undo', 'rota.reboot/history', 'rota.reboot/notice', 'rota.reboot/ticket',
            'rota.reboot/update',
            'weave.works/kured-reboot-in-progress', 'weave.works/kured-most-recent-reboot-needed']
            + variables.forAutoscalers))
    - name: oldTaints
      expression: variables.oldSpec.?taints.orValue([])
    - name: newTaints
      expression: variables.newSpec.?taints.orValue([])
    - name: strayTaints
      expression: >-
        variables.newTaints.filter(t, !(t in variables.oldTaints)
          && !(t.effect == 'PreferNoSchedule' && t.key in variables.taints)).map(t, string(t.key))
        + variables.oldTaints.filter(t, !(t in variables.newTaints)
          && !(t.effect == 'PreferNoSchedule' && t.key in variables.taints + [variables.oldRecordedTaint])).map(t, string(t.key))
        + [variables.newRecordedTaint].filter(k, !(k in variables.taints + ['', variables.oldRecordedTaint]))
    - name: straySpec
      expression: variables.changedSpec.filter(k, !(k in ['unschedulable', 'taints']))
    - name: strayStatus
      expression: variables.changedStatus.filter(k, k != 'conditions')
    # The conditions of KEP-5683 are shared. Those that another tool has set stay as they are.
    {{- range $age := list "old" "new" }}
    - name: {{ $age }}ConditionsOfOthers
      expression: >-
        variables.{{ $age }}Status.?conditions.orValue([]).filter(c, c.type != 'RebootRequired'
          && !(c.type in ['MaintenancePlanned', 'DrainInProgress', 'Drained', 'MaintenanceInProgress']
            && (c.status != 'True' || c.?reason.orValue('') == 'Rota')))
    {{- end }}
  validations:
    - expression: >-
        object.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
        || variables.byUninstallHook
          && variables.changedAnnotations.all(k, k in variables.forAutoscalers)
          && (size(variables.changedAnnotations) == 0
            || 'rota.reboot/kept' in variables.oldAnnotations && !('rota.reboot/kept' in variables.newAnnotations))
          && variables.changedLabels.all(k, k == 'rota.reboot/probation' && !(k in variables.newLabels))
          && variables.changedSpec.all(k, k == 'taints')
          && variables.newTaints.all(t, t in variables.oldTaints)
          && variables.oldTaints.all(t, t in variables.newTaints || t.key == 'rota.reboot/unhealthy')
          && (size(variables.changedStatus) == 0
            || !variables.newStatus.?conditions.orValue([]).exists(c,
              c.type == 'RebootRequired' || c.?reason.orValue('') == 'Rota'))
      message: a rota agent may change only the Node that it runs on
    {{- include "rota.denyAny" (list "strayMetadata" "change the metadata field") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayLabels" "change the label") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayAnnotations" "change the annotation") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayTaints" "change the taint") | nindent 4 }}
    {{- include "rota.denyAny" (list "straySpec" "change the spec field") | nindent 4 }}
    {{- include "rota.denyAny" (list "strayStatus" "change the status field") | nindent 4 }}
    - expression: variables.newConditionsOfOthers == variables.oldConditionsOfOthers
      message: a rota agent may change no condition but RebootRequired and its own of KEP-5683
{{- end }}
