"""Single replicas that move by a surge."""

import pytest

from cluster.checks import (
    assert_goes_without_a_wait,
    assert_reboots_safely,
    assert_rolls_back,
    evictions,
)
from lab import faults, records, wait_for
from lab.workloads import apart_from, on_node, rather_on

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


def restarts(lab):
    return [r for r in lab.audit.writes() if r.resource == "deployments" and r.status == 200]


@pytest.mark.slow
@pytest.mark.parametrize("extra", ["nothing", "an impossible budget", "a shared volume"])
def test_a_single_replica_moves_by_a_surge(lab, availability, extra):
    node = lab.add_node(proxy=True)
    # So the namespace is surveyed again and again while the pod waits.
    node.proxy.inject(
        faults.fail(403, "Forbidden"),
        lambda call: call.is_watch and "/namespaces/apps" in call.path,
    )
    volumes = [lab.apps.claim("data", "ReadWriteMany")] if extra == "a shared volume" else []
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
    volumes = [lab.apps.claim("data", "ReadWriteOnce")] if obstacle == "a volume" else []
    path = lab.apps.deployment(
        "web", 1, spec={"strategy": strategies.get(obstacle, {})}, volumes=volumes
    )
    lab.api.patch(path, {"spec": {"paused": obstacle == "paused"}})
    lab.add_node()
    assert_goes_without_a_wait(lab, node, surge_single_replicas=obstacle != "no option")
    assert len(evictions(lab)) == 1 and not restarts(lab)


@pytest.mark.parametrize(
    "obstacle",
    ["pinned", "a local volume", "a disk", "one in a zone", "a cordon elsewhere", "it may return"],
)
def test_no_surge_is_tried_unless_two_pods_can_run_on_two_nodes(lab, obstacle):
    node = lab.add_node(labels={"zone": "a"})
    specs = {
        "pinned": lambda: on_node(node.name),
        "a local volume": lambda: {
            "volumes": [lab.apps.claim("data", "ReadWriteMany", node=node.name)]
        },
        "a disk": lambda: {"volumes": [lab.apps.claim("data", "ReadWriteOnce", "ReadOnlyMany")]},
        "one in a zone": lambda: apart_from("web", "zone"),
        "a cordon elsewhere": dict,
        # To this pod the cordoned node is as good as the other, and could get each replacement.
        "it may return": lambda: {"tolerations": [{"operator": "Exists"}], **rather_on("n2")},
    }
    lab.apps.deployment("web", 1, **specs[obstacle]())
    lab.add_node(labels={"zone": "a"}).cordon(obstacle == "a cordon elsewhere")
    assert_goes_without_a_wait(lab, node, surge_single_replicas=True)
    assert not restarts(lab)


@pytest.mark.slow
def test_a_passing_refusal_of_the_restart_is_retried(lab, availability):
    node = lab.add_node(proxy=True)
    lab.apps.deployment("web", 1, {"lab/start-seconds": "1"})
    lab.add_node()
    rule = node.proxy.inject(
        faults.fail(403, "Forbidden"), lambda c: c.is_write and "/deployments/" in c.path, times=2
    )
    assert_goes_without_a_wait(lab, node, surge_single_replicas=True)
    assert len(rule.hits) == 2 and not availability.outages()


def test_a_new_pod_that_does_not_start_keeps_the_old_one(lab, availability):
    node = lab.add_node()
    lab.apps.deployment("web", 1)
    lab.add_node().set_app_ready("web", False)
    lab.install(surge_single_replicas=True, replica_ready_timeout="3s")
    node.require_reboot()
    assert_rolls_back(lab, node, "BackingOff", "Deployment web", "not become Ready")
    assert not availability.outages()


def test_a_surge_with_nowhere_to_go_delays_nothing(lab):
    node = lab.add_node()
    lab.apps.deployment("web", 1)
    assert_goes_without_a_wait(lab, node, surge_single_replicas=True)
    assert not restarts(lab)
    wait_for("it to run again", lambda: lab.apps.ready("web") == 1)


def test_no_deployment_is_restarted_for_a_drain_that_cannot_finish(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.deployment("web", 1)
    lab.apps.deployment("db", 1, kind="StatefulSet")
    lab.apps.budget("db", maxUnavailable=0)
    lab.install(surge_single_replicas=True, drain_timeout="2s")
    node.wait_for_reason("BackingOff", "StatefulSet db")
    assert not restarts(lab)
