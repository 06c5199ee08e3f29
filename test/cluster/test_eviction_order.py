"""Pods go in three groups, so that a drain that hangs has taken nothing down."""

import base64
from contextlib import closing, suppress

import pytest

from cluster.checks import (
    add_owned_budget,
    admission_reply,
    assert_goes_without_a_wait,
    assert_reboots_safely,
    assert_rolls_back,
    evicted_apps,
    evictions,
    owned_by,
)
from lab import stays, wait_for
from lab.api import ApiError
from lab.pki import Authority
from lab.receiver import Receiver
from lab.workloads import apart_from, asking, on_node


@pytest.mark.slow
def test_pods_go_in_the_order_of_their_groups(lab):
    node, other = lab.add_nodes(2)
    lab.apps.deployment("spread", 2, {"lab/stop-seconds": "1"}, **apart_from("spread"))
    other.cordon()
    lab.apps.pod("bare", node.name)
    lab.apps.deployment("single", 1)
    lab.apps.deployment("pinned", 2, **on_node(node.name))
    for app in ("budgeted", "together"):
        lab.apps.deployment(app, 2, {"lab/start-seconds": "1"})
    lab.apps.budget("budgeted", maxUnavailable=1)
    other.cordon(False)
    assert_goes_without_a_wait(lab, node)

    order = evicted_apps(lab)
    assert sorted(order[:2]) == ["budgeted", "together"]
    assert sorted(order[2:5]) == ["budgeted", "spread", "together"] and order[2] != "spread"
    assert sorted(order[5:]) == ["bare", "pinned", "pinned", "single"]


def test_the_last_room_goes_to_the_workload_that_would_be_down_without_it(lab, availability):
    node, other = lab.add_nodes(2)
    other.offer(cpu="4500m")
    node.cordon()
    paths = [lab.apps.deployment(f"spread{n}", 1, **asking(cpu="1")) for n in range(3)]
    other.cordon()
    node.cordon(False)
    for path in paths:
        lab.api.patch(path, {"spec": {"replicas": 2}})
    lab.apps.deployment("web", 2, **asking(cpu="1"))
    wait_for("all pods", lambda: len(node.pods()) == 5)
    other.cordon(False)
    assert_goes_without_a_wait(lab, node)
    assert not availability.outages()


def test_a_single_replica_goes_early_if_replacements_have_to_be_beside_it(lab, availability):
    node = lab.add_node()
    lab.apps.deployment("cache", 1)
    beside = {"podAffinity": apart_from("cache")["affinity"]["podAntiAffinity"]}
    lab.apps.deployment("web", 2, affinity=beside)
    lab.apps.budget("web", maxUnavailable=1)
    lab.add_node()
    assert_goes_without_a_wait(lab, node)
    assert "web" not in availability.outages()


@pytest.mark.slow
def test_in_a_full_cluster_a_pinned_database_is_left_alone(lab, availability):
    node = lab.add_node()
    lab.apps.deployment("large", 6, **asking(cpu="8"))
    lab.apps.budget("large", maxUnavailable=1)
    lab.apps.deployment("db", 1, kind="StatefulSet", **on_node(node.name))
    lab.add_node().offer(cpu="20")
    lab.install(drain_timeout="8s")
    node.wait_for_reason("NotRequired")

    planned = lab.laptop.rota("plan", "--all", node.name)
    assert planned.returncode == 1
    assert f"Deployment {lab.apps.namespace}/large has no room for 4 of its pods" in planned.stdout
    assert "too little cpu" in planned.stdout and "/db has a single replica" in planned.stdout

    node.require_reboot()
    assert_rolls_back(lab, node, "BackingOff", "disruption budget large")
    assert evicted_apps(lab) == ["large"] * 3 and not availability.outages()


@pytest.mark.slow
def test_a_single_replica_stays_while_an_evicted_pod_will_not_stop(lab):
    node, _ = lab.add_nodes(2)
    lab.apps.deployment("web", 2, {"lab/stop-seconds": "never"}, **apart_from("web"))
    lab.apps.deployment("db", 1, **on_node(node.name))
    lab.install()
    node.require_reboot()
    wait_for("the first eviction", lambda: evicted_apps(lab))
    stays("the database", lambda: evicted_apps(lab) == ["web"], seconds=2)
    lab.apps.remove_pod(next(name for name in node.pods() if name.startswith("web")))
    assert_reboots_safely(node)


