{{/* The pod gets what its reboot method, commands and hooks need, and no more. */}}

{{- define "rota.method" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- get $settings "reboot-method" | default (get $settings "reboot-command" | empty | ternary "systemd" "command") -}}
{{- end -}}

{{/* The setting that makes the agent enter the host's mount namespace, if there is one. */}}
{{- define "rota.hostCommandCause" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- $causes := list -}}
{{- if not (has (include "rota.method" .) (list "systemd" "signal")) }}{{ $causes = append $causes "the reboot command" }}{{ end -}}
{{- if get $settings "reboot-sentinel-command" }}{{ $causes = append $causes "the sentinel command" }}{{ end -}}
{{- if regexMatch "(?i)rhel|\\$\\(" (get $settings "sentinel-preset") }}{{ $causes = append $causes "the sentinel preset" }}{{ end -}}
{{- if hasPrefix "/proc/1/" (get $settings "reboot-sentinel") }}{{ $causes = append $causes "a sentinel under /proc/1" }}{{ end -}}
{{- range list "pre-drain" "pre-reboot" "post-reboot" -}}
  {{- /* A hook that is kept in a Secret is taken for a URL. */ -}}
  {{- if not (regexMatch "(?i)^($|https?://|\\$\\()" (get $settings (printf "%s-hook" .))) -}}
    {{- $causes = append $causes (printf "the %s hook" .) -}}
  {{- end -}}
{{- end -}}
{{- if .Values.hostCommands }}{{ $causes = append $causes "hostCommands" }}{{ end -}}
{{- join " and " $causes -}}
{{- end -}}

{{/* The setting that makes the agent reach for the host's PID 1, if there is one. */}}
{{- define "rota.hostPIDCause" -}}
{{- include "rota.hostCommandCause" . | default (eq (include "rota.method" .) "signal" | ternary "the reboot signal" "") -}}
{{- end -}}

{{- define "rota.lockedDown" -}}
privileged: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
seccompProfile:
  type: RuntimeDefault
{{- end -}}

{{/*
The runtime's AppArmor profile stops signals to PID 1 and the opening of its namespaces. This says
how to lift it: by "field", by "annotation" before Kubernetes 1.30, or not at all.
*/}}
{{- define "rota.liftAppArmor" -}}
{{- $annotated := hasKey (.Values.podAnnotations | default dict) (include "rota.appArmorAnnotation" .) -}}
{{- if and (include "rota.hostPIDCause" .) (not $annotated) -}}
{{- semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version | ternary "field" "annotation" -}}
{{- end -}}
{{- end -}}

{{- define "rota.appArmorAnnotation" -}}
container.apparmor.security.beta.kubernetes.io/{{ include "rota.containerName" . }}
{{- end -}}

{{- define "rota.securityContext" -}}
{{- $given := .Values.containerSecurityContext | default dict -}}
{{- $context := dict "readOnlyRootFilesystem" true -}}
{{- if not $given.privileged -}}
  {{- $context = include "rota.lockedDown" . | fromYaml -}}
  {{- $added := ($given.capabilities).add | default list -}}
  {{- if include "rota.hostCommandCause" . }}{{ $added = concat $added (list "SYS_ADMIN" "SYS_CHROOT" "SYS_PTRACE") }}{{ end -}}
  {{- if $added }}{{ $_ := set $context.capabilities "add" (uniq $added) }}{{ end -}}
  {{- $_ := set $context.capabilities "drop" (append (($given.capabilities).drop | default list) "ALL" | uniq) -}}
  {{- /* The API server refuses this spelling together with a ban on escalation. */ -}}
  {{- if has "CAP_SYS_ADMIN" $added }}{{ $_ := unset $context "allowPrivilegeEscalation" }}{{ end -}}
  {{- if eq (include "rota.liftAppArmor" .) "field" }}{{ $_ := set $context "appArmorProfile" (dict "type" "Unconfined") }}{{ end -}}
  {{- $given = omit $given "capabilities" -}}
{{- end -}}
{{- if (.Values.nonRoot).enabled -}}
  {{- $uid := .Values.nonRoot.uid | default 65532 | int -}}
  {{- $context = merge $context (dict "runAsNonRoot" true "runAsUser" $uid "runAsGroup" $uid) -}}
{{- else if not $given.runAsNonRoot -}}
  {{- $_ := set $context "runAsUser" 0 -}}
{{- end -}}
{{- range $key, $value := $given -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $context $key $value }}{{ end -}}
{{- end -}}
{{- if and (include "rota.hostPIDCause" .) (or $context.runAsNonRoot $context.runAsUser) -}}
  {{- fail (printf "the agent must run as root for %s: use the systemd method, a sentinel file and URL hooks, or turn nonRoot and runAsUser off" (include "rota.hostPIDCause" .)) -}}
{{- end -}}
{{- toYaml $context -}}
{{- end -}}
