"""One node goes first and soaks, and then the pool ramps up."""

import pytest

from cluster.checks import (
    assert_reboots_safely,
    assert_waits,
    line_up,
    resume_with_the_same_kernel,
    unpause,
)
from lab import records, wait_for


def is_canary(node):
    return node.history["health"].get("canary", False)


@pytest.mark.slow
def test_one_node_soaks_and_then_the_pool_ramps_up(lab):
    canary, *others = nodes = lab.add_nodes(8)
    for node in others:
        node.comes_back = False
    line_up(lab, nodes, concurrency=4, canary_soak="5s")
    unpause(lab)

    canary.wait_for_reason("Cooling", "canary")
    assert "as a canary" in lab.laptop.rota("status").stdout
    for wave, rest in ((others[:2], others[2:]), (others[2:6], others[6:])):
        for node in wave:
            node.wait_until_down()
        assert_waits(lab, rest[0], "WaitingForLock")
        assert lab.holders() == [node.name for node in wave]
        for node in wave:
            node.boot()
    others[6].wait_until_down()
    others[6].boot()

    assert_reboots_safely(*nodes)
    assert others[0].requests[0].at - canary.requests[0].at > 5
    assert [node for node in nodes if is_canary(node)] == [canary]


@pytest.mark.slow
def test_an_update_that_breaks_a_pod_after_the_boot_reaches_one_node(lab):
    canary, *others = nodes = lab.add_nodes(4)
    lab.apps.daemonset("cni", nodes=4)
    line_up(lab, nodes, concurrency=3, canary_soak="6s")
    unpause(lab)
    canary.wait_for_reason("Cooling", "canary")
    canary.set_app_ready("cni", False)

    canary.wait_for_reason("Unhealthy", "cni")
    for node in others:
        assert_waits(lab, node, "Halted", f"the canary {canary.name}")
    assert lab.reboot_order() == [canary.name]

    resume_with_the_same_kernel(lab)
    others[0].wait_for_reason("Cooling", "canary")


@pytest.mark.slow
def test_a_new_kernel_in_mid_rollout_soaks_again(lab):
    _, _, newer, last = nodes = lab.add_nodes(4)
    newer.next_kernel = last.next_kernel = "6.2.0"
    line_up(lab, nodes, canary_soak="3s")
    unpause(lab)

    assert_reboots_safely(*nodes)
    assert [is_canary(node) for node in nodes] == [True, False, True, False]
    assert last.requests[0].at - newer.requests[0].at > 3


@pytest.mark.slow
def test_a_soak_outlasts_a_wiped_lock_and_a_restart(lab):
    canary, other = nodes = lab.add_nodes(2)
    line_up(lab, nodes, concurrency=2, canary_soak="15s")
    unpause(lab)
    canary.wait_for_reason("Cooling", "canary")
    lab.set_lock(None)
    canary.restart_agent()

    other.wait_for_reason("WaitingForLock", f"the canary {canary.name}")
    assert_reboots_safely(other)
    assert other.requests[0].at - canary.requests[0].at > 15


@pytest.mark.slow
def test_a_canary_that_never_comes_back_halts_the_rollout(lab):
    canary, other = nodes = lab.add_nodes(2)
    canary.comes_back = False
    line_up(lab, nodes, concurrency=2, canary_soak="1m")
    unpause(lab)
    canary.wait_until_down()
    canary.delete()

    assert_waits(lab, other, "Halted", f"the canary {canary.name}")
    wait_for("its slot to be free", lambda: records.LOCK not in lab.annotations())
