"""Workloads with no budget keep a Ready replica, and StatefulSets lose one member at a time."""

import time

import pytest

from cluster.checks import (
    add_priority_class,
    assert_goes_without_a_wait,
    assert_reboots_safely,
    assert_rolls_back,
    evicted_apps,
    evictions,
    line_up,
    show_autoscaler,
    unpause,
)
from lab import faults, records, stays, wait_for
from lab.kubelet import pod_path
from lab.workloads import apart_from, asking, on_node

SLOW_START = {"lab/start-seconds": "3"}
APART = apart_from("web")["affinity"]


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 2, 3])
def test_a_rollout_never_takes_the_last_ready_replica(lab, availability, concurrency):
    nodes = lab.add_nodes(3)
    for app in ("web", "api", "cache"):
        lab.apps.deployment(app, 2, SLOW_START, wait=False)
    lab.apps.deployment("db", 2, SLOW_START, kind="StatefulSet")
    # With every node cordoned no replacement could be placed.
    lab.add_nodes(concurrency // 3)
    line_up(lab, nodes, concurrency=concurrency)
    unpause(lab)

    assert_reboots_safely(*nodes)
    assert not availability.outages()


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_replacement_that_waits_for_the_previous_node_is_waited_for(
    lab, availability, concurrency
):
    nodes = lab.add_nodes(2)
    nodes[0].boot_seconds = 4
    lab.apps.deployment("web", 2, SLOW_START, affinity=APART)
    line_up(lab, nodes, concurrency=concurrency)
    unpause(lab)
    assert_reboots_safely(*nodes)
    assert not availability.outages()


@pytest.mark.slow
def test_a_replacement_that_is_starting_on_the_next_node_is_waited_for(lab, availability):
    nodes = lab.add_nodes(2)
    lab.apps.deployment("web", 2, SLOW_START)
    line_up(lab, nodes)
    unpause(lab)
    assert_reboots_safely(*nodes)
    assert not availability.outages()


def start_waiting_for_a_replica(lab, **configuration):
    """Both replicas are on the node, and none turns Ready on the other."""
    node = lab.add_node()
    lab.apps.deployment("web", 2)
    other = lab.add_node()
    other.set_app_ready("web", False)
    lab.install(**configuration)
    node.require_reboot()
    node.wait_for_reason("Draining", "last Ready replica", "Deployment web")
    return node, other


@pytest.mark.slow
@pytest.mark.parametrize("members", [3, 5])
def test_a_statefulset_loses_one_member_at_a_time_across_nodes(lab, availability, members):
    nodes = lab.add_nodes(3)
    parallel = {"podManagementPolicy": "Parallel"}
    lab.apps.deployment("db", members, {"lab/start-seconds": "2"}, parallel, kind="StatefulSet")
    line_up(lab, nodes, concurrency=2)
    unpause(lab)
    assert_reboots_safely(*nodes)
    assert availability.fewest_ready() == {"db": members - 1}


def test_a_node_that_is_back_holds_nobody_up_by_keeping_its_slot(lab, availability):
    nodes = lab.add_nodes(2)
    lab.apps.deployment("db", 2, kind="StatefulSet", **apart_from("db"))
    line_up(lab, nodes, concurrency=2, lock_release_delay="1h")
    unpause(lab)
    wait_for("both reboots", lambda: all(node.reboots for node in nodes))
    assert availability.fewest_ready() == {"db": 1}


@pytest.mark.slow
def test_a_replicaset_with_no_deployment_keeps_a_replica(lab, availability):
    node = lab.add_node()
    lab.apps.deployment("web", 2, SLOW_START, kind="ReplicaSet")
    lab.add_node()
    assert_goes_without_a_wait(lab, node)
    assert availability.fewest_ready() == {"web": 1}


@pytest.mark.slow
def test_an_operators_workload_keeps_a_replica_however_slow_the_operator_is(lab):
    node, other = lab.add_nodes(2)
    owner = {"apiVersion": "example.com/v1", "kind": "Cache", "name": "cache", "uid": "1"}
    owned = {"ownerReferences": [owner | {"controller": True}]}
    for name in ("cache-a", "cache-b"):
        lab.apps.pod(name, node.name, metadata=owned)
    lab.install()
    node.require_reboot()

    node.wait_for_reason("Draining", "last Ready replica of Cache cache")
    stays("one pod", lambda: len(node.pods()) == 1, seconds=14)
    lab.apps.pod("cache-c", other.name, metadata=owned)
    assert_reboots_safely(node)


@pytest.mark.slow
def test_the_last_replica_stays_while_the_first_preempts_its_way_in(lab, availability):
    node = lab.add_node()
    add_priority_class(lab, "high", 1000)
    lab.apps.deployment("web", 2, priorityClassName="high", **asking(cpu="30"))
    other = lab.add_node()
    lab.apps.pod("batch", other.name, annotations={"lab/stop-seconds": "3"}, **asking(cpu="60"))
    assert_goes_without_a_wait(lab, node)
    assert not lab.apps.find_pod("batch") and "web" not in availability.outages()


def test_a_release_of_a_single_replica_is_let_finish(lab, availability):
    node = lab.add_node()
    path = lab.apps.deployment("web", 1)
    other = lab.add_node()
    other.set_app_ready("web", False)
    lab.api.patch(path, {"spec": {"template": {"spec": on_node(other.name)}}})
    wait_for("the new pod", other.pods)
    lab.install()
    node.require_reboot()
    node.wait_for_reason("Draining", "last Ready replica")
    other.set_app_ready("web", True)
    assert_reboots_safely(node)
    assert not availability.outages()


def test_a_replacement_that_never_starts_keeps_its_peer(lab, availability):
    node, other = start_waiting_for_a_replica(lab, replica_ready_timeout="4s")
    assert_rolls_back(lab, node, "BackingOff", "last Ready replica", other.name, "not become Ready")

    # The next try can tell from the start, and moves nothing.
    lab.apps.pod("bare", node.name)
    node.edit_record(records.HISTORY, nextTry=None)
    wait_for("a second rollback", lambda: len(node.events("RolledBack")) == 2)
    assert evicted_apps(lab) == ["web"] and not availability.outages()


def move_its_replica(node, to):
    node.go_down_for_reboot()
    wait_for("the replacement", to.pods)
    node.stale_apps = set()
    node.boot()
    assert_reboots_safely(node)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_replica_that_an_earlier_node_moved_and_that_never_starts_keeps_its_peer(
    lab, availability, kind
):
    first, second = lab.add_nodes(2)
    lab.apps.deployment("web", 2, kind=kind, affinity=APART)
    third = lab.add_node()
    third.set_app_ready("web", False)
    lab.install(replica_ready_timeout="3s")
    move_its_replica(first, third)
    second.require_reboot()
    assert_rolls_back(lab, second, "BackingOff", f"{kind} web", "not become Ready within 3s")
    assert not availability.outages()


@pytest.mark.slow
def test_force_reboot_overrides_that(lab):
    node, _ = start_waiting_for_a_replica(lab, replica_ready_timeout="4s", force_reboot=True)
    assert_reboots_safely(node)
    first, second = evictions(lab)
    assert second.at - first.at > 3


def test_a_controller_that_cannot_create_the_replacement_keeps_its_peer(lab, availability):
    node = lab.add_node()
    add_priority_class(lab, "passing", 1)
    lab.apps.deployment("web", 2, priorityClassName="passing")
    lab.add_node()
    lab.install(replica_ready_timeout="4s")
    node.wait_for_reason("NotRequired")
    lab.api.delete("/apis/scheduling.k8s.io/v1/priorityclasses/passing")
    node.require_reboot()
    assert_rolls_back(lab, node, "BackingOff", "cannot create a pod")
    assert not availability.outages()


@pytest.mark.parametrize("hope", ["a full node", "a cordoned node", "an autoscaler", "Karpenter"])
def test_a_replacement_with_no_place_gets_the_whole_time_and_then_lets_the_pod_go(lab, hope):
    node = lab.add_node(labels={"karpenter.sh/nodepool": "a"} if hope == "Karpenter" else {})
    lab.apps.deployment("web", 2, **asking(cpu="2"))
    if hope == "a full node":
        lab.add_node().offer(cpu="1")
    elif hope == "a cordoned node":
        lab.add_node().cordon()
    elif hope == "an autoscaler":
        show_autoscaler(lab)
    lab.install(replica_ready_timeout="5s")
    node.require_reboot()
    assert_reboots_safely(node)
    first, second = evictions(lab)
    assert second.at - first.at > 4


@pytest.mark.slow
def test_of_two_nodes_that_need_each_others_room_the_later_yields(lab, availability):
    first, second = lab.add_nodes(2)
    for node, peer, app in ((first, second, "web"), (second, first, "api")):
        peer.cordon()
        lab.apps.deployment(app, 2)
        peer.cordon(False)
        assert len(node.pods()) == 2
    line_up(lab, [first, second], concurrency=2, replica_ready_timeout="5s", drain_delay="2s")
    for node in (first, second):
        node.cordon()
    unpause(lab)
    wait_for("the rollback", lambda: second.events("RolledBack"))
    assert "is in a cycle too" in second.events("RolledBack")[0]["note"]
    second.cordon(False)
    wait_for("the first reboot", lambda: first.reboots)
    assert not availability.outages()


@pytest.mark.slow
def test_a_passing_refusal_to_list_evicts_nothing(lab, availability):
    node = lab.add_node(proxy=True)
    lab.apps.deployment("web", 2, SLOW_START)
    lab.add_node()
    for resource in ("poddisruptionbudgets", "deployments"):
        path = f"/namespaces/{lab.apps.namespace}/{resource}"
        node.proxy.inject(faults.fail(403, "Forbidden"), lambda c, p=path: p in c.path, times=1)
    assert_goes_without_a_wait(lab, node)
    assert not availability.outages()


@pytest.mark.slow
@pytest.mark.parametrize("force", [False, True])
def test_the_wait_does_not_count_toward_the_drain_timeout_even_over_a_restart(
    lab, availability, force
):
    node, other = start_waiting_for_a_replica(lab, drain_timeout="4s", force_reboot=force)
    node.stop_agent()
    cordoned = lab.timeline.changes(node.name, records.is_cordoned)[-1][0]
    wait_for("the timeout to be over", lambda: time.time() > cordoned + 6)
    other.set_app_ready("web", True)
    wait_for("the replacement", lambda: lab.apps.ready("web") == 2)
    node.start_agent()

    assert_reboots_safely(node)
    assert not node.requests[0].pods and not node.events("RolledBack")
    assert not availability.outages()


def test_a_timeout_of_0_keeps_no_replica(lab):
    node = lab.add_node()
    lab.apps.deployment("web", 2)
    lab.add_node().set_app_ready("web", False)
    assert_goes_without_a_wait(lab, node, replica_ready_timeout="0")


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_on_a_one_node_cluster_nothing_is_waited_for(lab, kind):
    node = lab.add_node()
    lab.apps.deployment("web", 3, kind=kind)
    assert_goes_without_a_wait(lab, node)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize("tie", ["a selector", "a volume", "its template", "a taint elsewhere"])
def test_pods_that_can_run_nowhere_else_are_not_waited_for(lab, kind, tie):
    node, other = lab.add_nodes(2)
    spec = {"a selector": on_node(node.name), "its template": {"nodeName": node.name}}.get(tie, {})
    if tie == "a volume":
        spec = {"volumes": [lab.apps.claim("data", "ReadWriteOnce", node=node.name)]}
    if tie == "a taint elsewhere":
        other.taint("node-role.kubernetes.io/control-plane")
    else:
        show_autoscaler(lab)
    lab.apps.deployment("web", 2, kind=kind, **spec)
    lab.install(replica_ready_timeout="1h")
    node.require_reboot()
    wait_for("the reboot", lambda: node.reboots)


@pytest.mark.parametrize("attached", [False, True])
def test_replicas_that_share_an_attached_disk_go_together(lab, attached):
    node = lab.add_node()
    lab.apps.deployment("web", 2, volumes=[lab.apps.claim("data", "ReadWriteOnce")])
    if attached:
        volume = {"name": "kubernetes.io/csi/lab.example.com^data", "devicePath": ""}
        node.patch_status({"volumesAttached": [volume]})
    lab.add_node().set_app_ready("web", False)
    lab.install(replica_ready_timeout="1h", volume_detach_timeout="0")
    node.require_reboot()
    if attached:
        wait_for("the reboot", lambda: node.reboots)
    else:
        node.wait_for_reason("Draining", "last Ready replica")


def break_a_replica(lab, node):
    """Returns in a later second, so that no cycle can have made the pod."""
    node.stale_apps = {"web"}
    (pod,) = (pod for pod in lab.apps.pods("web") if pod["spec"]["nodeName"] == node.name)
    lab.apps.crash_loop(pod)
    wait_for("a second", lambda: records.seconds_until(pod["metadata"]["creationTimestamp"]) < -2)
    return pod


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_workload_that_was_already_broken_delays_nothing(lab, kind):
    node, other = lab.add_nodes(2)
    lab.apps.deployment("web", 2, kind=kind, affinity=APART)
    break_a_replica(lab, other)
    lab.install(replica_ready_timeout="1h")
    node.require_reboot()
    wait_for("the reboot", lambda: node.reboots)


@pytest.mark.slow
def test_a_member_that_was_already_broken_is_not_blamed_on_the_node_that_moved_it(lab):
    first, second = lab.add_nodes(2)
    lab.apps.deployment("web", 2, kind="StatefulSet", affinity=APART)
    break_a_replica(lab, first)
    third = lab.add_node()
    third.set_app_ready("web", False)
    lab.install(replica_ready_timeout="3s")
    move_its_replica(first, third)
    second.require_reboot()
    wait_for("the second reboot", lambda: second.reboots)


def test_a_time_from_before_the_pod_was_made_is_no_evidence(lab):
    node, other = lab.add_nodes(2)
    lab.apps.deployment("web", 2, affinity=APART)
    other.stale_apps = {"web"}
    (pod,) = (pod for pod in lab.apps.pods("web") if pod["spec"]["nodeName"] == other.name)
    unready = {
        "type": "Ready",
        "status": "False",
        "lastTransitionTime": records.timestamp(hours=-2),
    }
    lab.api.patch(pod_path(pod) + "/status", {"status": {"conditions": [unready]}})
    lab.install()
    node.require_reboot()
    node.wait_for_reason("Draining", "last Ready replica")
    assert not evictions(lab)


def test_requests_grow_with_neither_pods_nor_workloads_and_no_list_covers_the_cluster(lab):
    node, _ = lab.add_nodes(2)
    for number in range(6):
        lab.apps.deployment(f"app-{number}", 2, wait=number == 5)
    wait_for("all", lambda: all(lab.apps.ready(f"app-{number}") == 2 for number in range(6)))
    assert_goes_without_a_wait(lab, node)

    namespaced = [r for r in lab.audit.requests() if f"/namespaces/{lab.apps.namespace}/" in r.uri]
    lists = [r for r in namespaced if r.verb == "list" and r.at < node.requests[0].at]
    assert sorted({r.uri for r in lists}) == sorted({r.uri for r in lists[:3]})
    assert [r.resource for r in lists[:3]] == ["poddisruptionbudgets", "deployments", "pods"]
    assert "labelSelector" in lists[2].uri
    for_the_verdict = [r.resource for r in namespaced if r.verb == "list" and r not in lists]
    assert for_the_verdict[:2] == ["deployments", "statefulsets"]
    whole = [r for r in lab.audit.requests() if r.uri.startswith("/api/v1/pods")]
    selectors = ("spec.nodeName%3D", "labelSelector=upgrade.cattle.io%2Fplan")
    assert all(any(each in request.uri for each in selectors) for request in whole)
