"""Time without the API server counts against nobody. Each outage is longer than the timeout."""

import pytest

from cluster.checks import assert_all_pass, counted, line_up, start_stuck_drain, unpause
from lab import faults, records, stays, wait_for

# An agent that has been cut off for long tries again within 20 s.
BACK_WITHIN = 90


def cut_off(*nodes, seconds):
    for node in nodes:
        node.proxy.cut_off()
    stays("nobody else reboots", lambda: not any(node.requests for node in nodes[1:]), seconds)


def fail_writes(*nodes, seconds):
    """As when etcd has run out of space."""
    for node in nodes:
        node.proxy.inject(faults.fail(500, "database space exceeded"), lambda call: call.is_write)
    stays("nobody else reboots", lambda: not any(node.requests for node in nodes[1:]), seconds)


@pytest.mark.slow
@pytest.mark.parametrize("outage", [cut_off, fail_writes])
def test_a_soaking_canary_is_not_taken_for_gone(lab, outage):
    canary, waiter = nodes = lab.add_nodes(2, proxy=True)
    line_up(lab, nodes, canary_soak="1h")
    unpause(lab)
    canary.wait_for_reason("Cooling", "canary")
    # The outage swallows a renewal, and ends when the slot has been still for two minutes.
    stays("soaking", lambda: canary.reason == "Cooling", seconds=50)
    outage(*nodes, seconds=78)
    waiter.proxy.heal()
    stays("its slot", lambda: lab.holders() == [canary.name], seconds=25)
    canary.proxy.heal()
    assert not counted(lab) and not waiter.events("SlotReclaimed")


@pytest.mark.slow
def test_the_ttl_stands_still(lab):
    node, waiter = nodes = lab.add_nodes(2, proxy=True)
    node.comes_back = False
    line_up(lab, nodes, lock_ttl="30s", max_failed_nodes=0)
    unpause(lab)
    node.wait_until_down()
    wait_for("a coordinator", lambda: lab.coordinator() is waiter)
    node.proxy.cut_off()
    node.boot()
    cut_off(*nodes, seconds=35)
    for each in nodes:
        each.proxy.heal()

    waiter.wait_until_done(timeout=BACK_WITHIN)
    assert_all_pass(lab, *nodes)


def heal_until_it_drains_again(node):
    seen = len(node.proxy.calls)
    node.proxy.heal()

    def drains_again():
        return any("/pods?" in call.path and call.is_watch for call in node.proxy.calls[seen:])

    wait_for("the drain to go on, or to end", lambda: drains_again() or not node.in_cycle)
    stays("draining", lambda: node.cordoned and not node.requests, seconds=2)


@pytest.mark.slow
def test_the_wait_for_a_replica_stands_still(lab):
    node = lab.add_node(proxy=True)
    lab.apps.deployment("web", 2)
    other = lab.add_node()
    other.set_app_ready("web", False)
    lab.install(replica_ready_timeout="20s")
    node.require_reboot()
    node.wait_for_reason("Draining", "last Ready replica")
    cut_off(node, seconds=20)

    heal_until_it_drains_again(node)
    other.set_app_ready("web", True)
    assert_all_pass(lab, node)
    assert not node.events("RolledBack")


@pytest.mark.slow
@pytest.mark.parametrize("forced", [False, True])
def test_the_drains_timeout_stands_still(lab, forced):
    node = lab.add_node(proxy=True)
    lab.install(drain_timeout="20s", force_reboot=forced)
    start_stuck_drain(lab, node)
    cut_off(node, seconds=21)

    heal_until_it_drains_again(node)
    lab.apps.remove_pod("slow")
    assert_all_pass(lab, node)
    assert not node.events("RolledBack")


@pytest.mark.slow
def test_a_ttl_that_an_outage_has_used_up_ends_the_drain_with_no_back_off(lab):
    node = lab.add_node(proxy=True)
    lab.install(lock_ttl="20s")
    start_stuck_drain(lab, node)
    cut_off(node, seconds=21)
    node.annotate({records.HOLD: "true"})  # So that the next cycle does not begin.
    node.proxy.heal()

    wait_for("the rollback", lambda: not node.in_cycle)
    assert "could not be reached" in node.history["lastRollback"]
    assert "failedCycles" not in node.history and "nextTry" not in node.history
