"""A node is done only when it is healthy again, and a bad update stops the rollout."""

import json

import pytest

from cluster.checks import (
    assert_reboots_safely,
    assert_waits,
    counted,
    resume_with_the_same_kernel,
    wait_for_verdict,
)
from lab import records, stays, wait_for


def reboot_into_a_broken_pod(lab, node, **configuration):
    """Returns the path of the pod's DaemonSet."""
    path = lab.apps.daemonset("cni", nodes=len(lab.nodes))
    node.update_breaks = {"cni"}
    node.require_reboot()
    lab.install(**configuration)
    return path


def test_a_good_reboot_passes_and_history_keeps_the_kernels(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.daemonset("cni", nodes=1)
    lab.install()
    assert_reboots_safely(node)
    health = node.history["health"]
    assert (health["verdict"], health["kernelBefore"], health["kernelAfter"]) == (
        "passed",
        "6.1.0",
        "6.1.1",
    )
    assert not node.events("Unhealthy") and node.metric("rota_unhealthy") == 0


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


@pytest.mark.parametrize("kind", ["DaemonSet", "static"])
def test_a_pod_that_stays_broken_fails_the_node_until_it_recovers(lab, receiver, kind):
    node = lab.add_node(needs_reboot=True)
    if kind == "static":
        lab.apps.static_pod("cni", node.name)
    else:
        lab.apps.daemonset("cni", nodes=1)
    node.update_breaks = {"cni"}
    lab.install(daemonset_ready_timeout="2s", notify_url=f"generic+{receiver.url}")

    pod = f"{lab.apps.namespace}/cni-"
    node.wait_for_reason("Unhealthy", pod)
    assert_reboots_safely(node)
    assert node.verdict == "failed" and pod in node.history["health"]["cause"]
    assert counted(lab) == [node.name] and node.metric("rota_unhealthy") == 1
    wait_for("the notification", lambda: receiver.texts(node.name, pod))
    node.restart_agent()
    node.wait_for_reason("Unhealthy", pod)

    node.set_app_ready("cni", True)
    node.wait_for_reason("NotRequired")
    wait_for("it to leave the count", lambda: not counted(lab) and node.events("Recovered"))
    assert [event["type"] for event in node.events("Unhealthy")] == ["Warning"]
    assert node.verdict == "recovered" and node.metric("rota_unhealthy") == 0


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_bad_update_halts_the_rollout_until_an_operator_resumes_it(lab, concurrency):
    nodes = lab.add_nodes(4, needs_reboot=True)
    lab.apps.daemonset("cni", nodes=4)
    for node in nodes:
        node.update_breaks = {"cni"}
    lab.install(daemonset_ready_timeout="2s", concurrency=concurrency)

    lab.wait_for_one("the halt", lambda node: node.reason == "Halted")
    wait_for("every cycle to end", lambda: not lab.holders())
    broken = [node for node in nodes if node.reboots]
    spared = [node for node in nodes if not node.reboots]
    assert 2 <= len(broken) <= 1 + concurrency and counted(lab) == [node.name for node in broken]
    status = lab.laptop.rota("status").stdout
    assert "Halted:" in status and status.count("kernel before: 6.1.0, after: 6.1.1") == len(broken)
    for failure in json.loads(lab.laptop.rota("status", "-o", "json").stdout)["failures"]:
        assert failure["node"] in counted(lab) and "/cni-" in failure["cause"]

    for node in nodes:
        node.update_breaks = set()
        node.set_app_ready("cni", True)
    wait_for(
        "the recoveries",
        lambda: lab.laptop.rota("status").stdout.count("has recovered") == len(broken),
    )
    stays("halted", lambda: all(node.reason == "Halted" and not node.requests for node in spared))
    resume_with_the_same_kernel(lab)
    assert_reboots_safely(*nodes)
    assert not counted(lab)


def test_a_second_reboot_is_no_cure(lab):
    node = lab.add_node()
    reboot_into_a_broken_pod(lab, node, daemonset_ready_timeout="1s")
    wait_for_verdict(node, "failed")
    first = node.history["health"]["cycle"]
    node.require_reboot()
    node.wait_until_done(reboots=2)
    assert node.verdict == "failed" and node.history["health"]["cycle"] != first


def test_an_operator_can_accept_an_unhealthy_node(lab):
    node = lab.add_node()
    reboot_into_a_broken_pod(lab, node, daemonset_ready_timeout="1s", max_failed_nodes=0)
    node.wait_for_reason("Unhealthy")
    assert lab.laptop.rota("resume", node.name).returncode == 0
    node.wait_for_reason("NotRequired")
    assert node.verdict == "accepted" and records.FAILED_NODES not in lab.annotations()


def test_a_timeout_of_zero_waits_for_nothing_and_fails_nobody(lab):
    node = lab.add_node()
    reboot_into_a_broken_pod(lab, node, daemonset_ready_timeout="0")
    assert_reboots_safely(node)
    assert node.verdict == "passed" and not counted(lab)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["deleted", "deselected"])
def test_a_pod_that_is_no_longer_meant_to_run_there_is_not_waited_for(lab, change):
    node = lab.add_node()
    path = reboot_into_a_broken_pod(lab, node)
    node.wait_for_reason("Cooling", "/cni-")
    if change == "deleted":
        lab.api.delete(path)
    else:
        lab.api.patch(path, {"spec": {"template": {"spec": {"nodeSelector": {"else": "where"}}}}})
    assert_reboots_safely(node)
    assert node.verdict == "passed"


def test_a_daemonset_in_a_rollout_is_judged_by_its_current_pod(lab):
    node = lab.add_node()
    path = reboot_into_a_broken_pod(lab, node)
    old = node.wait_for_reason("Cooling", "/cni-")
    lab.api.patch(path, {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})

    wait_for(
        "it to name the new pod",
        lambda: "/cni-" in (now := node.condition["message"]) and now != old,
    )
    stays("holding the slot", lambda: lab.holders() == [node.name], seconds=4)
    node.set_app_ready("cni", True)
    assert_reboots_safely(node)
    assert node.verdict == "passed"


def test_a_pod_that_breaks_during_the_release_delay_fails_the_node(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.daemonset("cni", nodes=1)
    lab.install(daemonset_ready_timeout="3s", lock_release_delay="8s")
    node.wait_for_reason("Cooling", "--lock-release-delay")
    node.set_app_ready("cni", False)
    node.wait_for_reason("Unhealthy", "/cni-")


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["deleted", "past its TTL"])
def test_a_node_that_is_lost_before_its_hook_has_passed_has_failed(lab, receiver, loss):
    node, waiter = lab.add_nodes(2)
    receiver.answer_with(503)
    node.require_reboot()
    ttl = "0" if loss == "deleted" else "20s"
    lab.install(post_reboot_hook=receiver.url, max_failed_nodes=0, lock_ttl=ttl)
    node.wait_for_reason("Cooling", "503")
    node.delete() if loss == "deleted" else node.shut_down()
    waiter.require_reboot()

    assert_waits(
        lab, waiter, "Halted", node.name, "was deleted" if loss == "deleted" else "it booted"
    )
