# Every name starts with "Rota" and a capital. By that, agents neither wait for these alerts nor mute them.
# The chart puts alerts.runbookBaseUrl in the place of docs/runbooks.
groups:
  - name: rota
    rules:
      - alert: RotaRolloutHalted
        expr: count by (cluster) (rota_blocked{reason="Halted"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Reboots have stopped because too many nodes failed
          description: "{{ $value }} nodes wait. `kubectl rota status` names the failed ones; `kubectl rota resume` goes on."
          runbook_url: docs/runbooks/rollout-halted.md#see-what-has-failed
      - alert: RotaNodeUnhealthy
        expr: max by (cluster, node) (rota_unhealthy) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} failed its last reboot and has not recovered"
          description: "`kubectl rota status` names the pods or the hook."
          runbook_url: docs/runbooks/rollout-halted.md#one-node-is-unhealthy
      - alert: RotaRebootLoop
        expr: max by (cluster, node) (rota_blocked{reason="RebootLoop"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} still asks for a reboot after several in a row"
          description: Clear the cause, then run `kubectl rota resume {{ $labels.node }}`.
          runbook_url: docs/runbooks/node-not-back.md#it-comes-back-and-reboots-again
      - alert: RotaCheckFailing
        expr: max by (cluster, node) (rota_check_failed{check="sentinel"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot tell whether it needs a reboot"
          description: "`kubectl rota status` gives the remedy."
          runbook_url: docs/runbooks/first-rollout.md#a-node-says-checkfailed
      - alert: RotaCannotReboot
        expr: max by (cluster, node, check) (rota_check_failed{check!~"sentinel|updates"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot reboot: its {{ $labels.check }} check fails"
          description: "`kubectl rota status` gives the remedy."
          runbook_url: docs/runbooks/first-rollout.md#a-node-says-checkfailed
      - alert: RotaUpdateCheckFailing
        expr: max by (cluster, node) (rota_check_failed{check="updates"}) == 1
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot tell whether it has updates to install"
          description: "`kubectl rota status` gives the cause."
          runbook_url: docs/runbooks/prove-patched.md#a-node-cannot-check-for-updates
      - alert: RotaCycleStalled
        expr: max by (cluster, node) (rota_phase{phase!~"idle|waiting|maintenance"}) == 1
        for: 1h  # plus --lock-release-delay, --canary-soak and any wait for jobs
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been in a reboot cycle for over an hour"
          description: "`kubectl rota status` says what it waits for."
          runbook_url: docs/runbooks/drain-stuck.md#see-what-the-node-waits-for
      - alert: RotaNodeNotBack
        # A node that is down exports nothing, and most cycles fit between two scrapes. So there are
        # three signs, each for an agent that has gone silent.
        expr: |
          max by (cluster, node) (
            # The node's newest pod was last seen in a cycle.
            (
              last_over_time(rota_phase{phase=~"draining|installing|rebooting"}[6h]) == 1
              and ignoring (phase)
              topk by (cluster, node) (1, last_over_time(rota_phase_since_timestamp_seconds[6h]))
            )
            # kube-state-metrics shows the condition that the agent sets before it reboots.
            or (
              last_over_time(rota_build_info[6h])
              and on (cluster, node)
              kube_node_status_condition{condition="RebootRequired",status="true"} == 1
            )
            # The pod is still a target, unlike that of a deleted Node, and no condition rules a cycle out.
            or (
              last_over_time(rota_build_info[6h])
              and on (cluster, job, instance, pod) up == 0
              unless on (cluster, node)
              kube_node_status_condition{condition="RebootRequired",status="false"} == 1
            )
          )
          unless on (cluster, node) rota_build_info
          # A node in maintenance may be off.
          unless on (cluster, node) (
            last_over_time(rota_maintenance_since_timestamp_seconds[6h]) > 0
            and topk by (cluster, node) (1, last_over_time(rota_phase_since_timestamp_seconds[6h]))
          )
          unless on (cluster, node) (
            kube_node_status_condition{condition="MaintenanceInProgress",status="true"} == 1
            and on (cluster, node) kube_node_status_condition{condition="RebootRequired",status="false"} == 1
          )
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has gone silent, probably in a reboot, and has not come back"
          description: "If `kubectl rota status` shows it in a cycle, it keeps its slot until it boots or its Node is deleted."
          runbook_url: docs/runbooks/node-not-back.md#see-where-it-stands
      - alert: RotaLongMaintenance
        # The machine may be off, and then its pod is a target that is down.
        expr: |
          time() - max by (cluster, node) (
            rota_maintenance_since_timestamp_seconds > 0
            or (
              last_over_time(rota_maintenance_since_timestamp_seconds[14d]) > 0
              and on (cluster, job, instance, pod) up == 0
            )
          ) > 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been in maintenance for more than a day"
          description: "It keeps its slot until `kubectl rota uncordon {{ $labels.node }}`."
          runbook_url: docs/runbooks/swap-a-disk.md#a-node-has-been-out-for-more-than-a-day
      - alert: RotaCyclesFailing
        expr: sum by (cluster, node) (increase(rota_cycles_total{result="failed"}[12h])) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} keeps rolling its reboot back"
          description: "`kubectl describe node {{ $labels.node }}` gives the cause."
          runbook_url: docs/runbooks/drain-stuck.md#the-node-keeps-rolling-back
      - alert: RotaRebootOverdue
        expr: time() - max by (cluster, node) (rota_reboot_required_since_timestamp_seconds > 0) > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has needed a reboot for more than eight days"
          description: "`kubectl rota status` says why it waits."
          runbook_url: docs/runbooks/prove-patched.md#a-node-is-overdue
      - alert: RotaUpdateOverdue
        expr: time() - max by (cluster, node) (rota_updates_pending_since_timestamp_seconds > 0) > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has had updates to install for more than eight days"
          description: "`kubectl rota status` says why it waits."
          runbook_url: docs/runbooks/prove-patched.md#a-node-is-overdue
      - alert: RotaRequestsDenied
        expr: sum by (cluster, node) (rate(rota_api_errors_total{kind="denied"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses the agent on {{ $labels.node }}
          description: Run `rota doctor` in its pod.
          runbook_url: docs/runbooks/first-rollout.md#the-api-server-refuses-an-agent
