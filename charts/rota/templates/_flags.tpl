{{/* From values to the agent's command line, and back to what the agent will make of it. */}}

{{/* Here and not in the schema, whose message would be the pattern. Takes a key and its text. */}}
{{- define "rota.checkDuration" -}}
{{- $isDuration := regexMatch "^(|0|[-+]?([0-9.]+(ns|us|µs|μs|ms|s|m|h|d))+|.*\\$\\(.+\\).*)$" (last .) -}}
{{- if not (or $isDuration (eq (first .) "skipWaitForDeleteTimeout")) -}}
  {{- fail (printf "configuration.%s: %q is not a duration; write it like 90s, 30m, 48h or 7d" (first .) (last .)) -}}
{{- end -}}
{{- end -}}

{{/* A duration as Helm can add it to a date, which is with no days. */}}
{{- define "rota.withoutDays" -}}
{{- range regexFindAll "[0-9.]+d" . -1 }}{{ trimSuffix "d" . | float64 | mulf 24 | printf "%fh" }}{{ end -}}
{{- regexReplaceAll "[0-9.]+d" . "" -}}
{{- end -}}

{{/* The lock's flags and those of `configuration`, as a JSON list of [name, text]. The newline that
ends a YAML block is not part of the text. */}}
{{- define "rota.configuredFlags" -}}
{{- $flags := list (list "ds-name" (include "rota.fullname" .)) (list "ds-namespace" .Release.Namespace) -}}
{{- if or .Values.pools .HasPools }}{{ $flags = append $flags (list "pool" (.Pool | default "default")) }}{{ end -}}
{{- $configuration := omit (.Values.configuration | default dict) "useRebootSentinelHostPath" -}}
{{- if include "rota.sentinelFolder" . -}}
  {{- $_ := set $configuration "rebootSentinel" (printf "/sentinel/%s" (include "rota.sentinel" . | base)) -}}
{{- end -}}
{{- range $key, $value := $configuration -}}
  {{- range kindIs "slice" $value | ternary $value (list $value) -}}
    {{- $text := include "rota.text" . | trimAll "\n" -}}
    {{- /* YAML reads a bare off as false. */ -}}
    {{- $off := and (has $key (list "alertLivenessQuery" "healthCheck" "updatePreset")) (eq (toJson .) "false") -}}
    {{- if $off }}{{ $text = "off" }}{{ end -}}
    {{- if hasPrefix "slack" $key }}{{ $text = tpl $text $ }}{{ end -}}
    {{- if regexMatch "Timeout$|Delay$|Ttl$|Soak$|Uptime$|Duration$|^period$|^updatePeriod$|^stallAfter$" $key }}{{ include "rota.checkDuration" (list $key $text) }}{{ end -}}
    {{- if and $text (or . $off (not (kindIs "bool" .))) -}}
      {{- $flags = append $flags (list (kebabcase $key) $text) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $flags -}}
{{- end -}}

{{/* Every flag, with `extraArgs` last so that it wins. */}}
{{- define "rota.flags" -}}
{{- $flags := include "rota.configuredFlags" . | fromJsonArray -}}
{{- $switches := list "alert-filter-match-only" "alert-firing-only" "annotate-nodes" "dry-run" "exclude-from-load-balancers" "force-reboot" "require-approval" "skip-drain" "surge-single-replicas" "trial-boot" -}}
{{- range $key, $value := .Values.extraArgs -}}
  {{- range kindIs "slice" $value | ternary $value (list $value) -}}
    {{- $flag := trimPrefix "--" $key -}}
    {{- $text := include "rota.text" . | trimAll "\n" -}}
    {{- if $text }}{{ $flag = printf "%s=%s" $flag $text }}{{ end -}}
    {{- if not (contains "=" $flag) }}{{ $flag = printf "%s=%s" $flag (has $flag $switches | ternary "true" "") }}{{ end -}}
    {{- $flags = append $flags (regexSplit "=" $flag 2) -}}
  {{- end -}}
{{- end -}}
{{- toJson $flags -}}
{{- end -}}

{{/* The kubelet halves each $$ that is outside a $(...), so those are doubled. */}}
{{- define "rota.args" -}}
{{- range include "rota.flags" . | fromJsonArray }}
- {{ regexReplaceAll "(\\$\\([^)]*\\))|(\\$\\$)" (printf "--%s=%s" (first .) (last .)) "${1}${2}${2}" | toJson }}
{{- end -}}
{{- end -}}

