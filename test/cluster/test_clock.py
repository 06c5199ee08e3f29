"""Times that nodes share follow the API server's clock, however wrong a node's own is."""

import json

import pytest

from cluster.checks import Noon, assert_gated, assert_reboots_safely
from lab import records, stays, wait_for

HOUR = 3600


def add_node(lab, server_hours_ahead):
    node = lab.add_node(proxy=True)
    node.proxy.clock_offset = server_hours_ahead * HOUR
    return node


def test_records_carry_the_servers_time(lab):
    node = add_node(lab, server_hours_ahead=5)
    lab.install()
    node.go_down_for_reboot()
    created = json.loads(lab.lock())["created"]
    node.boot()
    assert_reboots_safely(node)

    for stamp in (created, node.history["lastReboot"]):
        assert records.seconds_until(stamp) == pytest.approx(5 * HOUR, abs=120)


@pytest.mark.slow
def test_a_ttl_that_has_passed_only_by_the_nodes_clock_still_holds(lab):
    peer, node = lab.add_node(agent=False), add_node(lab, server_hours_ahead=-5)
    lab.install()
    lab.set_lock(records.kured_entry(peer.name, ttl=HOUR, age=5 * HOUR))
    node.require_reboot()

    def looked():
        return [call for call in node.proxy.calls if f"/nodes/{peer.name}" in call.path]

    wait_for("a look at the holder", looked)
    stays("the holder keeps its slot", lambda: lab.holders() == [peer.name])
    assert_gated(lab, node, "WaitingForLock")


def test_a_ttl_that_has_passed_only_by_the_servers_clock_is_over(lab):
    peer, node = lab.add_node(agent=False), add_node(lab, server_hours_ahead=5)
    lab.install()
    lab.set_lock(records.kured_entry(peer.name, ttl=HOUR))
    node.require_reboot()
    assert_reboots_safely(node)


@pytest.mark.slow
def test_the_window_is_open_by_the_servers_clock(lab):
    in_the_evening, at_noon = (add_node(lab, hours) for hours in (8, 0))
    lab.install(time_zone=Noon().zone, window=["18:00-23:00"])
    for node in (in_the_evening, at_noon):
        node.require_reboot()

    assert_reboots_safely(in_the_evening)
    assert_gated(lab, at_noon, "OutsideWindow")
