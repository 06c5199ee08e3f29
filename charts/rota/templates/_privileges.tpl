{{/* The pod gets what its reboot method, commands and hooks need, and no more. */}}

{{- define "rota.method" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- get $settings "reboot-method" | default (get $settings "reboot-command" | empty | ternary "systemd" "command") -}}
{{- end -}}

{{/* The setting that makes the agent run a command on the host, if there is one. */}}
{{- define "rota.hostCommandCause" -}}
{{- $settings := include "rota.settings" . | fromJson -}}
{{- $causes := list -}}
{{- if not (has (include "rota.method" .) (list "systemd" "signal")) }}{{ $causes = append $causes "the reboot command" }}{{ end -}}
{{- if get $settings "reboot-sentinel-command" }}{{ $causes = append $causes "the sentinel command" }}{{ end -}}
{{- if regexMatch "(?i)rhel|\\$\\(" (get $settings "sentinel-preset") }}{{ $causes = append $causes "the sentinel preset" }}{{ end -}}
{{- range list "pre-drain" "pre-reboot" "verify" "post-reboot" "rollback" -}}
  {{- /* A hook that is kept in a Secret is taken for a URL. */ -}}
  {{- if not (regexMatch "(?i)^($|https?://|\\$\\()" (get $settings (printf "%s-hook" .))) -}}
    {{- $causes = append $causes (printf "the %s hook" .) -}}
  {{- end -}}
{{- end -}}
{{- if .Values.hostCommands }}{{ $causes = append $causes "hostCommands" }}{{ end -}}
{{- join " and " $causes -}}
{{- end -}}

{{/* The setting that makes the agent open the host's root, if there is one. */}}
{{- define "rota.hostRootCause" -}}
{{- $underInit := hasPrefix "/proc/1/" (get (include "rota.settings" . | fromJson) "reboot-sentinel") -}}
{{- include "rota.hostCommandCause" . | default ($underInit | ternary "a sentinel under /proc/1" "") -}}
{{- end -}}

{{/* The setting that makes the agent reach for the host's PID 1, if there is one. */}}
{{- define "rota.hostPIDCause" -}}
{{- include "rota.hostRootCause" . | default (eq (include "rota.method" .) "signal" | ternary "the reboot signal" "") -}}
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
A host command has the powers of the pod, and scripts expect root's. But a privileged container ignores
what a user has set to confine it, so any such setting wins.
*/}}
{{- define "rota.privileged" -}}
{{- $given := .Values.containerSecurityContext | default dict -}}
{{- $confined := or (eq (toJson $given.privileged) "false") (eq (toJson $given.allowPrivilegeEscalation) "false") ($given.capabilities).drop -}}
{{- $annotation := get (.Values.podAnnotations | default dict) (include "rota.appArmorAnnotation" .) -}}
{{- range list $annotation ($given.appArmorProfile).type ($given.seccompProfile).type ($given.seLinuxOptions).type -}}
  {{- if and . (not (has . (list "unconfined" "Unconfined" "spc_t"))) }}{{ $confined = true }}{{ end -}}
{{- end -}}
{{- if or $given.privileged (and (include "rota.hostCommandCause" .) (not $confined)) }}true{{ end -}}
{{- end -}}

{{/*
The runtime's AppArmor profile keeps a pod off the system bus on Ubuntu, and from PID 1 everywhere. This
says where the pod's profile is set: in the "field", in the "annotation" before Kubernetes 1.30, or not at all.
*/}}
{{- define "rota.appArmorPlace" -}}
{{- $annotated := hasKey (.Values.podAnnotations | default dict) (include "rota.appArmorAnnotation" .) -}}
{{- if not (or $annotated (include "rota.privileged" .)) -}}
{{- semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version | ternary "field" "annotation" -}}
{{- end -}}
{{- end -}}

{{/* The profile as the annotation spells it. */}}
{{- define "rota.appArmorProfileName" -}}
{{- $profile := (.Values.containerSecurityContext).appArmorProfile | default (dict "type" "Unconfined") -}}
{{- $names := dict "Unconfined" "unconfined" "RuntimeDefault" "runtime/default" "Localhost" (print "localhost/" $profile.localhostProfile) -}}
{{- get $names (toString $profile.type) | required "containerSecurityContext.appArmorProfile.type must be Unconfined, RuntimeDefault or Localhost" -}}
{{- end -}}

{{- define "rota.appArmorAnnotation" -}}
container.apparmor.security.beta.kubernetes.io/{{ include "rota.containerName" . }}
{{- end -}}

{{- define "rota.securityContext" -}}
{{- $given := .Values.containerSecurityContext | default dict -}}
{{- $context := dict "privileged" true "readOnlyRootFilesystem" true -}}
{{- if not (include "rota.privileged" .) -}}
  {{- $context = include "rota.lockedDown" . | fromYaml -}}
  {{- $added := ($given.capabilities).add | default list -}}
  {{- if include "rota.hostRootCause" . }}{{ $added = concat $added (list "SYS_ADMIN" "SYS_CHROOT" "SYS_PTRACE") }}{{ end -}}
  {{- if $added }}{{ $_ := set $context.capabilities "add" (uniq $added) }}{{ end -}}
  {{- $_ := set $context.capabilities "drop" (append (($given.capabilities).drop | default list) "ALL" | uniq) -}}
  {{- /* The API server refuses this spelling together with a ban on escalation. */ -}}
  {{- if has "CAP_SYS_ADMIN" $added }}{{ $_ := unset $context "allowPrivilegeEscalation" }}{{ end -}}
  {{- if eq (include "rota.appArmorPlace" .) "field" }}{{ $_ := set $context "appArmorProfile" (dict "type" "Unconfined") }}{{ end -}}
  {{- if eq (include "rota.appArmorPlace" .) "annotation" }}{{ $given = omit $given "appArmorProfile" }}{{ end -}}
  {{- /* SELinux's container_t may neither use the system bus nor read the host's /run. */ -}}
  {{- $_ := set $context "seLinuxOptions" (dict "type" "spc_t") -}}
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
