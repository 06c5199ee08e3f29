"""What a pre-drain hook has done is undone when no reboot follows."""

import pytest

from cluster.checks import assert_reboots_safely, hooks_called, start_stuck_drain
from lab import records, stays, wait_for


def wait_until_paid(node):
    wait_for("the hook to be owed no more", lambda: not node.history.get("rollbackHookDue"))


@pytest.fixture
def node(lab, receiver):
    node = lab.add_node()
    lab.install(pre_drain_hook=f"{receiver.url}/set", rollback_hook=f"{receiver.url}/unset")
    return node


def test_it_runs_once_after_a_rollback(lab, node, receiver):
    start_stuck_drain(lab, node)
    assert node.history["rollbackHookDue"]
    node.label({records.HOLD: "true"})
    node.wait_for_reason("Held")
    wait_until_paid(node)
    assert hooks_called(receiver) == ["pre-drain", "rollback"]


def test_it_runs_after_the_pre_drain_hooks_own_veto(lab, node, receiver):
    receiver.answer = lambda got: (409 if got.path == "/set" else 200, b"")
    node.require_reboot()
    wait_for("two tries", lambda: len(receiver.texts()) >= 4)
    assert hooks_called(receiver)[:4] == ["pre-drain", "rollback"] * 2


@pytest.mark.slow
def test_it_is_retried_and_delays_neither_the_uncordon_nor_other_nodes(lab, node, receiver):
    other = lab.add_node()
    receiver.answer = lambda got: (503, b"no monitor\nmore") if got.path == "/unset" else (200, b"")
    start_stuck_drain(lab, node)
    node.sentinel.unlink()

    node.wait_for_reason("RollingBack", "rollback", "no monitor")
    assert not node.cordoned
    other.require_reboot()
    assert_reboots_safely(other)
    receiver.answer_with(200)
    node.wait_for_reason("NotRequired")
    wait_until_paid(node)


@pytest.mark.parametrize("ended_by", ["the sentinel's removal", "rota restore"])
def test_it_runs_though_the_agent_was_dead_when_the_cycle_ended(lab, node, receiver, ended_by):
    start_stuck_drain(lab, node)
    node.stop_agent()
    node.sentinel.unlink()
    if ended_by == "rota restore":
        assert lab.laptop.rota("restore", node.name).returncode == 0
    node.start_agent()
    wait_until_paid(node)
    assert hooks_called(receiver) == ["pre-drain", "rollback"] and not node.cordoned


@pytest.mark.parametrize("during", ["/set", "/unset"])
def test_it_runs_though_the_agent_is_killed_during_a_hook(lab, node, receiver, during):
    kills = [node.kill_agent]

    def answer(got):
        node.sentinel.unlink(missing_ok=True)
        if got.path == during and kills:
            kills.pop()()
        return 200, b""

    receiver.answer = answer
    node.require_reboot()
    wait_for("the kill", lambda: not kills)
    wait_until_paid(node)
    assert hooks_called(receiver) == ["pre-drain", "rollback"] + ["rollback"] * (during == "/unset")


def test_it_does_not_run_if_no_cycle_began(lab, node, receiver):
    node.label({records.HOLD: "true"})
    node.require_reboot()
    node.wait_for_reason("Held")
    node.sentinel.unlink()
    node.wait_for_reason("NotRequired")
    stays("no hook runs", lambda: not receiver.deliveries)
