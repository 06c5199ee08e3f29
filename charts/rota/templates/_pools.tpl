{{/* Pools: more DaemonSets under the first one's lock. */}}

{{/* Lays the second map over the first, which it changes. Unlike a merge, it lets false, 0 and null win. */}}
{{- define "rota.overlay" -}}
{{- $base := first . -}}
{{- range $key, $value := last . -}}
  {{- if and (kindIs "map" $value) (kindIs "map" (get $base $key)) -}}
    {{- include "rota.overlay" (list (get $base $key) $value) -}}
  {{- else if kindIs "invalid" $value -}}
    {{- $_ := unset $base $key -}}
  {{- else -}}
    {{- $_ := set $base $key $value -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
Adds to the map `out`, under "roots", a root for each DaemonSet: the first, and then each pool's. A root has
the pool's values, its name as Pool, and as Excluded the selectors whose nodes are another's. Takes the root
and `out`.
*/}}
{{- define "rota.roots" -}}
{{- $root := first . -}}
{{- $pools := $root.Values.pools | default list -}}
{{- $context := pick $root "Release" "Chart" "Capabilities" "Template" "Files" -}}
{{- $selectors := list -}}
{{- $roots := list -}}
{{- range $pools -}}
  {{- $values := omit $root.Values "pools" | deepCopy -}}
  {{- include "rota.overlay" (list $values (omit . "name")) -}}
  {{- $own := dict -}}
  {{- range $key, $value := .nodeSelector }}{{ if not (kindIs "invalid" $value) }}{{ $_ := set $own $key (include "rota.text" $value) }}{{ end }}{{ end -}}
  {{- $each := dict "Values" $values "Pool" .name "Selector" $own "Excluded" $selectors "HasPools" true -}}
  {{- range $key, $value := $context }}{{ $_ := set $each $key $value }}{{ end -}}
  {{- $roots = append $roots $each -}}
  {{- $selectors = append $selectors $own -}}
{{- end -}}
{{- $first := dict "Values" $root.Values "Excluded" $selectors "HasPools" (not (empty $pools)) -}}
{{- range $key, $value := $context }}{{ $_ := set $first $key $value }}{{ end -}}
{{- $_ := set (last .) "roots" (prepend $roots $first) -}}
{{- end -}}

{{/* Whether every node with the labels of the second map has those of the first. */}}
{{- define "rota.covers" -}}
{{- $covers := true -}}
{{- $labels := last . -}}
{{- range $key, $value := first . -}}
  {{- if not (and (hasKey $labels $key) (eq (include "rota.text" (get $labels $key)) (include "rota.text" $value))) }}{{ $covers = false }}{{ end -}}
{{- end -}}
{{- if $covers }}true{{ end -}}
{{- end -}}

{{/* Takes the list of roots. */}}
{{- define "rota.checkPools" -}}
{{- $first := first . -}}
{{- $shared := include "rota.settings" $first | fromJson -}}
{{- range $index, $pool := rest . -}}
  {{- if eq .Pool "default" }}{{ fail "pools: the name default is taken by the nodes that no pool selects" }}{{ end -}}
  {{- if include "rota.covers" (list .Selector ($first.Values.nodeSelector | default dict)) -}}
    {{- fail (printf "pools: %s selects every node; give it a nodeSelector that is narrower than the top-level one" .Pool) -}}
  {{- end -}}
  {{- if gt (len (include "rota.daemonSetName" .)) 63 -}}
    {{- fail (printf "pools: the DaemonSet %s would have a name of over 63 characters; shorten the pool's" (include "rota.daemonSetName" .)) -}}
  {{- end -}}
  {{- range slice (rest $) 0 $index -}}
    {{- if eq .Pool $pool.Pool }}{{ fail (printf "pools: two are called %s" .Pool) }}{{ end -}}
    {{- if or (include "rota.covers" (list .Selector $pool.Values.nodeSelector)) (include "rota.covers" (list $pool.Selector .Values.nodeSelector)) -}}
      {{- fail (printf "pools: %s and %s overlap, because every node of one has the labels of the other" .Pool $pool.Pool) -}}
    {{- end -}}
  {{- end -}}
  {{- $settings := include "rota.settings" . | fromJson -}}
  {{- range list "ds-name" "ds-namespace" "lock-annotation" "max-failed-nodes" "max-unavailable" "topology-key" "metrics-port" -}}
    {{- if ne (get $settings .) (get $shared .) -}}
      {{- fail (printf "pools: %s cannot have its own --%s, which is one for the whole release" $pool.Pool .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range rest . | empty | ternary list . -}}
  {{- if ne (get (include "rota.settings" . | fromJson) "pool") (.Pool | default "default") -}}
    {{- fail "pools: the chart sets --pool from each pool's name, so leave it out of extraArgs and extraEnvVars" -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "rota.daemonSetName" -}}
{{- include "rota.fullname" . }}{{ with .Pool }}-{{ . }}{{ end -}}
{{- end -}}

{{/* No DaemonSet may select another's pods, and the first one's selector cannot change. */}}
{{- define "rota.podSelectorLabels" -}}
{{- $labels := include "rota.selectorLabels" . | fromYaml -}}
{{- with .Pool -}}
  {{- $_ := set $labels "app.kubernetes.io/name" (printf "%s-pool" (include "rota.name" $ | trunc 58)) -}}
  {{- $_ := set $labels "rota.reboot/pool" . -}}
{{- end -}}
{{- toYaml $labels -}}
{{- end -}}

{{/* What the pods of every pool have in common. */}}
{{- define "rota.agentLabels" -}}
{{- if or .Values.pools .HasPools -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
rota.reboot/agent-of: {{ include "rota.fullname" . | quote }}
{{- else -}}
{{ include "rota.selectorLabels" . }}
{{- end -}}
{{- end -}}

{{/*
The pod's affinity, which also keeps it off the nodes of each selector in Excluded. So a node that two pools
select gets the agent of the first alone. A node is outside a selector if any one of its labels differs.
*/}}
{{- define "rota.affinity" -}}
{{- $affinity := .Values.affinity | default dict | deepCopy -}}
{{- $required := dig "nodeAffinity" "requiredDuringSchedulingIgnoredDuringExecution" "nodeSelectorTerms" nil $affinity -}}
{{- $terms := $required | default (list dict) -}}
{{- $own := .Values.nodeSelector | default dict -}}
{{- range .Excluded -}}
  {{- $apart := false -}}
  {{- $open := dict -}}
  {{- range $key, $value := . -}}
    {{- if not (hasKey $own $key) }}{{ $_ := set $open $key $value }}
    {{- else if ne (include "rota.text" (get $own $key)) $value }}{{ $apart = true }}{{ end -}}
  {{- end -}}
  {{- if not $apart -}}
    {{- $narrowed := list -}}
    {{- range $term := $terms -}}
      {{- range $key, $value := $open -}}
        {{- $outside := dict "key" $key "operator" "NotIn" "values" (list $value) -}}
        {{- $narrowed = append $narrowed (set (deepCopy $term) "matchExpressions" (append ($term.matchExpressions | default list) $outside)) -}}
      {{- end -}}
    {{- end -}}
    {{- if gt (len $narrowed) 256 -}}
      {{- fail "pools: keeping the pools apart would take over 256 terms of node affinity; select each pool by one label" -}}
    {{- end -}}
    {{- $terms = $narrowed -}}
    {{- $nodes := dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) -}}
    {{- include "rota.overlay" (list $affinity (dict "nodeAffinity" $nodes)) -}}
  {{- end -}}
{{- end -}}
{{- with $affinity }}{{ toYaml . }}{{ end -}}
{{- end -}}
