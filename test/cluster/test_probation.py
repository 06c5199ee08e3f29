"""A node is watched after its pass, and the next drain shows whether it can carry applications."""

import threading
import time

import pytest

from cluster.checks import (
    assert_all_pass,
    assert_halts_at,
    assert_reboots_safely,
    assert_waits,
    counted,
    line_up,
    output,
    resume_with_the_same_kernel,
    row,
    unpause,
    wait_for_verdict,
)
from lab import records, stays, wait_for


def pass_one(lab, **configuration):
    """Returns a node on probation, and one that has yet to need its reboot."""
    first, second = lab.add_nodes(2)
    lab.apps.daemonset("cni", nodes=2)
    first.require_reboot()
    lab.install(**configuration)
    assert_all_pass(lab, first)
    return first, second


def break_applications(lab, **configuration):
    nodes = lab.add_nodes(5)
    lab.apps.deployment("web", 5)
    for node in nodes:
        node.update_breaks = {"web"}
    line_up(lab, nodes, daemonset_ready_timeout="4s", **configuration)
    unpause(lab)


@pytest.mark.slow
def test_an_update_after_which_new_pods_do_not_start_reaches_two_nodes(lab, availability):
    break_applications(lab)
    for node in assert_halts_at(lab, 2):
        node.wait_for_reason("Unhealthy", f"{lab.apps.namespace}/web-")
    assert not availability.outages()
    assert any("has failed during this drain" in e["note"] for e in lab.nodes["n2"].events())


@pytest.mark.slow
def test_with_a_canary_it_reaches_one(lab, availability):
    break_applications(lab, canary_soak="2s", concurrency=3)
    (canary,) = assert_halts_at(lab, 1)
    canary.wait_for_reason("Unhealthy", f"{lab.apps.namespace}/web-")
    assert not availability.outages()

    for pod in lab.apps.pods("web"):
        if pod["spec"].get("nodeName") == canary.name:
            canary.cordon()
            lab.delete_pod(pod)
    wait_for("the pods to start elsewhere", lambda: lab.apps.ready("web") == 5)
    stays("failed, since no pod has started on it", lambda: canary.verdict == "failed")


@pytest.mark.slow
def test_the_first_replacements_are_waited_for_and_a_slow_start_fails_nobody(lab):
    first, second = nodes = lab.add_nodes(2)
    lab.apps.deployment("web", 2, {"lab/start-seconds": "3"})
    line_up(lab, nodes)
    unpause(lab)
    second.wait_for_reason("Draining", "have started on nodes that have the update", first.name)
    assert not second.requests
    assert_all_pass(lab, *nodes)


@pytest.mark.slow
@pytest.mark.parametrize("proof", ["before the slot", "between the slot and the drain"])
def test_once_the_update_has_carried_applications_a_start_overlaps_the_boot(lab, proof):
    first, second, third = lab.add_nodes(3)
    lab.apps.deployment("web", 3)
    line_up(lab, [first, second, third], require_approval=True)
    for node in (first, second):
        node.label({records.APPROVED: "true"})
    unpause(lab)
    assert_all_pass(lab, first, second)
    wait_for("the proof", lambda: first.history["health"].get("carried"))

    if proof == "between the slot and the drain":
        second.taint("example.com/busy")
        third.label({records.APPROVED: "true"})
        third.wait_for_reason("WaitingForLock", "has a slot", "looks bad")
        health = first.history["health"] | {"carried": records.timestamp()}
        first.edit_record(records.HISTORY, health=health)
    # It is stored to the second, and one that may be from the drain itself does not count.
    carried = first.history["health"]["carried"]
    wait_for("the proof to be older than the drain", lambda: records.seconds_until(carried) < -2)

    second.set_app_ready("web", False)
    second.taint("example.com/busy", None)
    third.label({records.APPROVED: "true"})
    third.wait_for_reason("Cooling", f"Deployment {lab.apps.namespace}/web")
    second.set_app_ready("web", True)
    assert_all_pass(lab, third)


