"""The condition, the Events and the metrics."""

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, start_stuck_drain
from lab import records, wait_for
from lab.servers import run


@pytest.mark.slow
def test_the_condition_follows_a_cycle_and_leaves_ready_alone(lab):
    node = lab.add_node()
    lab.install(lock_release_delay="2s")
    node.wait_for_reason("NotRequired")
    assert node.condition["status"] == "False"

    start_stuck_drain(lab, node)
    node.wait_for_reason("Draining", "slow")
    assert node.condition["status"] == "True"
    node.obeys_reboot = False
    lab.apps.remove_pod("slow")
    node.wait_for_reason("Rebooting")
    node.set_reports_boot(False)
    node.reboot()
    node.wait_for_reason("Restoring")
    node.set_reports_boot(True)
    node.wait_until_done()
    node.wait_for_reason("NotRequired")

    phases = [reason for reason in lab.timeline.reasons(node.name) if reason != "WaitingForLock"]
    assert phases == ["NotRequired", "Draining", "Rebooting", "Restoring", "Cooling", "NotRequired"]
    assert all(records.condition(version.item, "Ready") for version in lab.timeline.nodes())


def test_the_condition_names_the_packages_whatever_their_names(lab):
    node = lab.add_node()
    packages = b'linux-image-6.1\nlib"%s%n\\\xff\n' + b"filler\n" * 50_000
    (node.host.run / "reboot-required.pkgs").write_bytes(packages)
    node.require_reboot()
    lab.install(require_approval=True)

    message = node.wait_for_reason("AwaitingApproval", "linux-image-6.1", 'lib"%s%n')
    assert len(message) < 2000


def test_a_restart_does_not_write_the_condition_again(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(require_approval=True)
    node.wait_for_reason("AwaitingApproval")
    condition = node.condition

    node.restart_agent()
    wait_for("a check", lambda: node.metric("rota_blocked", reason="AwaitingApproval"))
    assert node.condition == condition
    assert lab.timeline.reasons(node.name) == ["AwaitingApproval"]


@pytest.mark.slow
def test_a_handoff_changes_nothing_on_a_bystander(lab):
    first, *waiters = lab.add_nodes(5)
    lab.install()
    first.go_down_for_reboot()
    for node in waiters:
        node.comes_back = False
        node.require_reboot()
    for node in waiters:
        node.wait_for_reason("WaitingForLock")
    before = {node: node.get() for node in waiters}

    first.boot()
    second = lab.wait_for_one("the next node", lambda node: node.requests and node is not first)
    second.wait_until_down()
    del before[second]
    assert {node: node.get() for node in before} == before


def test_each_step_has_an_event(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install()
    assert_reboots_safely(node)

    wait_for("the last Event", lambda: node.events("LockReleased"))
    own = [event for event in node.events() if not event["reason"].startswith("Rollout")]
    steps = ("CycleStarted", "Draining", "Rebooting", "Restored", "CycleEnded", "LockReleased")
    assert [(event["type"], event["reason"]) for event in own] == [("Normal", s) for s in steps]
    assert "LockReleased" in lab.plane.kubectl("describe", "node", node.name)


def test_metrics_tell_the_same_story(lab):
    node = lab.add_node()
    lab.install(require_approval=True)
    node.wait_for_reason("NotRequired")
    assert node.metric("kured_reboot_required") == 0
    assert node.metric("rota_phase", phase="idle") == node.metric("rota_build_info") == 1
    assert node.metric("rota_reboot_required_since_timestamp_seconds") == 0

    node.require_reboot()
    node.wait_for_reason("AwaitingApproval")
    assert node.metric("kured_reboot_required") == node.metric("rota_phase", phase="waiting") == 1
    assert node.metric("rota_blocked", reason="AwaitingApproval") == 1
    assert node.metric("rota_blocked", reason="Paused") == 0
    needed_since = node.metric("rota_reboot_required_since_timestamp_seconds")
    assert needed_since > node.agent_starts[0] - 1
    run("promtool", "check", "metrics", stdin=node.http("/metrics")[1])

    node.label({records.APPROVED: "true"})
    start_stuck_drain(lab, node)
    node.label({records.HOLD: "true"})
    assert_rolls_back(lab, node, "Held")
    assert node.metric("rota_cycles_total", result="cancelled") == 1
    assert node.metric("rota_phase_seconds_total", phase="draining") > 0

    lab.apps.remove_pod("slow")
    node.label({records.HOLD: None})
    assert_reboots_safely(node)
    assert node.metric("rota_cycles_total", result="rebooted") == 1
    assert node.metric("rota_last_reboot_timestamp_seconds") >= needed_since


def test_how_long_a_reboot_has_been_needed_survives_a_restart(lab):
    node = lab.add_node(needs_reboot=True, agent=False)
    condition = {"type": "RebootRequired", "status": "True", "reason": "AwaitingApproval"}
    condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    node.patch_status({"conditions": [condition]})
    lab.install(require_approval=True)
    node.start_agent()

    node.wait_until_serving()
    wait_for("a check", lambda: node.metric("rota_blocked", reason="AwaitingApproval"))
    assert node.metric("rota_reboot_required_since_timestamp_seconds") == 1577836800
