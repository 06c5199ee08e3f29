{{/* What the admission policies have in common. */}}

{{/* Kubernetes 1.30 has both the API and tokens that name their node. */}}
{{- define "rota.hasPolicy" -}}
{{- $wanted := dig "create" true (.Values.admissionPolicy | default dict) -}}
{{- if and $wanted (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}true{{ end -}}
{{- end -}}

{{/* A binding, and what its policy matches. Takes root, suffix, group, resources, and maybe namespace and operations. */}}
{{- define "rota.policyHead" -}}
{{- $name := printf "%s-%s" (include "rota.fullname" .root) .suffix -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "rota.labels" .root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "rota.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- with .namespace }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote . }}
    {{- end }}
    resourceRules:
      - apiGroups: [{{ quote .group }}]
        apiVersions: [v1]
        operations: [{{ .operations | default (list "UPDATE") | join ", " }}]
        resources: {{ toJson .resources }}
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ include "rota.accountName" .root }}'
{{- end -}}

{{/* The same, and the variables that compare the old object with the new. */}}
{{- define "rota.policy" -}}
{{ include "rota.policyHead" . }}
  variables:
    {{- range $name, $path := dict "Metadata" "metadata" "Labels" "metadata.?labels" "Annotations" "metadata.?annotations" "Spec" "spec" }}
    {{- include "rota.comparison" (list $name $path) | nindent 4 }}
    {{- end }}
    - name: byUninstallHook
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
        .exists(name, name.startsWith('{{ include "rota.uninstallName" .root }}-'))
    - name: strayMetadata
      expression: variables.changedMetadata.filter(k, !(k in ['labels', 'annotations', 'managedFields', 'resourceVersion', 'generation']))
{{- end -}}

{{/* The variables oldX, newX and changedX, the keys whose values differ. Takes X and a path to a map. */}}
{{- define "rota.comparison" -}}
{{- $old := printf "variables.old%s" (first .) -}}
{{- $new := printf "variables.new%s" (first .) -}}
- name: old{{ first . }}
  expression: dyn(oldObject).?{{ last . }}.orValue(dyn({}))
- name: new{{ first . }}
  expression: dyn(object).?{{ last . }}.orValue(dyn({}))
- name: changed{{ first . }}
  expression: >-
    {{ $new }}.filter(k, !(k in {{ $old }}) || {{ $old }}[k] != {{ $new }}[k])
    + {{ $old }}.filter(k, !(k in {{ $new }}))
{{- end -}}

{{/* A rule that a list of names is empty. Takes the variable and the start of the message. */}}
{{- define "rota.denyAny" -}}
- expression: size(variables.{{ first . }}) == 0
  messageExpression: >-
    'a rota agent may not {{ last . }} ' + variables.{{ first . }}.map(k, string(k)).join(', ')
{{- end -}}

{{/* The keys of the labels that the agent sets, as a JSON list. */}}
{{- define "rota.managedLabels" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- $keys := list "rota.reboot/cycle" -}}
{{- range $flag := list "pre-reboot-node-labels" "post-reboot-node-labels" -}}
  {{- range get $settings $flag | splitList "," | compact -}}
    {{- $key := splitList "=" . | first | trimAll "\"' " -}}
    {{- if contains "$(" $key -}}
      {{- fail (printf "--%s takes a key from %s, which is only known in the pod, and the admission policy needs it: give the key itself, or set admissionPolicy.create=false" $flag $key) -}}
    {{- end -}}
    {{- $keys = append $keys $key -}}
  {{- end -}}
{{- end -}}
{{- if not (regexMatch "(?i)^(|0|f|false)$" (get $settings "exclude-from-load-balancers")) -}}
  {{- $keys = append $keys "node.kubernetes.io/exclude-from-external-load-balancers" -}}
{{- end -}}
{{- uniq $keys | toJson -}}
{{- end -}}