def test_a_pod_that_comes_back_to_its_own_node_and_does_not_start_fails_it(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.deployment("web", 1)
    node.update_breaks = {"web"}
    lab.install(daemonset_ready_timeout="3s")
    node.wait_for_reason("Unhealthy", f"{lab.apps.namespace}/web-")
    node.set_app_ready("web", True)
    wait_for_verdict(node, "recovered")


def release_badly(lab, path):
    template = {"metadata": {"annotations": {"lab/never-ready": "true"}}}
    lab.api.patch(path, {"spec": {"template": template}})


def scale_to(replicas):
    return lambda lab, path: lab.api.patch(path, {"spec": {"replicas": replicas}})


def run_what_never_starts(lab, path):
    lab.apps.deployment("broken", 3, {"lab/never-ready": "true"}, wait=False)
    lab.apps.pod("job", "n1", annotations={"lab/phase": "Failed"}, restartPolicy="Never")


ORDINARY_LIFE = {
    "a bad release": release_badly,
    "scaling up": scale_to(6),
    "scaling to zero": scale_to(0),
    "a deletion": lambda lab, path: lab.api.delete(path),
    "what was never Ready": run_what_never_starts,
}


@pytest.mark.slow
@pytest.mark.parametrize("event", ORDINARY_LIFE)
def test_ordinary_life_in_mid_rollout_fails_nobody(lab, event):
    first, second = nodes = lab.add_nodes(2)
    path = lab.apps.deployment("web", 2)
    first.require_reboot()
    lab.install(daemonset_ready_timeout="3s", replica_ready_timeout="5s")
    first.wait_until_done()
    lab.apps.slow_pod("slow", second.name)
    second.require_reboot()
    lab.apps.wait_for_eviction("slow")
    ORDINARY_LIFE[event](lab, path)
    stays("no failure", lambda: not counted(lab), seconds=5)
    lab.apps.remove_pod("slow")

    assert_all_pass(lab, *nodes)


@pytest.mark.slow
def test_a_workload_that_does_not_come_back_gets_a_warning_and_the_rollout_goes_on(lab):
    node, other = lab.add_nodes(2)
    other.cordon()
    node.label({"disk": "fast"})
    lab.apps.deployment("db", 1, nodeSelector={"disk": "fast"})
    node.require_reboot()
    lab.install(replica_ready_timeout="4s", post_reboot_node_labels=["disk=slow"])

    node.wait_for_reason("Cooling", f"Deployment {lab.apps.namespace}/db")
    assert_all_pass(lab, node)
    (warning,) = wait_for("the warning", lambda: node.events("WorkloadNotBack"))
    assert warning["type"] == "Warning" and "/db" in warning["note"]


def turn_not_ready(node):
    node.set_ready(False)


def lose_the_machine(node):
    node.shut_down()
    node.set_ready(False)


def cut_the_pod_network(node):
    node.stop_agent()
    node.set_app_ready("cni", False)


def panic(node):
    node.reboot()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (turn_not_ready, "not Ready"),
        (lose_the_machine, "not Ready"),
        (cut_the_pod_network, "/cni-"),
        (panic, "nobody asked"),
    ],
)
def test_damage_that_shows_seconds_after_the_pass_halts_the_rollout_at_two(lab, damage, cause):
    nodes = lab.add_nodes(4)
    lab.apps.daemonset("cni", nodes=4)
    line_up(lab, nodes, daemonset_ready_timeout="6s")

    def strike(node):
        wait_for_verdict(node, "passed")
        node.wait_until_done()
        time.sleep(2)  # That is the damage's own delay.
        damage(node)

    strikes = [threading.Thread(target=strike, args=[node]) for node in nodes[:2]]
    for thread in strikes:
        thread.start()
    unpause(lab)
    for thread in strikes:
        thread.join()
    assert assert_halts_at(lab, 2) == nodes[:2]
    assert output(lab.laptop.rota("status")).count(cause) >= 2


@pytest.mark.slow
def test_while_a_node_on_probation_looks_bad_the_next_waits_and_a_short_fault_fails_nobody(lab):
    first, second = pass_one(lab)
    first.taint("example.com/busy")
    second.require_reboot()
    assert_waits(lab, second, "WaitingForLock", f"{first.name}, which is on probation", "busy")
    first.wait_for_reason("NotRequired", "on probation and looks bad", "example.com/busy")
    assert "looks bad" in row(output(lab.laptop.rota("status")), first.name)

    first.taint("example.com/busy", None)
    assert_all_pass(lab, first, second)


@pytest.mark.slow
def test_a_pod_that_restarts_just_after_the_pass_fails_nobody(lab):
    first, second = pass_one(lab, daemonset_ready_timeout="8s")
    first.crash_app("cni")
    second.require_reboot()
    assert_all_pass(lab, first, second)


def test_a_pod_that_keeps_crashing_on_probation_fails_its_node(lab):
    first, _ = pass_one(lab, daemonset_ready_timeout="4s")

    def crash_and_look():
        first.crash_app("cni")
        return first.verdict == "failed"

    wait_for("the failure", crash_and_look)
    assert "(it has just restarted)" in first.history["health"]["cause"]


