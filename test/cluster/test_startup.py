"""How the agent finds the cluster, and what it says while it cannot."""

import copy
import itertools
import json
from pathlib import Path

from cluster.checks import assert_never_disturbed, assert_reboots_safely
from lab import faults, stays, wait_for
from lab.pki import Authority


def test_an_agent_without_its_permissions_says_so_and_goes_on_later(lab):
    node = lab.add_node(needs_reboot=True)
    lab.expects_denials = True
    items = lab.render({"admissionPolicy": {"create": False}})
    bindings = [item for item in items if item["kind"].endswith("RoleBinding")]
    lab.apply([item for item in items if item not in bindings])

    node.wait_for_log("forbidden", "nodes")
    assert (node.http("/healthz")[0], node.http("/readyz")[0]) == (200, 503)
    lab.apply(bindings)
    assert_reboots_safely(node)


def test_the_api_server_is_reached_past_any_proxy(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    names = ("HTTPS_PROXY", "https_proxy", "ALL_PROXY")
    lab.install({"extraEnvVars": [{"name": name, "value": receiver.url} for name in names]})
    assert_reboots_safely(node)
    assert not receiver.deliveries


def test_an_agent_without_its_daemonset_says_so_and_goes_on_later(lab):
    node = lab.add_node(needs_reboot=True)
    items = lab.render()
    (daemonset,) = (item for item in items if item["kind"] == "DaemonSet")
    late = copy.deepcopy(daemonset)
    late["spec"]["template"]["spec"]["nodeSelector"] = {"matches": "nothing"}
    daemonset["metadata"]["name"] = "early"
    lab.apply(items)

    node.wait_for_log("DaemonSet", f"{lab.namespace}/rota")
    assert_never_disturbed(lab, node)
    lab.apply([late])
    assert_reboots_safely(node)


def test_an_api_server_on_ipv6(lab):
    node = lab.add_node(needs_reboot=True, proxy="::1")
    lab.install()
    assert_reboots_safely(node)
    assert node.proxy.calls


def test_a_server_of_another_ca_is_refused_until_the_ca_rotates(lab, tmp_path):
    node = lab.add_node(needs_reboot=True, proxy=True)
    other = Authority(tmp_path / "pki")
    node.proxy.server.tls = other.server_context()
    lab.install()

    node.wait_for_log("certificate")
    assert not node.proxy.calls
    node.agent.files.trust(other.ca)
    assert_reboots_safely(node)


def test_the_token_rotates_in_mid_cycle(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.slow_pod("slow", node.name)
    lab.install()
    lab.apps.wait_for_eviction("slow")

    expired = f"Bearer {node.token()}"
    refusals = node.proxy.inject(
        faults.fail(401, "Unauthorized"), lambda call: call.headers["Authorization"] == expired
    )
    node.proxy.cut_watches()
    wait_for("a 401", lambda: refusals.hits)
    node.agent.files.renew_token()
    lab.apps.remove_pod("slow")
    assert_reboots_safely(node)
    assert len(node.agent_starts) == 2


def test_capabilities_that_the_method_does_not_need_are_dropped(lab):
    node = lab.add_node()
    lab.install({"containerSecurityContext": {"privileged": True}})
    node.wait_until_serving()

    for task in Path(f"/proc/{node.agent.sandbox.pid}/task").iterdir():
        status = (task / "status").read_text()
        assert "CapPrm:\t0000000000000000" in status and "CapEff:\t0000000000000000" in status


def test_an_idle_agent_logs_nothing_and_asks_nothing(lab):
    node = lab.add_node()
    lab.install()
    node.wait_for_reason("NotRequired")
    node.wait_until_serving()

    def activity():
        return node.log, lab.audit.requests()

    def is_quiet():
        before = activity()
        try:
            stays("quiet", lambda: activity() == before, seconds=3.5)
        except AssertionError:
            return False
        return True

    wait_for("three quiet periods in a row", is_quiet, timeout=20)


def test_json_logs_have_one_line_for_each_change(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("web", node.name)
    lab.install(log_format="json")
    node.wait_until_done()
    node.wait_for_reason("NotRequired")

    lines = [json.loads(line) for line in node.log.splitlines()]
    assert all(line["time"] and line["msg"] for line in lines)
    assert {line["level"] for line in lines} == {"info"}
    assert {"draining", "rebooting", "idle"} <= {line.get("phase") for line in lines}
    timeless = [{**line, "time": None} for line in lines]
    assert all(line != following for line, following in itertools.pairwise(timeless))
