"""Pods, alerts and queries that hold a reboot back, against a real Prometheus."""

from contextlib import closing

import pytest

from cluster.checks import assert_gated, assert_reboots_safely, assert_waits, start_stuck_drain
from lab import stays, wait_for
from lab.pki import Authority
from lab.receiver import Receiver


def test_a_pod_blocks_its_own_node_until_it_has_finished(lab):
    node, other = lab.add_nodes(2, needs_reboot=True)
    lab.apps.pod("nightly", node.name, app="backup")
    lab.apps.pod("crashed", other.name, app="backup", annotations={"lab/phase": "Failed"})
    lab.install(blocking_pod_selector=["app=render", "app in (backup,export),!optional"])

    assert_reboots_safely(other)
    assert_gated(lab, node, "Blocked", "nightly")
    path = f"/api/v1/namespaces/{lab.apps.namespace}/pods/nightly"
    lab.api.patch(path, {"metadata": {"annotations": {"lab/phase": "Succeeded"}}})
    assert_reboots_safely(node)


def test_a_blocking_selector_from_the_environment(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("backup", node.name)
    lab.install({"extraEnvVars": [{"name": "KURED_BLOCKING_POD_SELECTOR", "value": "app=backup"}]})
    assert_gated(lab, node, "Blocked", "backup")


@pytest.mark.parametrize(
    ("settings", "blocking", "harmless"),
    [
        ({}, {"firing": ["DiskFull"]}, {}),
        ({}, {"pending": ["DiskFull"]}, {}),
        ({"alert_firing_only": True}, {"firing": ["DiskFull"]}, {"pending": ["Slow"]}),
        (
            {"alert_filter_regexp": r"^(Heartbeat|Probe\d+)$"},
            {"firing": ["DiskFull", "Heartbeat"]},
            {"firing": ["Heartbeat", "Probe7"]},
        ),
        (
            {"alert_filter_regexp": "(?i)^disk", "alert_filter_match_only": True},
            {"firing": ["DiskFull", "Heartbeat"]},
            {"firing": ["Heartbeat"]},
        ),
    ],
    ids=["firing", "pending", "firing only", "filter", "match only"],
)
def test_alerts_block(lab, prometheus, settings, blocking, harmless):
    node = lab.add_node(needs_reboot=True)
    prometheus.set_alerts(**blocking)
    lab.install(prometheus_url=prometheus.url, **settings)

    assert "Heartbeat" not in assert_gated(lab, node, "Blocked", "DiskFull")
    prometheus.set_alerts(**harmless)
    assert_reboots_safely(node)


@pytest.mark.slow
def test_an_alert_that_the_drain_raises_does_not_stop_the_cycle_but_the_next(lab, prometheus):
    first, second = lab.add_nodes(2)
    lab.install(prometheus_url=prometheus.url, period="3s")
    start_stuck_drain(lab, first)
    second.require_reboot()
    second.wait_for_reason("WaitingForLock")
    prometheus.set_alerts(firing=["ReplicasLow"])
    lab.apps.remove_pod("slow")

    assert_reboots_safely(first)
    assert_waits(lab, second, "Blocked", "ReplicasLow")


@pytest.mark.slow
def test_an_alert_at_a_handoff_holds_every_waiter_until_it_clears(lab, prometheus):
    first, *waiters = lab.add_nodes(4)
    lab.install(prometheus_url=prometheus.url)
    first.go_down_for_reboot()
    for node in waiters:
        node.require_reboot()
        node.wait_for_reason("WaitingForLock")
    prometheus.set_alerts(firing=["DiskFull"])
    first.boot()
    first.wait_until_done()

    finder = lab.wait_for_one("a node to find the alert", lambda node: node.reason == "Blocked")
    stays("nobody goes", lambda: not any(node.in_cycle or node.requests for node in waiters))
    # The others must not depend on the one that asks for them.
    finder.sentinel.unlink()
    finder.wait_for_reason("NotRequired")
    prometheus.set_alerts()
    assert_reboots_safely(*(node for node in waiters if node is not finder))


def test_a_prometheus_that_is_down_blocks(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    prometheus.server.stop()
    lab.install(prometheus_url=prometheus.url.replace("//", "//user:hunter2@"))

    message = assert_gated(lab, node, "Blocked", "Prometheus")
    assert "hunter2" not in message + node.log
    prometheus.start()
    assert_reboots_safely(node)


def test_a_partial_answer_blocks(lab, prometheus, receiver):
    node = lab.add_node(needs_reboot=True)
    receiver.answer_with(500)
    prometheus.add_broken_store(receiver.url)
    lab.install(prometheus_url=prometheus.url)
    assert_gated(lab, node, "Blocked", "Prometheus")


def test_a_prometheus_behind_tls_a_token_and_a_tenant_header(lab, prometheus, tmp_path):
    node = lab.add_node(needs_reboot=True)
    authority = Authority(tmp_path / "pki")
    files = node.host.disk / "prometheus"
    files.mkdir()
    (files / "ca.crt").write_text(authority.ca.read_text())
    (files / "token").write_text("expired-token\n")

    def guard(delivery):
        wanted = {"authorization": "Bearer current-token", "x-scope-orgid": "tenant-secret"}
        if not wanted.items() <= delivery.headers.items():
            return 401, b"who are you?"
        return prometheus.ask(delivery.path.removeprefix("/prefix"), delivery.text)

    with closing(Receiver(authority.server_context())) as gateway:
        gateway.answer = guard
        lab.install(
            {
                "volumes": [{"name": "files", "hostPath": {"path": "/var/lib/prometheus"}}],
                "volumeMounts": [{"name": "files", "mountPath": "/files", "readOnly": True}],
            },
            prometheus_url=f"{gateway.url}/prefix/",
            prometheus_ca_file="/files/ca.crt",
            prometheus_token_file="/files/token",
            prometheus_header=["X-Scope-OrgID: tenant-secret"],
        )
        assert_gated(lab, node, "Blocked", "401")
        (files / "token").write_text("current-token\n")
        assert_reboots_safely(node)

    assert all(got.path.startswith("/prefix/api/v1/query") for got in gateway.deliveries)
    assert "-token" not in node.log.replace("--prometheus-token", "")
    assert "tenant-secret" not in node.log


@pytest.mark.slow
def test_a_query_blocks_while_it_returns_anything(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    prometheus.set_alerts(firing=["Rebalancing"])
    # Its value is 0, and it has characters that mean something in a form and in a list of flags.
    query = 'ALERTS{alertname=~"Rebal.+",alertstate!="a&b"} * 0'
    lab.install(
        prometheus_url=prometheus.url,
        alert_filter_regexp=".*",
        blocking_query=["vector(1) > 2", query],
    )

    assert_gated(lab, node, "Blocked", "Rebal")
    prometheus.set_alerts()
    assert_reboots_safely(node)


def test_a_query_that_prometheus_rejects_blocks(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    lab.install(prometheus_url=prometheus.url, blocking_query=["sum(("])
    assert_gated(lab, node, "Blocked", "parse error")


def test_the_same_answer_again_causes_no_write_and_no_log_line(lab, prometheus, receiver):
    node = lab.add_node(needs_reboot=True)
    receiver.answer = lambda delivery: prometheus.ask(delivery.path, delivery.text)
    prometheus.set_alerts(firing=["DiskFull"])
    lab.install(prometheus_url=receiver.url)
    node.wait_for_reason("Blocked", "DiskFull")
    wait_for("more queries", lambda: len(receiver.deliveries) >= 2)
    writes, lines = lab.audit.writes(), node.log_lines("DiskFull")

    wait_for("more queries", lambda: len(receiver.deliveries) >= 5)
    assert (lab.audit.writes(), node.log_lines("DiskFull")) == (writes, lines)
