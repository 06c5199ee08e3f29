"""No workload lands on a node until its verify hook has passed."""

import pytest

from cluster.checks import assert_reboots_safely, assert_waits
from lab import records, stays, wait_for


@pytest.fixture
def node(lab):
    node = lab.add_node(needs_reboot=True)
    node.host.add_command("verify", "echo the GPU is gone; exit 1")
    return node


def add_healthy_node(lab):
    node = lab.add_node()
    node.host.add_command("verify", "exit 0")
    return node


def test_it_is_repeated_until_it_passes(lab, node):
    lab.install(verify_hook="verify")
    node.wait_for_reason("Restoring", "the GPU is gone")
    stays("cordoned, with its slot", lambda: node.cordoned and lab.holders() == [node.name])
    node.host.add_command("verify", "exit 0")
    assert_reboots_safely(node)
    assert node.verdict == "passed"


def test_after_the_timeout_the_node_stays_cordoned_until_it_passes_and_others_go(lab, node):
    other = add_healthy_node(lab)
    lab.install(verify_hook="verify", verify_timeout="2s")
    node.wait_for_reason("Unhealthy", "the GPU is gone", f"rota restore {node.name}")
    node.restart_agent()
    other.require_reboot()
    assert_reboots_safely(other)
    assert node.cordoned and node.reason == "Unhealthy" and len(node.events("Unhealthy")) == 1

    node.host.add_command("verify", "exit 0")
    assert_reboots_safely(node)
    wait_for("it to leave the count", lambda: records.FAILED_NODES not in lab.annotations())
    assert node.verdict == "recovered"


def test_an_operator_can_restore_the_node_and_the_halt_stays(lab, node, receiver):
    waiter = add_healthy_node(lab)
    lab.install(
        verify_hook="verify", verify_timeout="1s", max_failed_nodes=0, post_reboot_hook=receiver.url
    )
    node.wait_for_reason("Unhealthy")
    waiter.require_reboot()
    assert_waits(lab, waiter, "Halted", node.name, "the GPU is gone")

    assert lab.laptop.rota("restore", node.name).returncode == 0
    assert_reboots_safely(node)
    node.wait_for_reason("NotRequired")
    assert node.verdict == "accepted" and receiver.texts("post-reboot")
    assert_waits(lab, waiter, "Halted")


def test_restarts_of_the_agent_do_not_put_the_timeout_off(lab, node):
    lab.install(verify_hook="verify", verify_timeout="1h")
    wait_for("the wait to be stored", lambda: node.verdict == "pending")
    node.stop_agent()
    health = node.history["health"] | {"since": records.timestamp(hours=-1)}
    node.edit_record(records.HISTORY, health=health)
    node.start_agent()
    node.wait_for_reason("Unhealthy", "the GPU is gone")
