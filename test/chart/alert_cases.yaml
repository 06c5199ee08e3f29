# For `promtool test rules`. In each case node a deserves the alert and node b does not.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'rota_blocked{node="a",reason="Halted"}', values: 1x12}
      - {series: 'rota_blocked{node="a",reason="RebootLoop"}', values: 1x12}
      - {series: 'rota_check_failed{node="a",check="sentinel"}', values: 1x12}
      - {series: 'rota_check_failed{node="a",check="reboot-method"}', values: 1x12}
      - {series: 'rota_blocked{node="b",reason="Halted"}', values: 0x12}
      - {series: 'rota_blocked{node="b",reason="RebootLoop"}', values: 0x12}
      - {series: 'rota_check_failed{node="b",check="sentinel"}', values: 0x9 1x3}
      - {series: 'rota_check_failed{node="b",check="permissions"}', values: 1x3 0x9}
      - {series: 'rota_blocked{node="b",reason="WaitingForLock"}', values: 1x12}
      - {series: 'rota_unhealthy{node="a"}', values: 1x12}
      - {series: 'rota_unhealthy{node="b"}', values: 1x6 0x5}
      - {series: 'rota_api_errors_total{node="a",kind="denied"}', values: 0+5x12}
      - {series: 'rota_api_errors_total{node="b",kind="conflict"}', values: 0+5x12}
      - {series: 'rota_cycles_total{node="a",result="failed"}', values: 0 1 2 3x9}
      - {series: 'rota_cycles_total{node="b",result="failed"}', values: 0 1x11}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="RotaRolloutHalted"}', value: 1}
          - {labels: '{alertname="RotaNodeUnhealthy",node="a"}', value: 1}
          - {labels: '{alertname="RotaRebootLoop",node="a"}', value: 1}
          - {labels: '{alertname="RotaCheckFailing",node="a"}', value: 1}
          - {labels: '{alertname="RotaCannotReboot",node="a"}', value: 1}
          - {labels: '{alertname="RotaRequestsDenied",node="a"}', value: 1}
          - {labels: '{alertname="RotaCyclesFailing",node="a"}', value: 1}

  - name: a mirror that stays down, beside one that is back after two hours
    interval: 5m
    input_series:
      - {series: 'rota_check_failed{node="a",check="updates"}', values: 1x48}
      - {series: 'rota_check_failed{node="b",check="updates"}', values: 1x24 0x23}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: []
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="RotaUpdateCheckFailing",node="a"}', value: 1}

  - name: a drain that hangs, beside a long wait
    interval: 5m
    input_series:
      - {series: 'rota_build_info{node="a"}', values: 1x14}
      - {series: 'rota_phase{node="a",phase="draining"}', values: 1x14}
      - {series: 'rota_phase{node="b",phase="waiting"}', values: 1x14}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="RotaCycleStalled",node="a"}', value: 1}

  - name: a node that cools without end, beside one that cooled for a while
    interval: 5m
    input_series:
      - {series: 'rota_phase{node="a",phase="cooling"}', values: 1x14}
      - {series: 'rota_phase{node="b",phase="cooling"}', values: 1x6 0x7}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="RotaCycleStalled",node="a"}', value: 1}

  - name: a node that stays down after one scrape in its cycle, beside one that came back in a new pod and was scaled away
    interval: 15s
    input_series:
      - {series: 'rota_build_info{node="a"}', values: 1 1 stale}
      - {series: 'rota_phase{node="a",phase="rebooting"}', values: 0 1 stale}
      - {series: 'rota_phase_since_timestamp_seconds{node="a"}', values: 0 10 stale}
      - {series: 'rota_build_info{node="b"}', values: 1 1 1 1 stale}
      - {series: 'rota_phase{node="b",phase="rebooting",instance="old"}', values: 0 1 stale}
      - {series: 'rota_phase_since_timestamp_seconds{node="b",instance="old"}', values: 0 10 stale}
      - {series: 'rota_phase{node="b",phase="rebooting",instance="new"}', values: _ _ 0 0 stale}
      - {series: 'rota_phase_since_timestamp_seconds{node="b",instance="new"}', values: _ _ 30 30 stale}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="RotaNodeNotBack",node="a"}', value: 1}

  - name: a cycle between two scrapes, beside a node that was scaled away and whose address is in use again
    interval: 5m
    input_series:
      - {series: 'rota_build_info{node="a",instance="1",pod="a"}', values: 1 1 stale}
      - {series: 'up{instance="1",pod="a"}', values: 1 1 0x12}
      - {series: 'rota_build_info{node="b",instance="2",pod="b"}', values: 1 1 stale}
      - {series: 'up{instance="2",pod="b"}', values: 1 1 0 stale}
      - {series: 'up{instance="2",pod="c"}', values: _ _ _ _ 0x10}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="RotaNodeNotBack",node="a"}', value: 1}

  - name: a cycle between two scrapes that leaves no target, beside a node that is down with no reboot due
    interval: 5m
    input_series:
      - {series: 'rota_build_info{node="a",instance="1"}', values: 1 1 stale}
      - {series: 'kube_node_status_condition{node="a",condition="RebootRequired",status="true"}', values: 0 0 1x12}
      - {series: 'rota_build_info{node="b",instance="2"}', values: 1 1 stale}
      - {series: 'up{instance="2"}', values: 1 1 0x12}
      - {series: 'kube_node_status_condition{node="b",condition="RebootRequired",status="true"}', values: 0x14}
      - {series: 'kube_node_status_condition{node="b",condition="RebootRequired",status="false"}', values: 1x14}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="RotaNodeNotBack",node="a"}', value: 1}

  - name: two clusters with a node of the same name
    interval: 5m
    input_series:
      - {series: 'rota_build_info{cluster="east",node="a"}', values: 1 1 stale}
      - {series: 'up{cluster="east"}', values: 1 1 0x12}
      - {series: 'rota_build_info{cluster="west",node="a"}', values: 1x14}
      - {series: 'rota_blocked{cluster="west",node="a",reason="Halted"}', values: 1x14}
    promql_expr_test:
      - expr: count by (alertname, cluster) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="RotaNodeNotBack",cluster="east"}', value: 1}
          - {labels: '{alertname="RotaRolloutHalted",cluster="west"}', value: 1}

  - interval: 5m
    input_series:
      - {series: 'rota_reboot_required_since_timestamp_seconds{node="a"}', values: 1x2400}
      - {series: 'rota_reboot_required_since_timestamp_seconds{node="b"}', values: 0x2400}
      - {series: 'rota_updates_pending_since_timestamp_seconds{node="a"}', values: 1x2400}
      - {series: 'rota_updates_pending_since_timestamp_seconds{node="b"}', values: 0x2400}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 7d
        exp_samples: []
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 8d1h
        exp_samples:
          - {labels: '{alertname="RotaRebootOverdue",node="a"}', value: 1}
          - {labels: '{alertname="RotaUpdateOverdue",node="a"}', value: 1}

  - name: a day of maintenance, with the machine on (a) or off (c), beside one that has ended (b) and a deleted Node (d)
    interval: 5m
    input_series:
      - {series: 'rota_maintenance_since_timestamp_seconds{node="a"}', values: 60x300}
      - {series: 'rota_build_info{node="a"}', values: 1x300}
      - {series: 'rota_phase{node="a",phase="maintenance"}', values: 1x300}
      - {series: 'rota_maintenance_since_timestamp_seconds{node="b"}', values: 60x200 0x99}
      - {series: 'rota_maintenance_since_timestamp_seconds{node="c",instance="c"}', values: 60 stale}
      - {series: 'rota_build_info{node="c",instance="c"}', values: 1 stale}
      - {series: 'rota_phase{node="c",instance="c",phase="draining"}', values: 1 stale}
      - {series: 'rota_phase_since_timestamp_seconds{node="c",instance="c"}', values: 60 stale}
      - {series: 'up{instance="c"}', values: 1 0x299}
      - {series: 'rota_maintenance_since_timestamp_seconds{node="d",instance="d"}', values: 60 stale}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples: []
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="RotaLongMaintenance",node="a"}', value: 1}
          - {labels: '{alertname="RotaLongMaintenance",node="c"}', value: 1}
