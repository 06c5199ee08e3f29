"""The verbs show how things are, and change what they say that they do."""

import json

import pytest

from cluster.checks import Noon, assert_gated, output, row, start_stuck_drain
from lab import records, wait_for
from lab.kubelet import pod_path
from lab.servers import run


def status(lab, *args):
    found = json.loads(output(lab.laptop.rota("status", "-o", "json", *args)))
    return found | {"nodes": {node["name"]: node for node in found["nodes"]}}


def crash_loop(lab, node):
    pod = node.agent.files.pod
    node.stale_apps = {None}  # The agent's pod has no such label.
    node.stop_agent()
    (container,) = lab.api.get(pod_path(pod))["status"]["containerStatuses"]
    container |= {"ready": False, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    lab.api.patch(pod_path(pod) + "/status", {"status": {"containerStatuses": [container]}})


def test_pause_follows_a_pools_daemonset_to_the_lock(lab):
    node = lab.add_node(labels={"role": "gpu"})
    lab.install({"pools": [{"name": "gpu", "nodeSelector": {"role": "gpu"}}]})

    output(lab.laptop.rota("pause", "--ds-name=rota-gpu"))
    node.require_reboot()
    assert_gated(lab, node, "Paused")
    output(lab.laptop.rota("unpause", "--ds-name=rota-gpu"))
    assert records.PAUSED not in lab.annotations()


def test_pause_follows_a_release_that_shares_the_lock_of_another(lab):
    node = lab.add_node()
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"nodeSelector": {"a": "b"}}}
    template["spec"]["containers"] = [{"name": "main", "image": "none"}]
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    metadata = {"name": "first", "namespace": lab.namespace}
    lab.api.create(
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}
    )
    lab.install({"extraArgs": {"ds-name": "first"}})

    assert "first" in lab.laptop.rota("pause").stderr
    node.require_reboot()
    node.wait_for_reason("Paused")
    assert status(lab)["nodes"][node.name]["state"] == "Paused"


@pytest.mark.slow
def test_a_dead_agent_shows_and_a_node_that_is_rebooting_does_not(lab):
    idle, draining, down, fine = lab.add_nodes(4)
    lab.install(concurrency=2)
    start_stuck_drain(lab, draining)
    down.go_down_for_reboot()
    for node in (idle, fine):
        node.wait_for_reason("NotRequired")
    with lab.laptop.watching("status", "--watch") as screen:
        wait_for("the first table", lambda: "Total" in screen.read_text())
        crash_loop(lab, draining)
        wait_for("the watch to show it", lambda: "CrashLoopBackOff" in screen.read_text())
    idle.label({"kubernetes.io/os": "other", "beta.kubernetes.io/os": "other"})

    wait_for("its pod to go", lambda: status(lab)["nodes"][idle.name]["state"] == "NoAgent")
    found = status(lab)
    assert found["totals"] == {"NoAgent": 2, "Rebooting": 1, "NotRequired": 1}
    assert "last said Draining" in found["nodes"][draining.name]["why"]
    assert "NoAgent" in row(output(fine.rota("status")), draining.name)


def test_schedule_and_config_show_the_running_settings(lab, receiver):
    node = lab.add_node()
    lab.install(**Noon().closed(), concurrency=3, notify_url=f"generic+{receiver.url}/s3cret")
    node.wait_for_reason("NotRequired")

    for rota in (node.rota, lab.laptop.rota):
        assert (
            output(rota("schedule")).startswith("closed until")
            and "15:30" in rota("schedule").stdout
        )
        settings = output(rota("config"))
        assert "--concurrency=3\n" in settings and "s3cret" not in settings
        assert output(rota("schedule", "--time-zone=UTC")).startswith("open")


def test_restore_leaves_a_node_alone_that_is_only_waiting(lab):
    node = lab.add_node(labels={records.HOLD: "true"}, needs_reboot=True)
    lab.install(prefer_no_schedule_taint="example.com/reboot")
    wait_for("it to wait", lambda: node.reason == "Held" and node.ticket and node.taints)
    version = node.get()["metadata"]["resourceVersion"]

    assert "nothing to restore" in output(lab.laptop.rota("restore", node.name))
    assert node.get()["metadata"]["resourceVersion"] == version

    crash_loop(lab, node)
    assert "restored" in output(lab.laptop.rota("restore", node.name))
    assert node.reason == "Held" and not node.ticket and not node.taints


def test_status_has_holds_the_wait_the_kernel_a_selector_and_totals(lab):
    held, waiting = (lab.add_node(labels={"zone": zone}) for zone in ("east", "west"))
    lab.install(**Noon().closed())
    output(lab.laptop.rota("hold", held.name, "--reason=disk swap", "--for=2d"))
    waiting.require_reboot()
    held.wait_for_reason("NotRequired")
    waiting.wait_for_reason("OutsideWindow")

    table = output(lab.laptop.rota("status", "-o", "wide"))
    assert "held until" in row(table, held.name) and "disk swap" in row(table, held.name)
    assert "s ago" in row(table, waiting.name) and "6.1.0" in row(table, waiting.name)
    assert "2 nodes: 1 NotRequired, 1 OutsideWindow" in table
    nodes = status(lab)["nodes"]
    assert nodes[held.name]["hold"]["reason"] == "disk swap" and not nodes[held.name]["neededSince"]
    assert 47 < records.seconds_until(nodes[held.name]["hold"]["until"]) / 3600 < 49
    assert abs(records.seconds_until(nodes[waiting.name]["neededSince"])) < 120
    assert list(status(lab, "-l", "zone=west")["nodes"]) == [waiting.name]


def test_completion_offers_the_nodes(lab, agent, tmp_path):
    for name in ("web-1", "web-2", "db-1"):
        lab.add_node_object(name)
    (tmp_path / "kubectl_complete-rota").symlink_to(agent)
    words = ["hold", "--kubeconfig", lab.plane.kubeconfig, "we"]
    assert run(tmp_path / "kubectl_complete-rota", *words).split() == ["web-1", "web-2", ":4"]
