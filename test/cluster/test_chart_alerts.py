"""The chart's alerts, in a real Prometheus that scrapes real agents."""

import pytest

from lab import wait_for


@pytest.mark.slow
def test_a_node_that_is_lost_between_two_scrapes_raises_the_alert(lab, prometheus):
    lost, other = lab.add_nodes(2)
    lab.install()
    items = lab.render({"alerts": {"create": True}})
    (rules,) = (item["spec"] for item in items if item["kind"] == "PrometheusRule")
    for rule in rules["groups"][0]["rules"]:
        rule["for"] = "1s"
    prometheus.watch([lost.metrics_address, other.metrics_address], rules, cluster="east")
    wait_for("both scrapes", lambda: len(prometheus.series('rota_phase{phase="idle"} == 1')) == 2)

    def firing():
        alerts = prometheus.series('ALERTS{alertstate="firing"}')
        return [(alert["alertname"], alert.get("cluster"), alert["node"]) for alert in alerts]

    with prometheus.between_scrapes():
        lost.go_down_for_reboot()
    expected = [("RotaNodeNotBack", "east", lost.name)]
    wait_for("the alert, for that node alone", lambda: firing() == expected, timeout=30)
    assert not prometheus.series('max_over_time(rota_phase{phase!="idle"}[1h]) == 1')
    lost.boot()
    wait_for("the alert to end", lambda: not firing())
