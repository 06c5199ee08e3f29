# Every name starts with Rota. With --prometheus-url, exclude them (--alert-filter-regexp=^Rota), or
# the alert about a late reboot will block that reboot.
groups:
  - name: rota
    rules:
      - alert: RotaRolloutHalted
        expr: count(rota_blocked{reason="Halted"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Reboots have stopped because nodes did not come back
          description: "{{ $value }} nodes wait. `kubectl rota status` names the lost ones; `kubectl rota resume` goes on."
      - alert: RotaRebootLoop
        expr: max by (node) (rota_blocked{reason="RebootLoop"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} still asks for a reboot after several in a row"
          description: Clear the cause, then run `kubectl rota resume {{ $labels.node }}`.
      - alert: RotaCheckFailing
        expr: max by (node) (rota_check_failed{check="sentinel"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot tell whether it needs a reboot"
          description: "`kubectl rota status` gives the remedy."
      - alert: RotaCannotReboot
        expr: max by (node, check) (rota_check_failed{check!="sentinel"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot reboot: its {{ $labels.check }} check fails"
          description: "`kubectl rota status` gives the remedy."
      - alert: RotaCycleStalled
        expr: max by (node) (rota_phase{phase=~"draining|rebooting|restoring|rolling-back"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been in a reboot cycle for an hour"
          description: "`kubectl rota status` says what it waits for."
      - alert: RotaNodeNotBack
        # A node that is down exports nothing, so this looks for a cycle that went silent. Pods
        # change address in a reboot, hence the subquery: it joins a node's series before looking back.
        expr: |
          last_over_time((max by (node) (rota_phase{phase=~"draining|rebooting"}))[6h:1m]) == 1
          unless on (node) rota_build_info
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} went down in a reboot cycle and has not come back"
          description: It keeps its slot until it boots or its Node is deleted.
      - alert: RotaCyclesFailing
        expr: sum by (node) (increase(rota_cycles_total{result="failed"}[12h])) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} keeps rolling its reboot back"
          description: "`kubectl describe node {{ $labels.node }}` gives the cause."
      - alert: RotaRebootOverdue
        expr: time() - max by (node) (rota_reboot_required_since_timestamp_seconds > 0) > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has needed a reboot for more than eight days"
          description: "`kubectl rota status` says why it waits."
      - alert: RotaRequestsDenied
        expr: sum by (node) (rate(rota_api_errors_total{kind="denied"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses the agent on {{ $labels.node }}
          description: Run `rota doctor` in its pod.
