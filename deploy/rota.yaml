# Made by deploy/render.sh from charts/rota. Needs Kubernetes 1.30. Set the image before you apply it.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "rota"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "rota"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # A drain leaves a pod alone only if its DaemonSet still exists, and a verdict asks which lack a pod.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list]
  # A drain reads budgets and workloads before it evicts.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets]
    verbs: [list]
  # These tell which pods can run on no other node, and whether an autoscaler may add one.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
  # And these, which pod is the last backend of a fail-closed webhook.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # Whether medik8s is installed.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [medik8s-leases]
    verbs: [get]
  - apiGroups: ["longhorn.io"]
    resources: ["volumes"]
    verbs: [list]
  - apiGroups: ["ceph.rook.io"]
    resources: ["cephclusters"]
    verbs: [list]
  - apiGroups: ["postgresql.cnpg.io"]
    resources: ["clusters"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "rota"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "rota"
subjects:
  - kind: ServiceAccount
    name: "rota"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "rota"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
rules:
  # The lock is an annotation on this DaemonSet.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: ["rota"]
    verbs: [watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rota-settings
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
rules:
  # An agent publishes its settings in an annotation of its own pod.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rota-events
  # Kubernetes keeps Events about Nodes here.
  namespace: default
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "rota"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "rota"
subjects:
  - kind: ServiceAccount
    name: "rota"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "rota-settings"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "rota-settings"
subjects:
  - kind: ServiceAccount
    name: "rota"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "rota-events"
  namespace: "default"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "rota-events"
subjects:
  - kind: ServiceAccount
    name: "rota"
    namespace: "kube-system"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "rota"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
    rota.reboot/agent: "true"
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: Merge
    rota.reboot/lock: kube-system/rota/weave.works/kured-node-lock
spec:
  revisionHistoryLimit: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: rota
      app.kubernetes.io/name: rota
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: rota
        app.kubernetes.io/name: rota
    spec:
      serviceAccountName: "rota"
      hostNetwork: false
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          effect: NoSchedule
        - key: node-role.kubernetes.io/master
          effect: NoSchedule
      containers:
        - name: rota
          image: "localhost/rota:0.3.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/bin/rota]
          args:
            - "--ds-name=rota"
            - "--ds-namespace=kube-system"
            - "--concurrency=1"
            - "--drain-delay=0"
            - "--lock-release-delay=0"
            - "--lock-ttl=0"
            - "--log-format=text"
            - "--metrics-port=8080"
            - "--reboot-sentinel=/sentinel/reboot-required"
          env:
            - name: KURED_NODE_ID
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: ROTA_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: ROTA_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: ROTA_POD_SETTINGS
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['rota.reboot/settings']
            - name: ROTA_POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          ports:
            - name: metrics
              containerPort: 8080
          securityContext:
            allowPrivilegeEscalation: false
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop:
              - ALL
            privileged: false
            readOnlyRootFilesystem: true
            runAsUser: 0
            seLinuxOptions:
              type: spc_t
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
          livenessProbe:
            failureThreshold: 5
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - name: sentinel
              mountPath: /sentinel
              readOnly: true
            - name: system-bus
              mountPath: /run/dbus
              readOnly: true
            - name: rota-settings
              mountPath: /rota
      volumes:
        - name: sentinel
          hostPath:
            path: /var/run
            type: Directory
        - name: system-bus
          hostPath:
            path: /run/dbus
            type: Directory
        # The agent leaves its settings here for `rota doctor`. They hold secrets, so they stay off the disk.
        - name: rota-settings
          emptyDir:
            medium: Memory
            sizeLimit: 2Mi
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rota-daemonset
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["apps"]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["daemonsets"]
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rota'
  variables:
    - name: oldAnnotations
      expression: dyn(oldObject).?metadata.?annotations.orValue(dyn({}))
    - name: newAnnotations
      expression: dyn(object).?metadata.?annotations.orValue(dyn({}))
    - name: changedAnnotations
      expression: >-
        variables.newAnnotations.filter(k, !(k in variables.oldAnnotations) || variables.oldAnnotations[k] != variables.newAnnotations[k])
        + variables.oldAnnotations.filter(k, !(k in variables.newAnnotations))
    - name: oldLabels
      expression: dyn(oldObject).?metadata.?labels.orValue(dyn({}))
    - name: newLabels
      expression: dyn(object).?metadata.?labels.orValue(dyn({}))
    - name: changedLabels
      expression: >-
        variables.newLabels.filter(k, !(k in variables.oldLabels) || variables.oldLabels[k] != variables.newLabels[k])
        + variables.oldLabels.filter(k, !(k in variables.newLabels))
    - name: oldMetadata
      expression: dyn(oldObject).?metadata.orValue(dyn({}))
    - name: newMetadata
      expression: dyn(object).?metadata.orValue(dyn({}))
    - name: changedMetadata
      expression: >-
        variables.newMetadata.filter(k, !(k in variables.oldMetadata) || variables.oldMetadata[k] != variables.newMetadata[k])
        + variables.oldMetadata.filter(k, !(k in variables.newMetadata))
    - name: oldSpec
      expression: dyn(oldObject).?spec.orValue(dyn({}))
    - name: newSpec
      expression: dyn(object).?spec.orValue(dyn({}))
    - name: changedSpec
      expression: >-
        variables.newSpec.filter(k, !(k in variables.oldSpec) || variables.oldSpec[k] != variables.newSpec[k])
        + variables.oldSpec.filter(k, !(k in variables.newSpec))
    - name: byUninstallHook
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
        .exists(name, name.startsWith('rota-uninstall-'))
    - name: strayMetadata
      expression: variables.changedMetadata.filter(k, !(k in ['labels', 'annotations', 'managedFields', 'resourceVersion', 'generation']))
    - name: openAnnotations
      expression: >-
        variables.byUninstallHook ? ['rota.reboot/paused'] : [
          "weave.works/kured-node-lock",
          'rota.reboot/failed-nodes', 'rota.reboot/coordinator', 'rota.reboot/stalled',
          'rota.reboot/held-kernels', 'rota.reboot/held-updates']
    - name: strayAnnotations
      expression: variables.changedAnnotations.filter(k, !(k in variables.openAnnotations))
    - name: strayLabels
      expression: variables.changedLabels.filter(k, variables.byUninstallHook || k != 'rota.reboot/call')
    - name: halt
      expression: >-
        variables.oldAnnotations[?'rota.reboot/failed-nodes'].orValue('').find('^[{]"v":1,"haltedAt":"[^"]+",')
  validations:
    # No line of these lists takes another back.
    - expression: >-
        ['rota.reboot/held-kernels', 'rota.reboot/held-updates'].all(k,
          variables.oldAnnotations[?k].orValue('') == ''
          || (variables.newAnnotations[?k].orValue('') + '\n').startsWith(variables.oldAnnotations[k] + '\n'))
      message: a rota agent may not lift the hold of a kernel or an update; run "kubectl rota unhold" with your own credentials
    - expression: variables.newAnnotations[?'rota.reboot/failed-nodes'].orValue('').startsWith(variables.halt)
      message: a rota agent may not lift a halt; run "kubectl rota resume" with your own credentials
    - expression: size(variables.changedSpec) == 0
      messageExpression: >-
        'a rota agent may not change the spec field ' + variables.changedSpec.map(k, string(k)).join(', ')
    - expression: size(variables.strayMetadata) == 0
      messageExpression: >-
        'a rota agent may not change the metadata field ' + variables.strayMetadata.map(k, string(k)).join(', ')
    - expression: size(variables.strayLabels) == 0
      messageExpression: >-
        'a rota agent may not change the label ' + variables.strayLabels.map(k, string(k)).join(', ')
    - expression: size(variables.strayAnnotations) == 0
      messageExpression: >-
        'a rota agent may not change the annotation ' + variables.strayAnnotations.map(k, string(k)).join(', ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rota-node
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["nodes","nodes/status"]
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rota'
  variables:
    - name: oldAnnotations
      expression: dyn(oldObject).?metadata.?annotations.orValue(dyn({}))
    - name: newAnnotations
      expression: dyn(object).?metadata.?annotations.orValue(dyn({}))
    - name: changedAnnotations
      expression: >-
        variables.newAnnotations.filter(k, !(k in variables.oldAnnotations) || variables.oldAnnotations[k] != variables.newAnnotations[k])
        + variables.oldAnnotations.filter(k, !(k in variables.newAnnotations))
    - name: oldLabels
      expression: dyn(oldObject).?metadata.?labels.orValue(dyn({}))
    - name: newLabels
      expression: dyn(object).?metadata.?labels.orValue(dyn({}))
    - name: changedLabels
      expression: >-
        variables.newLabels.filter(k, !(k in variables.oldLabels) || variables.oldLabels[k] != variables.newLabels[k])
        + variables.oldLabels.filter(k, !(k in variables.newLabels))
    - name: oldMetadata
      expression: dyn(oldObject).?metadata.orValue(dyn({}))
    - name: newMetadata
      expression: dyn(object).?metadata.orValue(dyn({}))
    - name: changedMetadata
      expression: >-
        variables.newMetadata.filter(k, !(k in variables.oldMetadata) || variables.oldMetadata[k] != variables.newMetadata[k])
        + variables.oldMetadata.filter(k, !(k in variables.newMetadata))
    - name: oldSpec
      expression: dyn(oldObject).?spec.orValue(dyn({}))
    - name: newSpec
      expression: dyn(object).?spec.orValue(dyn({}))
    - name: changedSpec
      expression: >-
        variables.newSpec.filter(k, !(k in variables.oldSpec) || variables.oldSpec[k] != variables.newSpec[k])
        + variables.oldSpec.filter(k, !(k in variables.newSpec))
    - name: byUninstallHook
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
        .exists(name, name.startsWith('rota-uninstall-'))
    - name: strayMetadata
      expression: variables.changedMetadata.filter(k, !(k in ['labels', 'annotations', 'managedFields', 'resourceVersion', 'generation']))
    - name: oldStatus
      expression: dyn(oldObject).?status.orValue(dyn({}))
    - name: newStatus
      expression: dyn(object).?status.orValue(dyn({}))
    - name: changedStatus
      expression: >-
        variables.newStatus.filter(k, !(k in variables.oldStatus) || variables.oldStatus[k] != variables.newStatus[k])
        + variables.oldStatus.filter(k, !(k in variables.newStatus))
    # A cycle that began under other settings must still be undone, so what the Node's own records
    # name stays open. To keep that from being a way in, a record may only gain what is open already.
    - name: oldRecordedLabels
      expression: >-
        variables.oldAnnotations[?'rota.reboot/undo'].orValue('')
        .find('"labels":[{][^}]*').replace('"labels":{', '')
        .findAll('"[^"]+":').map(k, k.substring(1, size(k) - 2))
    - name: oldRecordedTaint
      expression: >-
        variables.oldAnnotations[?'rota.reboot/notice'].orValue('')
        .find('"taint":"[^"]*').replace('"taint":"', '')
    - name: newRecordedLabels
      expression: >-
        variables.newAnnotations[?'rota.reboot/undo'].orValue('')
        .find('"labels":[{][^}]*').replace('"labels":{', '')
        .findAll('"[^"]+":').map(k, k.substring(1, size(k) - 2))
    - name: newRecordedTaint
      expression: >-
        variables.newAnnotations[?'rota.reboot/notice'].orValue('')
        .find('"taint":"[^"]*').replace('"taint":"', '')
    - name: openLabels
      expression: >-
        ["rota.reboot/probation","rota.reboot/cycle"] + variables.oldRecordedLabels
    - name: taints
      expression: "[\"rota.reboot/unhealthy\",\"\"]"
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
    - name: oldConditionsOfOthers
      expression: >-
        variables.oldStatus.?conditions.orValue([]).filter(c, c.type != 'RebootRequired'
          && !(c.type in ['MaintenancePlanned', 'DrainInProgress', 'Drained', 'MaintenanceInProgress']
            && (c.status != 'True' || c.?reason.orValue('') == 'Rota')))
    - name: newConditionsOfOthers
      expression: >-
        variables.newStatus.?conditions.orValue([]).filter(c, c.type != 'RebootRequired'
          && !(c.type in ['MaintenancePlanned', 'DrainInProgress', 'Drained', 'MaintenanceInProgress']
            && (c.status != 'True' || c.?reason.orValue('') == 'Rota')))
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
    - expression: size(variables.strayMetadata) == 0
      messageExpression: >-
        'a rota agent may not change the metadata field ' + variables.strayMetadata.map(k, string(k)).join(', ')
    - expression: size(variables.strayLabels) == 0
      messageExpression: >-
        'a rota agent may not change the label ' + variables.strayLabels.map(k, string(k)).join(', ')
    - expression: size(variables.strayAnnotations) == 0
      messageExpression: >-
        'a rota agent may not change the annotation ' + variables.strayAnnotations.map(k, string(k)).join(', ')
    - expression: size(variables.strayTaints) == 0
      messageExpression: >-
        'a rota agent may not change the taint ' + variables.strayTaints.map(k, string(k)).join(', ')
    - expression: size(variables.straySpec) == 0
      messageExpression: >-
        'a rota agent may not change the spec field ' + variables.straySpec.map(k, string(k)).join(', ')
    - expression: size(variables.strayStatus) == 0
      messageExpression: >-
        'a rota agent may not change the status field ' + variables.strayStatus.map(k, string(k)).join(', ')
    - expression: variables.newConditionsOfOthers == variables.oldConditionsOfOthers
      message: a rota agent may change no condition but RebootRequired and its own of KEP-5683
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rota-pod
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "kube-system"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["pods/status"]
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rota'
  variables:
    - name: oldAnnotations
      expression: dyn(oldObject).?metadata.?annotations.orValue(dyn({}))
    - name: newAnnotations
      expression: dyn(object).?metadata.?annotations.orValue(dyn({}))
    - name: changedAnnotations
      expression: >-
        variables.newAnnotations.filter(k, !(k in variables.oldAnnotations) || variables.oldAnnotations[k] != variables.newAnnotations[k])
        + variables.oldAnnotations.filter(k, !(k in variables.newAnnotations))
    - name: oldLabels
      expression: dyn(oldObject).?metadata.?labels.orValue(dyn({}))
    - name: newLabels
      expression: dyn(object).?metadata.?labels.orValue(dyn({}))
    - name: changedLabels
      expression: >-
        variables.newLabels.filter(k, !(k in variables.oldLabels) || variables.oldLabels[k] != variables.newLabels[k])
        + variables.oldLabels.filter(k, !(k in variables.newLabels))
    - name: oldMetadata
      expression: dyn(oldObject).?metadata.orValue(dyn({}))
    - name: newMetadata
      expression: dyn(object).?metadata.orValue(dyn({}))
    - name: changedMetadata
      expression: >-
        variables.newMetadata.filter(k, !(k in variables.oldMetadata) || variables.oldMetadata[k] != variables.newMetadata[k])
        + variables.oldMetadata.filter(k, !(k in variables.newMetadata))
    - name: oldSpec
      expression: dyn(oldObject).?spec.orValue(dyn({}))
    - name: newSpec
      expression: dyn(object).?spec.orValue(dyn({}))
    - name: changedSpec
      expression: >-
        variables.newSpec.filter(k, !(k in variables.oldSpec) || variables.oldSpec[k] != variables.newSpec[k])
        + variables.oldSpec.filter(k, !(k in variables.newSpec))
    - name: byUninstallHook
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
        .exists(name, name.startsWith('rota-uninstall-'))
    - name: strayMetadata
      expression: variables.changedMetadata.filter(k, !(k in ['labels', 'annotations', 'managedFields', 'resourceVersion', 'generation']))
    - name: oldStatus
      expression: dyn(oldObject).?status.orValue(dyn({}))
    - name: newStatus
      expression: dyn(object).?status.orValue(dyn({}))
    - name: changedStatus
      expression: >-
        variables.newStatus.filter(k, !(k in variables.oldStatus) || variables.oldStatus[k] != variables.newStatus[k])
        + variables.oldStatus.filter(k, !(k in variables.newStatus))
    - name: strayAnnotations
      expression: variables.changedAnnotations.filter(k, k != 'rota.reboot/settings')
  validations:
    - expression: dyn(object).metadata.uid in request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([])
      message: a rota agent may change only its own pod
    - expression: size(variables.strayMetadata) == 0
      messageExpression: >-
        'a rota agent may not change the metadata field ' + variables.strayMetadata.map(k, string(k)).join(', ')
    - expression: size(variables.changedLabels) == 0
      messageExpression: >-
        'a rota agent may not change the label ' + variables.changedLabels.map(k, string(k)).join(', ')
    - expression: size(variables.strayAnnotations) == 0
      messageExpression: >-
        'a rota agent may not change the annotation ' + variables.strayAnnotations.map(k, string(k)).join(', ')
    - expression: size(variables.changedStatus) == 0
      messageExpression: >-
        'a rota agent may not change the status field ' + variables.changedStatus.map(k, string(k)).join(', ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rota-daemonset
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  policyName: rota-daemonset
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rota-node
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  policyName: rota-node
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rota-pod
  labels:
    app.kubernetes.io/name: "rota"
    app.kubernetes.io/instance: "rota"
spec:
  policyName: rota-pod
  validationActions: [Deny]
