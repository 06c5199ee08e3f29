"""Every way round the loop has a bound."""

import pytest

from cluster.checks import assert_reboots_safely, start_stuck_drain
from lab import records, stays, wait_for


def test_cycles_that_keep_being_cancelled_back_off(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    for _ in range(3):
        node.wait_for_cordon()
        node.label({records.HOLD: "true"})
        node.wait_for_reason("Held")
        wait_for("the rollback", lambda: not node.in_cycle)
        node.label({records.HOLD: None})

    node.wait_for_reason("BackingOff", "3 cancelled")
    assert 20 < records.seconds_until(node.history["nextTry"]) <= 61
    assert lab.timeline.cordons(node.name) == 3
    lab.apps.remove_pod("slow")
    assert lab.laptop.rota("resume").returncode == 0
    assert_reboots_safely(node)


@pytest.mark.slow
def test_a_vetoing_hook_is_asked_less_and_less_often(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    receiver.answer_with(409)
    lab.install(pre_drain_hook=receiver.url)
    wait_for("the fourth veto", lambda: len(receiver.deliveries) >= 4)
    stays("a rest of 8 s", lambda: len(receiver.deliveries) == 4, seconds=5)
    # Each try is a ticket, becoming the coordinator, the call, the slot and its release.
    assert node.reason == "Blocked" and len(lab.audit.writes()) <= 4 * 5 + 6


def test_a_condition_that_another_keeps_changing_is_put_right_less_and_less_often(lab):
    node = lab.add_node()
    lab.install()
    theirs = {"conditions": [{"type": "RebootRequired", "status": "True", "reason": "Theirs"}]}
    for _ in range(2):
        node.wait_for_reason("NotRequired")
        node.patch_status(theirs)
    stays("theirs", lambda: node.reason == "Theirs", seconds=2)
    node.wait_for_reason("NotRequired")