@pytest.mark.slow
def test_a_new_agent_does_not_take_a_pod_between_two_crashes_for_a_recovery(lab):
    node, _ = pass_one(lab, daemonset_ready_timeout="12s")
    node.set_app_ready("cni", False)
    wait_for_verdict(node, "failed")
    node.stop_agent()
    node.crash_app("cni")
    node.set_app_ready("cni", True)

    def crash_and_look():
        node.crash_app("cni")
        return node.verdict == "failed"

    node.start_agent()
    stays("failed", crash_and_look, seconds=4)
    assert not node.events("Recovered")
    wait_for_verdict(node, "recovered")


@pytest.mark.slow
def test_a_node_that_turns_bad_during_the_next_drain_stops_the_commit(lab):
    first, second = pass_one(lab)
    lab.apps.slow_pod("slow", second.name)
    second.require_reboot()
    lab.apps.wait_for_eviction("slow")
    first.set_app_ready("cni", False)
    first.wait_for_reason("NotRequired", "looks bad")
    lab.apps.remove_pod("slow")

    second.wait_for_reason("Draining", f"{first.name}, which is on probation", "/cni-")
    assert not second.requests
    first.set_app_ready("cni", True)
    assert_all_pass(lab, second)


@pytest.mark.parametrize("leaving", ["deleted", "scaled down", "rebooted under a cordon"])
def test_a_node_that_is_taken_out_after_its_pass_has_not_failed(lab, leaving):
    first, second = pass_one(lab, daemonset_ready_timeout="3s", max_failed_nodes=0)
    if leaving == "deleted":
        first.delete()
    elif leaving == "scaled down":
        first.taint("ToBeDeletedByClusterAutoscaler")
        lose_the_machine(first)
    else:
        first.cordon()
        first.reboot()
    second.require_reboot()
    assert_all_pass(lab, second)


@pytest.mark.slow
@pytest.mark.parametrize("cure", ["it comes back", "resume"])
def test_a_node_that_others_have_counted_leaves_the_count(lab, cure):
    first, second = pass_one(lab, daemonset_ready_timeout="2s", max_failed_nodes=0)
    cut_the_pod_network(first)
    second.require_reboot()
    second.wait_for_reason("Halted", first.name, "/cni-")
    if cure == "it comes back":
        first.set_app_ready("cni", True)
        first.start_agent()
        wait_for("its recovery", lambda: "has recovered" in output(lab.laptop.rota("status")))
    resume_with_the_same_kernel(lab)
    assert_reboots_safely(second)
    assert not counted(lab)


def test_probation_ends_and_the_agent_then_asks_nothing(lab):
    first, _ = pass_one(lab)
    first.edit_record(
        records.HISTORY, health=first.history["health"] | {"probationEnds": records.timestamp()}
    )
    wait_for("the label to go", lambda: records.PROBATION not in first.labels)
    assert "baseline" not in first.history["health"] and first.verdict == "passed"

    first.wait_for_reason("NotRequired")
    since = time.time()
    first.set_app_ready("cni", False)
    stays(
        "silent",
        lambda: not [r for r in lab.audit.requests() if r.at > since and r.node == first.name],
    )


@pytest.mark.slow
@pytest.mark.parametrize("vouches", [True, False], ids=["the same kernel", "an older kernel"])
def test_a_pass_widens_the_rollout_only_for_the_update_that_it_got(lab, vouches):
    canary, *others = nodes = lab.add_nodes(3)
    for node in nodes:
        node.kernel, node.next_kernel = "6.1.0-27-amd64", "6.1.0-28-amd64"
        node.report_status()
    for node in others:
        node.sentinel.with_suffix(".pkgs").write_text("linux-image-6.1.0-28-amd64\n")
        node.comes_back = False
    canary.next_kernel = canary.next_kernel if vouches else canary.kernel
    line_up(lab, nodes, canary_soak="1s", concurrency=2, daemonset_ready_timeout="2s")
    unpause(lab)

    others[0].wait_until_down()
    if vouches:
        others[1].wait_until_down()
    else:
        assert_waits(lab, others[1], "WaitingForLock")
    assert others[0].cycle_record.get("canary", False) != vouches


@pytest.mark.slow
def test_a_pass_does_not_vouch_for_an_update_that_came_after_its_boot(lab):
    canary, late = lab.add_nodes(2)
    canary.require_reboot()
    lab.install(canary_soak="8s", daemonset_ready_timeout="2s")
    canary.wait_for_reason("Cooling", "soaks")
    wait_for("some periods", lambda: records.seconds_until(canary.history["lastReboot"]) < -3)
    late.require_reboot()
    wait_for("its ticket", lambda: late.ticket)
    assert canary.verdict == "pending"
    late.wait_for_reason("Cooling", "canary")
