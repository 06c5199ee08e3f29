"""A node goes only when the cluster can afford it."""

import pytest

from cluster.checks import assert_reboots_safely, assert_waits
from lab import stays, wait_for

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
ZONE = "topology.kubernetes.io/zone"


def test_a_control_plane_node_waits_for_another_that_is_not_ready_and_a_worker_does_not(lab):
    node, sick = lab.add_nodes(2, labels=CONTROL_PLANE)
    worker = lab.add_node()
    sick.set_ready(False)
    node.require_reboot()
    lab.install()

    assert_waits(lab, node, "Blocked", sick.name)
    worker.require_reboot()
    assert_reboots_safely(worker)
    sick.set_ready(True)
    assert_reboots_safely(node)


@pytest.mark.parametrize(
    "label",
    [
        "node-role.kubernetes.io/master=",
        "node-role.kubernetes.io/etcd=true",
        "node-role.kubernetes.io/controlplane=true",
        "node.kubernetes.io/microk8s-controlplane=microk8s-controlplane",
        "node.k0sproject.io/role=control-plane",
        "kubernetes.io/role=master",
    ],
)
def test_every_distributions_control_plane_is_guarded(lab, label):
    node = lab.add_node(labels=CONTROL_PLANE, needs_reboot=True)
    lab.add_node_object("sick", dict([label.split("=")]), ready=False)
    lab.add_node_object("worker", {"kubernetes.io/role": "node"}, ready=False)
    lab.install()
    assert "worker" not in node.wait_for_reason("Blocked", "sick")


def test_control_plane_nodes_go_one_at_a_time_at_any_concurrency(lab):
    masters = lab.add_nodes(3, labels=CONTROL_PLANE, needs_reboot=True)
    for node in masters:
        node.boot_seconds = 1.5
    lab.install(concurrency=3)
    assert_reboots_safely(*masters)
    assert lab.timeline.most_cordoned() == 1


@pytest.mark.parametrize("limit", ["2", "50%"])
def test_max_unavailable_counts_nodes_that_are_out_for_any_reason(lab, limit):
    node, cordoned, sick, _ = lab.add_nodes(4)
    cordoned.cordon()
    sick.set_ready(False)
    node.require_reboot()
    lab.install(max_unavailable=limit)

    assert_waits(lab, node, "Blocked", "unavailable")
    sick.set_ready(True)
    assert_reboots_safely(node)


def test_max_unavailable_holds_between_nodes_that_start_together(lab):
    nodes = lab.add_nodes(3, needs_reboot=True)
    for node in nodes:
        node.boot_seconds = 1
    lab.install(concurrency=3, max_unavailable="1")
    assert_reboots_safely(*nodes)
    assert lab.timeline.most_cordoned() == 1


def test_a_percentage_lets_a_small_cluster_go(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(max_unavailable="10%")
    assert_reboots_safely(node)


@pytest.mark.slow
def test_only_a_slots_winner_lists_nodes_and_it_pages(lab):
    holder, *waiters = lab.add_nodes(3)
    for number in range(600):
        lab.add_node_object(f"a{number:03}")
    lab.add_node_object("z-last", ready=False)
    lab.install(max_unavailable="2")
    holder.go_down_for_reboot()
    for node in waiters:
        node.require_reboot()
        assert_waits(lab, node, "WaitingForLock")

    def listings(node):
        requests = lab.audit.requests(node.name)
        lists = (r for r in requests if (r.verb, r.resource) == ("list", "nodes"))
        return [r for r in lists if not r.name and "labelSelector" not in r.uri]

    assert [listings(node) for node in waiters] == [[], []]
    assert len(listings(holder)) > 1 and all("limit=" in r.uri for r in listings(holder))

    for node in waiters:
        node.sentinel.unlink()
    lab.add_node_object("z-later", ready=False)
    holder.boot()
    holder.wait_until_done()
    holder.require_reboot()
    holder.wait_for_reason("Blocked", "unavailable")


def test_the_slot_is_kept_until_daemonset_pods_are_ready_again(lab):
    node, waiter = lab.add_nodes(2)
    for app in ("storage", "broken"):
        lab.apps.daemonset(app, nodes=2)
    node.set_app_ready("broken", False)
    wait_for("it to break", lambda: lab.apps.ready("broken") == 1)
    lab.install()
    node.go_down_for_reboot()
    node.set_app_ready("storage", False)
    waiter.require_reboot()
    node.boot()

    wait_for("it to name the pod", lambda: "storage" in node.condition["message"])
    assert_waits(lab, waiter, "WaitingForLock")
    node.set_app_ready("storage", True)
    assert_reboots_safely(node, waiter)


def test_a_pods_readiness_from_before_the_boot_does_not_count(lab):
    node = lab.add_node()
    lab.apps.daemonset("storage", nodes=1)
    lab.install()
    node.go_down_for_reboot()
    node.stale_apps.add("storage")
    node.boot()

    wait_for("it to name the pod", lambda: "storage" in node.condition["message"])
    stays("holding the slot", lambda: lab.holders() == [node.name])
    node.stale_apps.clear()
    node.set_app_ready("storage", True)
    assert_reboots_safely(node)


@pytest.mark.parametrize("timeout", ["3s", "0"])
def test_the_wait_for_daemonset_pods_is_bounded(lab, timeout):
    node = lab.add_node()
    lab.apps.daemonset("storage", nodes=1)
    lab.install(daemonset_ready_timeout=timeout)
    node.go_down_for_reboot()
    node.set_app_ready("storage", False)
    node.boot()
    assert_reboots_safely(node)


def test_nodes_that_are_down_together_share_a_zone(lab):
    zones = [lab.add_nodes(2, labels={ZONE: zone}, needs_reboot=True) for zone in "ab"]
    for node in lab.nodes.values():
        node.comes_back = False
    lab.install(concurrency=4, topology_key=ZONE)

    first = wait_for(
        "a whole zone to be down",
        lambda: next((zone for zone in zones if not any(node.is_up for node in zone)), None),
    )
    (second,) = (zone for zone in zones if zone is not first)
    stays("the other zone waits", lambda: not any(node.in_cycle for node in second))
    for node in second:
        assert node.reason in ("WaitingForLock", "Blocked")
        node.comes_back = True
    for node in first:
        node.boot()

    assert_reboots_safely(*first, *second)
    names = [{node.name for node in zone} for zone in zones]
    assert all(any(down <= zone for zone in names) for down in lab.timeline.together())


def test_a_zone_is_respected_after_the_lock_is_wiped(lab):
    down, other = (lab.add_node(labels={ZONE: zone}) for zone in "ab")
    lab.install(concurrency=2, topology_key=ZONE)
    down.go_down_for_reboot()
    lab.set_lock(None)
    other.require_reboot()

    wait_for("it to wait", lambda: other.reason in ("WaitingForLock", "Blocked"))
    stays("waiting", lambda: not other.in_cycle)
    down.boot()
    assert_reboots_safely(down, other)
