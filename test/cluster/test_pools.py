"""Pools: DaemonSets that share one lock, each with its own concurrency and settings."""

import json
from pathlib import Path

import pytest
import yaml

from cluster.checks import (
    Noon,
    assert_reboots_safely,
    assert_waits,
    line_up,
    start_stuck_drain,
    unpause,
)
from lab import records, stays, wait_for

EXAMPLE = Path(__file__).resolve().parents[2] / "docs/examples/fleet-values.yaml"
STORAGE = {"example.com/role": "storage"}


def pool(name, selector, **configuration):
    return {"name": name, "nodeSelector": selector, "configuration": configuration}


def agent_pods(lab, node):
    path = f"/api/v1/namespaces/{lab.namespace}/pods?fieldSelector=spec.nodeName%3D{node.name}"
    return [pod["metadata"]["ownerReferences"][0]["name"] for pod in lab.api.items(path)]


@pytest.mark.slow
def test_the_manuals_example(lab):
    control = lab.add_node("control", labels={"node-role.kubernetes.io/control-plane": ""})
    workers = [lab.add_node(f"worker-{number}") for number in range(6)]
    storage = [lab.add_node(f"storage-{number}", labels=STORAGE) for number in range(2)]
    staging = lab.add_node("staging", labels={records.PRIORITY: "10"})
    nodes = [control, *workers, *storage, staging]
    for node in nodes:
        node.boot_seconds = 2
    values, noon = yaml.safe_load(EXAMPLE.read_text()), Noon()
    # Only the times are changed.
    times = {"window": ["09:00-17:00"], "timeZone": noon.zone, "canarySoak": "2s"}
    line_up(lab, nodes, values, **(values["configuration"] | times))
    unpause(lab)

    control.wait_until_done(timeout=240)
    assert_reboots_safely(*nodes)
    assert lab.reboot_order() == [node.name for node in (staging, *storage, *workers, control)]
    together = lab.timeline.together()
    assert max(map(len, together)) == 2
    assert all(name.startswith("worker") for names in together if len(names) > 1 for name in names)


@pytest.mark.slow
def test_each_pool_has_its_own_concurrency_also_when_the_lock_is_wiped(lab):
    storage, others = lab.add_nodes(2, labels=STORAGE), lab.add_nodes(3)
    for node in storage + others:
        node.comes_back = False
    values = {"pools": [pool("storage", STORAGE, concurrency=1)]}
    line_up(lab, storage + others, values, concurrency=2)
    unpause(lab)
    down, waiting = [storage[0], *others[:2]], [storage[1], others[2]]
    for node in down:
        node.wait_until_down()
    assert json.loads(lab.lock())["maxOwners"] == 2
    rows = json.loads(lab.laptop.rota("status", "-o", "json").stdout)["nodes"]
    assert [row["pool"] for row in rows] == ["storage"] * 2 + ["default"] * 3

    lab.set_lock(None)
    for node in waiting:
        assert_waits(lab, node, "WaitingForLock", "has a slot")
        node.comes_back = True
    storage[0].boot()
    assert_reboots_safely(*storage)
    assert not others[2].requests


@pytest.mark.slow
@pytest.mark.parametrize(("share", "most"), [("10%", 1), ("59%", 2), ("60%", 3)])
def test_a_percentage_is_of_the_pools_nodes_and_is_rounded_down(lab, share, most):
    nodes = lab.add_nodes(5, labels=STORAGE)
    lab.add_nodes(2, agent=False)
    for node in nodes:
        node.comes_back = False
    line_up(lab, nodes, {"pools": [pool("storage", STORAGE, concurrency=share)]})
    unpause(lab)
    for node in nodes[:most]:
        node.wait_until_down()
    assert_waits(lab, nodes[most], "WaitingForLock")
    assert json.loads(lab.lock()).get("maxOwners", 1) == most


def test_a_node_that_two_pools_select_gets_the_agent_of_the_first(lab):
    node = lab.add_node(labels={"a": "1", "b": "1"}, needs_reboot=True)
    second, neither = lab.add_node(labels={"b": "1"}), lab.add_node()
    lab.install({"pools": [pool("a", {"a": "1"}), pool("b", {"b": "1"})]})
    assert_reboots_safely(node)
    pods = [agent_pods(lab, each) for each in (node, second, neither)]
    assert pods == [["rota-a"], ["rota-b"], ["rota"]]


