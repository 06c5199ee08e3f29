"""Whatever others do during a cycle, a reboot is asked for only while it is safe."""

import pytest

from cluster.checks import (
    assert_reboots_safely,
    assert_rolls_back,
    is_lock_write,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for


def is_commit(call):
    return is_lock_write(call) and b"rebooting" in call.body


def test_a_sentinel_withdrawn_in_mid_drain_rolls_back_with_no_back_off(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    node.sentinel.unlink()

    assert_rolls_back(lab, node, "NotRequired")
    assert "nextTry" not in node.history


def test_the_sentinel_is_checked_at_the_commit_whatever_the_period(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.slow_pod("slow", node.name)
    lab.install(period="24h")
    lab.apps.wait_for_eviction("slow")
    node.sentinel.unlink()
    lab.apps.remove_pod("slow")

    assert_rolls_back(lab, node, "NotRequired")
    assert not node.requests


def test_an_uncordon_in_mid_drain_is_answered_by_a_cordon_but_not_for_ever(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    for _ in range(6):
        node.cordon(False)
        wait_for("a cordon or a rollback", lambda: node.cordoned or not node.in_cycle)
        if not node.in_cycle:
            break

    assert_rolls_back(lab, node, "BackingOff")
    assert lab.timeline.cordons(node.name) > 1


def uncordon(lab, node):
    node.cordon(False)


def bind_a_pod(lab, node):
    lab.apps.pod("late", node.name)


@pytest.mark.parametrize("meddle", [uncordon, bind_a_pod])
def test_a_change_that_no_watch_has_delivered_is_seen_at_the_commit(lab, receiver, meddle):
    node = lab.add_node(needs_reboot=True, proxy=True)

    def while_the_hook_runs(delivery):
        if len(receiver.deliveries) == 1:
            node.proxy.freeze_watches()
            meddle(lab, node)
        return 200, b""

    receiver.answer = while_the_hook_runs
    lab.install(pre_reboot_hook=receiver.url)
    wait_for("the hook", lambda: receiver.deliveries)
    stays("no unsafe reboot", lambda: all(request.was_safe for request in node.requests))
    node.proxy.heal()
    assert_reboots_safely(node)


def test_an_uncordon_between_the_commits_two_writes_is_seen(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    rule = node.proxy.inject(faults.after(lambda: node.cordon(False)), is_commit, times=1)
    lab.install()

    wait_for("a reboot or a rollback", lambda: node.requests or node.events("RolledBack"))
    assert rule.hits and all(request.was_safe for request in node.requests)


@pytest.mark.parametrize(
    ("annotations", "reason"),
    [
        ({records.LOCK: '{"nodeID":"manual"}'}, "Paused"),
        ({records.PAUSED: "incident"}, "Paused"),
    ],
    ids=["slot taken away", "paused"],
)
def test_a_change_to_the_daemonset_just_ahead_of_the_commit_stops_it(lab, annotations, reason):
    node = lab.add_node(needs_reboot=True, proxy=True)
    node.proxy.inject(faults.before(lambda: lab.annotate(annotations)), is_commit, times=1)
    lab.install()

    assert_rolls_back(lab, node, reason)
    assert not node.requests


def test_after_the_commit_nothing_but_a_boot_ends_the_cycle(lab):
    node = lab.add_node(needs_reboot=True)
    node.obeys_reboot = False
    lab.install()
    wait_for("the request", lambda: node.requests)
    lab.annotate({records.PAUSED: "too late", records.LOCK: None})
    node.label({records.HOLD: "true"})
    node.sentinel.unlink()

    stays("committed", lambda: node.cordoned and node.cycle_record["phase"] == "rebooting")
    node.reboot()
    assert_reboots_safely(node)