@pytest.fixture
def guard_nodes(lab, tmp_path):
    """Gives a function that adds a webhook on Nodes, which answers while `gate` is Ready.

    The lab has no pod network. So the Service has the selector, and names a server on loopback.
    """
    namespace = lab.apps.namespace
    hosts = [f"{service}.{namespace}.svc" for service in ("gate", "second-gate")]
    authority = Authority(tmp_path / "pki", hosts=hosts)

    def review(delivery):
        return admission_reply(delivery, True) if lab.apps.ready("gate") else (503, b"")

    def is_called(name):
        # The API server may know the webhook before its Service, and then refuses the write.
        with suppress(ApiError):
            next(iter(lab.nodes.values())).label({"probe": "x"})
        return any(delivery.path.startswith(f"/{name}") for delivery in server.deliveries)

    def add(policy="Fail", name="gate", selector=None):
        selector = selector or {"app": "gate"}
        spec = {"type": "ExternalName", "externalName": "localhost", "selector": selector}
        metadata = {"name": name, "namespace": namespace}
        lab.api.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
        port = int(server.address.rpartition(":")[2])
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"]}
        webhook = {
            "name": "nodes.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": policy,
            "rules": [{**rule, "resources": ["nodes"]}],
            "clientConfig": {
                "service": {**metadata, "port": port, "path": f"/{name}"},
                "caBundle": base64.b64encode(authority.ca.read_bytes()).decode(),
            },
        }
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
        lab.api.create({**head, "kind": "ValidatingWebhookConfiguration", "webhooks": [webhook]})
        wait_for("the webhook", lambda: is_called(name))

    with closing(Receiver(authority.server_context())) as server:
        server.answer = review
        yield add


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("other", ["none", "tainted", "full"])
def test_the_last_backend_of_a_webhook_stays_if_it_has_nowhere_to_go(
    lab, guard_nodes, other, replicas
):
    node = lab.add_node()
    lab.apps.deployment("gate", replicas, **asking(cpu="2"))
    lab.apps.deployment("wiki", 1, **asking(cpu="2"))
    if other == "tainted":
        lab.add_node().taint("node-role.kubernetes.io/control-plane")
    if other == "full":
        lab.add_node().offer(cpu="3" if replicas == 1 else "1")
    lab.install(replica_ready_timeout="3s")
    guard_nodes()
    node.require_reboot()

    node.wait_until_done()
    assert [name.partition("-")[0] for name in node.requests[0].pods] == ["gate"]
    assert not node.cordoned and node.log_lines("last backend")


@pytest.mark.slow
def test_the_last_backend_of_a_webhook_goes_last_if_it_has_a_place(lab, guard_nodes):
    node = lab.add_node()
    lab.apps.deployment("gate", 1, {"lab/start-seconds": "1"})
    lab.apps.deployment("wiki", 1, {"lab/stop-seconds": "1"})
    lab.add_node()
    lab.install()
    guard_nodes()
    node.require_reboot()
    assert_reboots_safely(node)
    assert evicted_apps(lab) == ["wiki", "gate"] and not node.requests[0].pods


@pytest.mark.parametrize("alone_in", ["gate", "second-gate", "neither"])
def test_a_backend_of_two_webhooks_goes_only_if_both_can_spare_it(lab, guard_nodes, alone_in):
    node = lab.add_node()
    lab.apps.deployment("gate", 1)
    (pod,) = lab.apps.pods("gate")
    other = lab.add_node()
    other.taint("node-role.kubernetes.io/control-plane")
    lab.apps.pod("spare", other.name, "gate")
    wait_for("the spare", lambda: lab.apps.ready("gate") == 2)
    lab.install()
    for name in ("gate", "second-gate"):
        guard_nodes(name=name, selector=pod["metadata"]["labels"] if name == alone_in else None)
    node.require_reboot()

    wait_for("the reboot", lambda: node.requests)
    assert evicted_apps(lab) == (["gate"] if alone_in == "neither" else [])


def test_an_operator_is_not_asked_for_the_last_backend_of_a_webhook(lab, guard_nodes):
    node = lab.add_node()
    lab.apps.deployment("gate", 1)
    lab.apps.deployment("wiki", 1)
    add_owned_budget(lab, "gate", owned_by("Gate", "gate", "example.com"), minAvailable=1)
    lab.install()
    guard_nodes()
    node.require_reboot()

    wait_for("the other pod to go", lambda: evicted_apps(lab))
    node.wait_for_reason("Draining", "budget")
    assert len(evictions(lab)) == 1
    lab.apps.remove_budget("gate")
    wait_for("the reboot", lambda: node.requests)
    assert evicted_apps(lab) == ["wiki"]


def test_the_backend_of_a_webhook_that_fails_open_is_a_pod_like_any_other(lab, guard_nodes):
    node = lab.add_node()
    lab.apps.deployment("gate", 1)
    lab.install()
    guard_nodes("Ignore")
    node.require_reboot()
    assert_reboots_safely(node)
    assert evicted_apps(lab) == ["gate"]
