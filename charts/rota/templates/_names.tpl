{{/*
Names and selectors follow the rules of kured's chart, so that an upgrade keeps its objects.

No template may rely on values.yaml for a key that kured lacks: `helm upgrade --reuse-values`
puts the old chart's defaults in its place.
*/}}

{{- define "rota.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "rota.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $derived := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/*
A parent chart passes its values under the name of the dependency. If that was kured and is now rota, they
are all dropped, windows included. A subchart cannot see them, so this goes by names.
*/}}
{{- define "rota.checkAlias" -}}
{{- $isSubchart := hasSuffix "/charts/rota/templates" .Template.BasePath -}}
{{- if and $isSubchart (not .Values.nameOverride) (not .Values.fullnameOverride) -}}
  {{- $namedForKured := contains "kured" (print .Release.Name "/" .Template.BasePath) -}}
  {{- $installed := lookup "apps/v1" "DaemonSet" .Release.Namespace (include "rota.fullname" .) -}}
  {{- $kureds := lookup "apps/v1" "DaemonSet" .Release.Namespace (print .Release.Name "-kured") -}}
  {{- if and (or $namedForKured $kureds) (not $installed) -}}
    {{- fail "this release seems to have depended on kured's chart, and values under `kured:` do not reach rota: add `alias: kured` to the dependency in Chart.yaml. If your values are under `rota:`, set rota.nameOverride (to kured if the release ran kured, and otherwise to rota)" -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Short enough that Kubernetes keeps all of it in the names of the Job's pods. */}}
{{- define "rota.uninstallName" -}}
{{- include "rota.fullname" . | trunc 46 | trimAll "-." -}}-uninstall
{{- end -}}

{{- define "rota.accountName" -}}
{{- $account := .Values.serviceAccount | default dict -}}
{{- $account.name | default (empty $account.create | ternary "default" (include "rota.fullname" .)) -}}
{{- end -}}

{{/* An AppArmor annotation in a kured values file is only valid if a container has that name. */}}
{{- define "rota.containerName" -}}
{{- $annotated := hasKey (.Values.podAnnotations | default dict) "container.apparmor.security.beta.kubernetes.io/kured" -}}
{{- or $annotated (eq (include "rota.name" .) "kured") | ternary "kured" "rota" -}}
{{- end -}}

{{- define "rota.selectorLabels" -}}
app.kubernetes.io/name: {{ include "rota.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "rota.labels" -}}
{{ include "rota.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{/* A copy of kured's values names kured's image, which stands for "the chart's own". */}}
{{- define "rota.namesKuredImage" -}}
{{- if regexMatch "^((ghcr|docker)\\.io/)?(kubereboot|weaveworks)/kured$" (.Values.image.repository | default "") }}true{{ end -}}
{{- end -}}

{{- define "rota.image" -}}
{{- $image := empty (include "rota.namesKuredImage" .) | ternary .Values.image dict -}}
{{- $image.repository | default "localhost/rota" }}:{{ include "rota.text" $image.tag | default .Chart.AppVersion }}
{{- with $image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* A scalar as it was typed. Helm reads numbers as floats, and would print 1000000 as 1e+06. */}}
{{- define "rota.text" -}}
{{- if kindIs "float64" . }}{{ toJson . }}{{ else if not (kindIs "invalid" .) }}{{ . }}{{ end -}}
{{- end -}}

{{/* Labels or annotations, whose values must be strings. */}}
{{- define "rota.textMap" -}}
{{- $texts := dict -}}
{{- range $key, $value := . }}{{ $_ := set $texts $key (include "rota.text" $value) }}{{ end -}}
{{- toYaml $texts -}}
{{- end -}}

{{/* The metadata of a monitoring object. Takes the root, its values and labels to use if they have none. */}}
{{- define "rota.monitoringMetadata" -}}
{{- $root := index . 0 -}}
{{- $values := index . 1 -}}
{{- $labels := merge dict ($values.labels | default (index . 2)) (include "rota.labels" $root | fromYaml) -}}
name: {{ include "rota.fullname" $root | quote }}
namespace: {{ $values.namespace | default $root.Release.Namespace | quote }}
labels: {{- include "rota.textMap" $labels | nindent 2 }}
{{- with $values.annotations }}
annotations: {{- include "rota.textMap" . | nindent 2 }}
{{- end }}
{{- end -}}
