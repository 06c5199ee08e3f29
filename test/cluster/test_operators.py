"""Drains that meet an operator, with default settings. The tests play the operators."""

from contextlib import closing

import pytest

from cluster.checks import (
    add_eviction_webhook,
    add_owned_budget,
    admission_reply,
    assert_reboots_safely,
    evicted_apps,
    evictions,
    owned_by,
)
from lab import stays, wait_for
from lab.kubelet import pod_path
from lab.operators import CNPG, ROOK, Operator
from lab.receiver import Receiver
from lab.workloads import on_node


def assert_finishes_at_first_try(lab, node):
    assert_reboots_safely(node)
    assert lab.timeline.cordons(node.name) == 1 and not node.events("RolledBack")


@pytest.mark.slow
def test_rook_raises_its_monitors_budget_at_its_next_health_check(lab):
    nodes = lab.add_nodes(3)
    Operator(lab.api, lab.apps.namespace, ROOK).report("ceph", {"ceph": {"health": "HEALTH_OK"}})
    for node in nodes:
        lab.apps.deployment("mon", 1, name=f"mon-{node.name}", wait=False, **on_node(node.name))
    wait_for("the monitors", lambda: lab.apps.ready("mon") == 3)
    # As just after the previous node's monitor has joined the quorum again.
    budget = lab.apps.budget("mon", name="rook-ceph-mon-pdb", maxUnavailable=0)
    lab.apps.pod("bare", nodes[0].name)
    lab.install()
    nodes[0].require_reboot()

    nodes[0].wait_for_reason("Draining", "rook-ceph-mon-pdb")
    stays("the wait", lambda: nodes[0].cordoned and not evictions(lab), seconds=45)
    lab.api.patch(budget, {"spec": {"maxUnavailable": 1}})
    assert_finishes_at_first_try(lab, nodes[0])


@pytest.mark.parametrize("replicas", [1, 3])
def test_longhorn_deletes_its_budgets_once_every_volume_is_detached(lab, replicas):
    node = lab.add_node()
    sidecars = ("csi-attacher", "csi-provisioner")
    for name in sidecars:
        lab.apps.deployment(name, replicas)
        lab.apps.budget(name, minAvailable=1)
    manager = owned_by("InstanceManager", "instance-manager", "longhorn.example.com")
    lab.apps.pod("instance-manager", node.name, metadata=manager)
    lab.apps.budget("instance-manager", minAvailable=1)
    volume = lab.apps.claim("data", "ReadWriteOnce")
    lab.apps.deployment("db", 1, kind="StatefulSet", volumes=[volume])
    lab.install()
    node.require_reboot()

    wait_for("the volume to be detached", lambda: "db-0" not in node.pods())
    assert not node.requests and all(lab.apps.ready(name) for name in sidecars)
    for name in (*sidecars, "instance-manager"):
        lab.apps.remove_budget(name)
    assert_finishes_at_first_try(lab, node)


def add_postgres(lab, *nodes):
    """The first has the primary."""
    cluster = owned_by("Cluster", "pg", "postgresql.example.com")
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    Operator(lab.api, lab.apps.namespace, CNPG).report("pg", ready)
    for node in nodes:
        role = "primary" if node is nodes[0] else "replica"
        lab.apps.pod(f"pg-{node.name}", node.name, role, metadata=cluster)
    add_owned_budget(lab, "primary", cluster, minAvailable=1)
    return cluster


def test_cloudnativepg_switches_over_when_it_sees_the_cordon(lab):
    node, other = lab.add_nodes(2)
    cluster = add_postgres(lab, node, other)
    lab.install()
    node.require_reboot()

    node.wait_for_reason("Draining", f"pg-{node.name}", "budget primary")
    for each, role in ((other, "primary"), (node, "replica")):
        pod = lab.apps.find_pod(f"pg-{each.name}")
        lab.api.patch(pod_path(pod), {"metadata": {"labels": {"app": role}}})
    wait_for("the reboot", lambda: node.reboots and not node.cordoned)
    lab.apps.pod(f"pg-{node.name}", node.name, "replica", metadata=cluster)
    assert_finishes_at_first_try(lab, node)


def test_a_single_instance_of_cloudnativepg_blocks_the_drain(lab):
    node, _ = lab.add_nodes(2)
    add_postgres(lab, node)
    lab.install()
    node.require_reboot()
    node.wait_for_reason("Draining", f"pg-{node.name}", "budget primary")
    stays("the database", lambda: lab.apps.ready("primary") and not node.requests, seconds=2)


@pytest.mark.parametrize("with_budget", [False, True])
def test_strimzi_denies_the_eviction_and_moves_the_pod_itself(lab, availability, with_budget):
    node, other = lab.add_nodes(2)
    brokers = owned_by("StrimziPodSet", "kafka", "strimzi.example.com")
    for number, each in enumerate((node, other, other)):
        lab.apps.pod(f"kafka-{number}", each.name, "kafka", metadata=brokers)
    if with_budget:
        add_owned_budget(lab, "kafka", brokers, minAvailable=3)
    lab.expects_denials = True

    with closing(Receiver(lab.plane.authority.server_context())) as webhook:
        webhook.answer = lambda delivery: admission_reply(delivery, False, 500)
        add_eviction_webhook(lab, webhook.url, "kafka-0")
        lab.install()
        node.require_reboot()
        wait_for("the attempt", lambda: evictions(lab))
        lab.apps.remove_pod("kafka-0")
        lab.apps.pod("kafka-0", other.name, "kafka", metadata=brokers)
        assert_finishes_at_first_try(lab, node)
    assert availability.fewest_ready() == {"kafka": 2} and not evicted_apps(lab)


def test_the_gpu_operators_pods_stay_and_pods_of_the_only_gpu_node_are_not_waited_for(lab):
    node = lab.add_node(labels={"nvidia.com/gpu.present": "true"})
    node.offer(**{"nvidia.com/gpu": "2"})
    lab.add_node()
    selected = {"nodeSelector": {"nvidia.com/gpu.present": "true"}}
    lab.apps.daemonset("driver", nodes=1, **selected)
    lab.apps.deployment("inference", 2, **selected)
    lab.install()
    node.require_reboot()
    assert_finishes_at_first_try(lab, node)
    assert evicted_apps(lab) == ["inference"] * 2