{{/*
What each flag comes to once variables are applied, as a JSON object. The two label lists are
joined by commas, and the health checks by line breaks. What is only known in the pod, such as a Secret's value, appears as $(NAME).
*/}}
{{- define "rota.settings" -}}
{{- /* Dozens of templates ask, so the root keeps the answer. */ -}}
{{- if not .Settings }}{{ $_ := set . "Settings" (include "rota.resolveSettings" .) }}{{ end -}}
{{- .Settings -}}
{{- end -}}

{{- define "rota.resolveSettings" -}}
{{- $variables := dict -}}
{{- range .Values.extraEnvVars -}}
  {{- $_ := set $variables .name (empty .valueFrom | ternary (include "rota.text" .value) (printf "$(%s)" .name)) -}}
{{- end -}}
{{- $flags := include "rota.flags" . | fromJsonArray -}}
{{- range $name, $text := $variables -}}
  {{- if and $text (hasPrefix "KURED_" $name) -}}
    {{- $flags = append $flags (list (trimPrefix "KURED_" $name | lower | replace "_" "-") $text) -}}
  {{- end -}}
{{- end -}}
{{- $settings := dict "lock-annotation" "weave.works/kured-node-lock" "metrics-port" "8080" -}}
{{- range $flags -}}
  {{- $flag := first . -}}
  {{- $text := last . -}}
  {{- range $name, $value := $variables }}{{ $text = replace (printf "$(%s)" $name) $value $text }}{{ end -}}
  {{- if hasSuffix "-node-labels" $flag }}{{ $text = list (get $settings $flag) $text | compact | join "," }}{{ end -}}
  {{- if eq $flag "health-check" }}{{ $text = list (get $settings $flag) $text | compact | join "\n" }}{{ end -}}
  {{- $_ := set $settings $flag $text -}}
{{- end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* A setting that other objects depend on. Takes the root and the flag's name. */}}
{{- define "rota.knownSetting" -}}
{{- $text := get (include "rota.settings" (first .) | fromJson) (last .) -}}
{{- if contains "$(" $text -}}
  {{- fail (printf "--%s comes from %s, which is only known in the pod, and the chart needs it: give the value itself" (last .) $text) -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* Whether any pool has --surge-single-replicas, or may have. They share one service account. */}}
{{- define "rota.surges" -}}
{{- $all := dict -}}
{{- include "rota.roots" (list . $all) -}}
{{- range $all.roots -}}
  {{- if not (regexMatch "(?i)^(|0|f|false)$" (get (include "rota.settings" . | fromJson) "surge-single-replicas")) }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* The resources that any pool's --health-check lists, as a JSON list of RESOURCE.GROUP. */}}
{{- define "rota.healthResources" -}}
{{- $all := dict -}}
{{- include "rota.roots" (list . $all) -}}
{{- $resources := list -}}
{{- range $all.roots -}}
  {{- $builtIn := list "volumes.longhorn.io" "cephclusters.ceph.rook.io" "clusters.postgresql.cnpg.io" -}}
  {{- range include "rota.knownSetting" (list . "health-check") | splitList "\n" -}}
    {{- $resource := splitList ":" . | first | trimAll " \t\r\"'" -}}
    {{- if has (lower $resource) (list "off" "false") -}}
      {{- $builtIn = list -}}
    {{- else if and (contains ":" .) (regexMatch "^[a-z0-9][a-z0-9.-]*$" $resource) (ne $resource "secrets") -}}
      {{- $resources = append $resources $resource -}}
    {{- else if trim . -}}
      {{- fail (printf "configuration.healthCheck: %q is neither off nor like kafkas.kafka.strimzi.io:status.conditions.Ready=True, or it names Secrets" .) -}}
    {{- end -}}
  {{- end -}}
  {{- $resources = concat $resources $builtIn -}}
{{- end -}}
{{- uniq $resources | toJson -}}
{{- end -}}

{{- define "rota.sentinel" -}}
{{- (.Values.configuration).rebootSentinel | default "/var/run/reboot-required" -}}
{{- end -}}

{{/* The host's folder to mount, if any. */}}
{{- define "rota.sentinelFolder" -}}
{{- if (.Values.configuration).useRebootSentinelHostPath }}{{ include "rota.sentinel" . | dir }}{{ end -}}
{{- end -}}

{{/* False when --ds-name or --ds-namespace shares the lock of another release. */}}
{{- define "rota.ownsLock" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- if and (eq (get $settings "ds-name") (include "rota.fullname" .)) (eq (get $settings "ds-namespace") .Release.Namespace) }}true{{ end -}}
{{- end -}}
