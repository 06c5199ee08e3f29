"""Workloads with no budget keep a Ready replica, and single replicas can move by a surge."""

import time

import pytest

from cluster.checks import assert_reboots_safely, evictions, line_up, unpause
from lab import faults, records, wait_for
from lab.kubelet import pod_path

SLOW_START = {"lab/start-seconds": "3"}
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
APART = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {"matchLabels": {"app": "web"}},
            }
        ]
    }
}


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


def test_the_wait_is_bounded(lab):
    node, _ = start_waiting_for_a_replica(lab, replica_ready_timeout="5s")
    assert_reboots_safely(node)
    first, second = evictions(lab)
    assert second.at - first.at > 4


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


def assert_goes_without_a_wait(lab, node, **configuration):
    """The wait would outlast the test."""
    lab.install(**{"replica_ready_timeout": "1h", **configuration})
    node.require_reboot()
    assert_reboots_safely(node)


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


@pytest.mark.parametrize("sign", ["not Ready for hours", "crashing"])
def test_a_workload_that_was_already_broken_delays_nothing(lab, sign):
    node, other = lab.add_nodes(2)
    lab.apps.deployment("web", 2, affinity=APART)
    other.stale_apps = {"web"}
    (pod,) = (pod for pod in lab.apps.pods("web") if pod["spec"]["nodeName"] == other.name)
    status = pod["status"] | {"conditions": [{"type": "Ready", "status": "False"}]}
    status["containerStatuses"][0]["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    if sign == "not Ready for hours":
        since = records.timestamp(hours=-2)
        status = {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}]}
    lab.api.patch(pod_path(pod) + "/status", {"status": status})
    assert_goes_without_a_wait(lab, node)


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
    assert all("spec.nodeName%3D" in request.uri for request in whole)


def restarts(lab):
    return [r for r in lab.audit.writes() if r.resource == "deployments" and r.status == 200]


def claim(lab, mode):
    """A volume that the scheduler takes for bound."""
    size = {"storage": "1Gi"}
    name = lab.apps.namespace
    volume = {"capacity": size, "accessModes": [mode], "hostPath": {"path": "/data"}}
    lab.api.create(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume}
    )
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    lab.api.create(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data", "namespace": name, "annotations": bound},
            "spec": {"accessModes": [mode], "resources": {"requests": size}, "volumeName": name},
        }
    )
    return [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


@pytest.mark.parametrize("extra", ["nothing", "an impossible budget", "a shared volume"])
def test_a_single_replica_moves_by_a_surge(lab, availability, extra):
    node = lab.add_node(proxy=True)
    # So the namespace is surveyed again and again while the pod waits.
    node.proxy.inject(
        faults.fail(403, "Forbidden"),
        lambda call: call.is_watch and "/namespaces/apps" in call.path,
    )
    volumes = claim(lab, "ReadWriteMany") if extra == "a shared volume" else []
    path = lab.apps.deployment("web", 1, {"lab/start-seconds": "6"}, volumes=volumes)
    if extra == "an impossible budget":
        lab.apps.budget("web", minAvailable=1)
    lab.add_node()
    lab.install(surge_single_replicas=True)
    node.require_reboot()
    node.wait_for_reason("Draining", "Deployment web is being restarted")
    node.kill_agent()

    assert_reboots_safely(node)
    assert RESTARTED_AT in records.annotations(lab.api.get(path)["spec"]["template"])
    assert len(restarts(lab)) == 1 and not availability.outages()


@pytest.mark.parametrize(
    "obstacle", ["no option", "Recreate", "no surge", "no minimum", "paused", "a volume"]
)
def test_a_single_replica_that_cannot_surge_is_evicted(lab, obstacle):
    node = lab.add_node()
    strategies = {
        "Recreate": {"type": "Recreate"},
        "no surge": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "no minimum": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": "100%"}},
    }
    volumes = claim(lab, "ReadWriteOnce") if obstacle == "a volume" else []
    path = lab.apps.deployment(
        "web", 1, spec={"strategy": strategies.get(obstacle, {})}, volumes=volumes
    )
    lab.api.patch(path, {"spec": {"paused": obstacle == "paused"}})
    lab.add_node()
    assert_goes_without_a_wait(lab, node, surge_single_replicas=obstacle != "no option")
    assert len(evictions(lab)) == 1 and not restarts(lab)


def test_a_surge_with_nowhere_to_go_delays_nothing(lab):
    node = lab.add_node()
    lab.apps.deployment("web", 1)
    assert_goes_without_a_wait(lab, node, surge_single_replicas=True)
    wait_for("it to run again", lambda: lab.apps.ready("web") == 1)


def test_no_deployment_is_restarted_for_a_drain_that_cannot_finish(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.deployment("web", 1)
    lab.apps.deployment("db", 1, kind="StatefulSet")
    lab.apps.budget("db", maxUnavailable=0)
    lab.install(surge_single_replicas=True, drain_timeout="2s")
    node.wait_for_reason("BackingOff", "StatefulSet db")
    assert not restarts(lab)
