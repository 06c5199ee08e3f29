{{- /* A Role needs its namespace. `helm template` sees no cluster, and goes by the API groups that it is told of. */ -}}
{{- $found := lookup "v1" "Namespace" "" "medik8s-leases" }}
{{- if not (lookup "v1" "Namespace" "" "kube-system") }}
{{- $found = or (.Capabilities.APIVersions.Has "remediation.medik8s.io/v1alpha1") (.Capabilities.APIVersions.Has "nodemaintenance.medik8s.io/v1beta1") }}
{{- end }}
{{- $wanted := (.Values.rbac).medik8s }}
{{- if and (.Values.rbac).create (kindIs "bool" $wanted | ternary $wanted $found) }}
{{- $name := printf "%s-leases" (include "rota.fullname" .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: medik8s-leases
  labels: {{- include "rota.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, patch, delete]
---
{{ include "rota.binding" (dict "root" . "kind" "Role" "name" $name "namespace" "medik8s-leases") }}
{{- if include "rota.hasPolicy" . }}
---
{{ include "rota.policyHead" (dict "root" . "suffix" "lease" "group" "coordination.k8s.io" "resources" (list "leases") "namespace" "medik8s-leases" "operations" (list "CREATE" "UPDATE" "DELETE")) }}
  validations:
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
        .exists(node, 'node-' + node == (object != null ? object : oldObject).metadata.name)
      message: a rota agent may change only the Lease of the Node that it runs on
    - expression: "(object != null ? object : oldObject).spec.?holderIdentity.orValue('') == 'rota'"
      message: a rota agent may hold a Lease only as rota, and delete only its own
{{- end }}
{{- end }}
