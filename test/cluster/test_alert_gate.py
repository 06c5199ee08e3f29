"""When "no alerts" is not to be trusted, and alerts that never end, against a real Prometheus."""

import pytest

from cluster.checks import assert_gated, assert_reboots_safely
from lab import wait_for

LIVENESS_FLAG = "--alert-liveness-query"


def doctor(node, prometheus, *flags):
    """The lines about Prometheus."""
    done = node.rota(
        "doctor", f"--node-id={node.name}", f"--prometheus-url={prometheus.url}", *flags
    )
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    return [line for line in lines if line.split()[1] in ("Prometheus", "queries", "alerts")]


def problems(lines):
    assert lines
    return [line for line in lines if line.startswith("PROBLEM")]


@pytest.mark.slow
def test_a_prometheus_that_was_restarted_empty_blocks(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    prometheus.set_alerts(firing=["DiskFull"])
    lab.install(prometheus_url=prometheus.url)
    node.wait_for_reason("Blocked", "DiskFull")

    prometheus.restart(history=False)
    wait_for("its first scrape", lambda: prometheus.series("up"))
    assert not prometheus.series("ALERTS") and not node.requests
    assert_gated(lab, node, "Blocked", "no sign of life", "up offset 2m", LIVENESS_FLAG)
    prometheus.restart(history=True)
    assert_reboots_safely(node)


def test_the_liveness_query_guards_queries_too_and_can_be_changed_or_off(lab, prometheus):
    node = lab.add_node()
    lab.install()
    prometheus.restart(history=False)

    def with_liveness(query):
        flags = ["--blocking-query=ceph_health_status > 0", f"{LIVENESS_FLAG}={query}"]
        return problems(doctor(node, prometheus, *flags))

    for query, cause in [("", "no sign of life"), ("sum((", "parse error")]:
        alerts, queries = with_liveness(query)
        assert all(cause in line and LIVENESS_FLAG in line for line in (alerts, queries))
    assert not with_liveness("vector(1)")
    assert not with_liveness("off")
    assert not with_liveness("false"), "which is what YAML makes of off"


def test_no_filter_is_needed_for_the_alerts_that_never_end(lab, prometheus):
    node = lab.add_node()
    prometheus.set_alerts(firing=["InfoInhibitor", "Watchdog", "RotaRebootOverdue"])
    lab.install(prometheus_url=prometheus.url)
    node.require_reboot()
    assert_reboots_safely(node)


def test_doctor_points_out_the_alerts_that_never_end(lab, prometheus):
    node = lab.add_node()
    lab.install()
    # So many that the gate's own message has no room for the two.
    others = [f"Disk{number}" for number in range(6)]
    prometheus.set_alerts(firing=[*others, "InfoInhibitor", "Watchdog", "RotaRebootOverdue"])

    lines = doctor(node, prometheus)
    assert not problems(lines) and "Disk0" in lines[0]

    only = ["--alert-filter-match-only", "--alert-filter-regexp=dog"]
    (problem,) = problems(doctor(node, prometheus, *only))
    assert "Watchdog" in problem and "InfoInhibitor" not in problem
