{{/* Parts of the agent's pod, some of them shared with the uninstall hook. */}}

{{- define "rota.tolerations" -}}
{{- if .Values.tolerations -}}
{{ toYaml .Values.tolerations }}
{{- else -}}
- key: node-role.kubernetes.io/control-plane
  effect: NoSchedule
- key: node-role.kubernetes.io/master
  effect: NoSchedule
{{- end -}}
{{- end -}}

{{- define "rota.podBasics" -}}
serviceAccountName: {{ include "rota.accountName" . | quote }}
hostNetwork: {{ .Values.hostNetwork | default false }}
{{- with .Values.dnsPolicy | default (empty .Values.hostNetwork | ternary "" "ClusterFirstWithHostNet") }}
dnsPolicy: {{ . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ if kindIs "map" . }}{{ quote .name }}{{ else }}{{ quote . }}{{ end }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- include "rota.textMap" . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "rota.extraEnv" -}}
{{- range .Values.extraEnvVars }}
- name: {{ quote .name }}
  {{- if .valueFrom }}
  valueFrom: {{- toYaml .valueFrom | nindent 4 }}
  {{- else }}
  value: {{ include "rota.text" .value | toJson }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* The host's folders that the chart mounts, as a JSON list of {name, at, hostPath}. */}}
{{- define "rota.hostFolders" -}}
{{- $folders := list -}}
{{- with include "rota.sentinelFolder" . -}}
  {{- $folders = append $folders (dict "name" "sentinel" "at" "/sentinel" "hostPath" (dict "path" . "type" "Directory")) -}}
{{- end -}}
{{- if regexMatch "(?i)kernel" (get (include "rota.settings" . | fromJson) "sentinel-preset") -}}
  {{- range $name, $path := dict "kernel-images" "/boot" "kernel-modules" "/lib/modules" -}}
    {{- $folders = append $folders (dict "name" $name "at" (print "/host" $path) "hostPath" (dict "path" $path "type" "Directory")) -}}
  {{- end -}}
{{- end -}}
{{- $hasBus := false -}}
{{- range .Values.volumeMounts }}{{ $hasBus = or $hasBus (regexMatch "^/run(/dbus(/.*)?|/)?$" .mountPath) }}{{ end -}}
{{- if not $hasBus -}}
  {{- /* The other methods only look for inhibitors there, and must start on hosts with no bus. */ -}}
  {{- $type := eq (include "rota.method" .) "systemd" | ternary "Directory" "DirectoryOrCreate" -}}
  {{- $folders = append $folders (dict "name" "system-bus" "at" "/run/dbus" "hostPath" (dict "path" "/run/dbus" "type" $type)) -}}
{{- end -}}
{{- toJson $folders -}}
{{- end -}}