@pytest.mark.slow
def test_of_two_agents_on_one_node_the_later_stands_aside(lab):
    node = lab.add_node(labels=STORAGE)
    items = lab.render({"pools": [pool("storage", STORAGE)]})
    for item in items:
        if item["kind"] == "DaemonSet":
            item["spec"]["template"]["spec"].pop("affinity", None)
    lab.apply(items)
    node.wait_for_log("stands aside", "give each node one pool")
    node.require_reboot()

    assert_reboots_safely(node)
    stays("no second cycle", lambda: not node.in_cycle)
    assert lab.timeline.cordons(node.name) == 1 and not node.events("RolledBack")


def test_a_node_that_changes_its_pool_while_it_is_down_is_restored(lab):
    node = lab.add_node(labels={"lb": "on"})
    lab.install({"pools": [pool("storage", STORAGE)]}, pre_reboot_node_labels=["lb=off"])
    node.go_down_for_reboot()
    node.label(STORAGE)
    node.boot()
    assert_reboots_safely(node)
    assert node.labels["lb"] == "on"


def upgrade_pools(lab, *pools):
    lab.helm("upgrade", "--install", "rota", lab.chart, "-f", lab.values_file({"pools": pools}))
    lab.wait_for_policy("rota")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["renamed", "relabelled", "renamed and split"])
def test_a_node_that_is_down_counts_in_its_pool_through_a_change(lab, change):
    down = lab.add_node(labels={"role": "a"})
    second = lab.add_node(labels={"role": "b" if change == "relabelled" else "a", "disk": "ssd"})
    upgrade_pools(lab, pool("old", {"role": "a"}), pool("other", {"role": "b"}))
    down.go_down_for_reboot()
    if change == "relabelled":
        down.label({"role": "b"})
    else:
        upgrade_pools(lab, pool("new", {"role": "a"} if change == "renamed" else {"disk": "ssd"}))
        wait_for("the new agent", lambda: agent_pods(lab, second) == ["rota-new"])
    second.require_reboot()

    assert_waits(lab, second, "WaitingForLock", down.name)
    down.boot()
    assert_reboots_safely(down, second)


def test_a_node_that_joins_a_pool_while_it_is_down_holds_back_a_drained_one(lab):
    down, draining = lab.add_node(), lab.add_node(labels=STORAGE)
    lab.install({"pools": [pool("storage", STORAGE)]})
    down.go_down_for_reboot()
    start_stuck_drain(lab, draining)
    down.label(STORAGE)
    lab.apps.remove_pod("slow")

    draining.wait_for_reason("Draining", "count in this pool", down.name)
    assert not draining.requests
    down.boot()
    assert_reboots_safely(down, draining)


def test_a_node_that_changes_its_pool_in_mid_drain_takes_its_turn_again(lab):
    down, moved = lab.add_node(labels=STORAGE), lab.add_node()
    lab.install({"pools": [pool("storage", STORAGE)]})
    down.go_down_for_reboot()
    start_stuck_drain(lab, moved)
    moved.label(STORAGE)

    moved.wait_for_reason("WaitingForLock")
    assert not moved.cordoned and "left the pool default" in moved.history["lastRollback"]


def test_a_pools_own_query_holds_up_no_other_pool(lab, prometheus):
    storage, other = lab.add_node(labels=STORAGE), lab.add_node()
    values = {"pools": [pool("storage", STORAGE, priority=5, blockingQuery=["vector(1)"])]}
    line_up(
        lab, [storage, other], values, prometheus_url=prometheus.url, alert_liveness_query="off"
    )
    unpause(lab)
    assert_reboots_safely(other)
    assert_waits(lab, storage, "Blocked", "vector(1)")


@pytest.mark.slow
def test_the_verbs_and_the_uninstall_cover_every_pool(lab):
    draining, waiting = lab.add_nodes(2, labels=STORAGE)
    lab.add_node()
    lab.apps.guarded_pod("db", draining.name)
    values = {"pools": [pool("storage", STORAGE, preRebootNodeLabels=["ceph=out"])]}
    lab.helm("install", "rota", lab.chart, "-f", lab.values_file(values))
    lab.wait_for_policy("rota")
    draining.require_reboot()
    draining.wait_for_cordon()
    assert draining.labels["ceph"] == "out"
    waiting.require_reboot()
    wait_for("its ticket", lambda: waiting.ticket)

    assert waiting.rota("doctor").returncode == 0
    assert draining.name in waiting.rota("status").stdout.splitlines()[0]

    lab.expects_denials = True  # Agents outlive their RBAC by a moment.
    lab.helm("uninstall", "rota")
    assert not draining.cordoned and "ceph" not in draining.labels
    assert not draining.ticket and not waiting.ticket
