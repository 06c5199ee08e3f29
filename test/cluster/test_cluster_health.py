"""A node goes only when the cluster can afford it."""

import pytest

from cluster.checks import assert_reboots_safely, assert_waits
from lab import records, stays, wait_for

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
ZONE = "topology.kubernetes.io/zone"


@pytest.mark.slow
def test_a_control_plane_node_waits_for_another_that_is_not_ready_and_a_worker_does_not(lab):
    node, sick = lab.add_nodes(2, labels=CONTROL_PLANE)
    worker, _ = lab.add_nodes(2)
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


@pytest.mark.slow
def test_etcd_keeps_its_quorum_though_its_members_are_slow_to_return(lab):
    masters = lab.add_nodes(3, labels=CONTROL_PLANE)
    for node in masters:
        lab.apps.static_pod("etcd", node.name)
        node.update_breaks = {"etcd"}
        node.require_reboot()
    lab.install(concurrency=3)

    for turn in range(1, 4):
        node = lab.wait_for_one("a member to be down", lambda node: node.unready_apps)
        node.wait_for_reason("Cooling", f"etcd-{node.name}")
        stays("the others wait", lambda turn=turn: sum(len(n.requests) for n in masters) == turn)
        node.set_app_ready("etcd", True)
    assert_reboots_safely(*masters)


@pytest.mark.slow
def test_a_static_pod_that_somebody_else_broke_holds_only_the_control_plane_and_is_named(lab):
    node, other = lab.add_nodes(2, labels=CONTROL_PLANE)
    worker = lab.add_node()
    lab.apps.static_pod("etcd", other.name)
    lab.apps.pod(
        "once",
        other.name,
        annotations={records.MIRROR: "x", "lab/phase": "Succeeded"},
        restartPolicy="Never",
    )
    other.set_app_ready("etcd", False)
    wait_for("it to break", lambda: lab.apps.ready("etcd") == 0)
    node.require_reboot()
    lab.install()

    assert "once" not in assert_waits(lab, node, "Blocked", f"etcd-{other.name}")
    worker.require_reboot()
    assert_reboots_safely(worker)
    other.set_app_ready("etcd", True)
    assert_reboots_safely(node)


@pytest.mark.slow
def test_another_nodes_mirror_pod_from_before_its_boot_does_not_count(lab):
    node, other = lab.add_nodes(2, labels=CONTROL_PLANE)
    lab.apps.static_pod("etcd", other.name)
    lab.install(daemonset_ready_timeout="0")
    wait_for(
        "its start to lie in an earlier second", lambda: records.seconds_until(other.booted_at) < -3
    )
    other.stale_apps.add("etcd")
    other.require_reboot()
    assert_reboots_safely(other)
    node.require_reboot()

    assert_waits(lab, node, "Blocked", f"etcd-{other.name}")
    other.stale_apps.clear()
    other.set_app_ready("etcd", True)
    assert_reboots_safely(node)


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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
