{{- if (.Values.podSecurityPolicy).create }}
{{- fail "podSecurityPolicy.create cannot be honoured: Kubernetes 1.25 removed PodSecurityPolicy. Set it to false, and label the namespace pod-security.kubernetes.io/enforce=privileged" }}
{{- end }}
{{- include "rota.checkAlias" . }}
{{- $all := dict }}
{{- include "rota.roots" (list . $all) }}
{{- include "rota.checkPools" $all.roots }}
{{- range $all.roots }}
---
{{ include "rota.daemonSet" . }}
{{- end }}

{{- define "rota.daemonSet" }}
{{- $folders := include "rota.hostFolders" . | fromJsonArray }}
{{- $strategy := .Values.updateStrategy | default "RollingUpdate" }}
{{- $podAnnotations := .Values.podAnnotations | default dict | deepCopy }}
{{- if eq (include "rota.appArmorPlace" .) "annotation" }}
{{- $_ := set $podAnnotations (include "rota.appArmorAnnotation" .) (include "rota.appArmorProfileName" .) }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "rota.daemonSetName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rota.labels" . | nindent 4 }}
    {{- if .Pool }}
    rota.reboot/pool: {{ quote .Pool }}
    {{- else }}
    rota.reboot/agent: "true"
    {{- end }}
  {{- /* Otherwise Flux removes what kubectl wrote, such as a pause. */}}
  {{- $annotations := merge dict (.Values.dsAnnotations | default dict) (dict "kustomize.toolkit.fluxcd.io/ssa" "Merge") }}
  {{- /* The plugin finds the lock by this, also while no agent runs. */}}
  {{- $settings := include "rota.settings" . | fromJson }}
  {{- $lock := list (get $settings "ds-namespace") (get $settings "ds-name") (get $settings "lock-annotation") | join "/" }}
  {{- if not (contains "$(" $lock) }}
  {{- $_ := set $annotations "rota.reboot/lock" $lock }}
  {{- end }}
  annotations: {{- include "rota.textMap" $annotations | nindent 4 }}
spec:
  {{- with include "rota.text" .Values.revisionHistoryLimit }}
  revisionHistoryLimit: {{ . }}
  {{- end }}
  updateStrategy:
    type: {{ $strategy }}
    {{- if eq $strategy "RollingUpdate" }}
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable | default 1 }}
    {{- end }}
  selector:
    matchLabels: {{- include "rota.podSelectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- $selector := merge (include "rota.podSelectorLabels" . | fromYaml) (include "rota.agentLabels" . | fromYaml) }}
      {{- $labels := merge dict $selector (include "rota.labels" . | fromYaml) }}
      {{- range $key, $value := .Values.podLabels }}
      {{- $selected := get $selector $key }}
      {{- if and $selected (ne $selected (toString $value)) }}
      {{- fail (printf "podLabels cannot change %s, by which the DaemonSet selects its pods" $key) }}
      {{- end }}
      {{- $_ := set $labels $key $value }}
      {{- end }}
      labels: {{- include "rota.textMap" $labels | nindent 8 }}
      {{- with $podAnnotations }}
      annotations: {{- include "rota.textMap" . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "rota.podBasics" . | nindent 6 }}
      {{- if include "rota.hostPIDCause" . }}
      hostPID: true
      {{- end }}
      tolerations: {{- include "rota.tolerations" . | nindent 8 }}
      {{- with include "rota.affinity" . }}
      affinity: {{- nindent 8 . }}
      {{- end }}
      {{- with .Values.initContainers }}
      initContainers: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ include "rota.containerName" . }}
          image: {{ include "rota.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
          command: [/usr/bin/rota]
          args: {{- include "rota.args" . | trim | nindent 12 }}
          env:
            - name: KURED_NODE_ID
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- range $name, $field := dict "UID" "uid" "NAME" "name" "NAMESPACE" "namespace" "SETTINGS" "annotations['rota.reboot/settings']" }}
            - name: ROTA_POD_{{ $name }}
              valueFrom:
                fieldRef:
                  fieldPath: metadata.{{ $field }}
            {{- end }}
            {{- with include "rota.extraEnv" . }}{{ trim . | nindent 12 }}{{ end }}
          ports:
            - name: metrics
              containerPort: {{ include "rota.knownSetting" (list . "metrics-port") }}
          securityContext: {{- include "rota.securityContext" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $key := list "resources" "livenessProbe" "readinessProbe" }}
          {{- with get $.Values $key }}
          {{ $key }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            {{- range $folders }}
            - name: {{ .name }}
              mountPath: {{ .at }}
              readOnly: true
            {{- end }}
            - name: rota-settings
              mountPath: /rota
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- range $folders }}
        - name: {{ .name }}
          hostPath: {{- toYaml .hostPath | nindent 12 }}
        {{- end }}
        # The agent leaves its settings here for `rota doctor`. They hold secrets, so they stay off the disk.
        - name: rota-settings
          emptyDir:
            medium: Memory
            sizeLimit: 2Mi
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
