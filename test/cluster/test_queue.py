"""The order in which nodes go, what each hears meanwhile, and coordinators that fail."""

import json
import time

import pytest

from cluster.checks import Noon, assert_reboots_safely, assert_waits, line_up, unpause
from lab import faults, records, stays, wait_for
from lab.records import HOLD, PRIORITY

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
ZONE = "topology.kubernetes.io/zone"


def mixed_nodes(lab):
    """In the order in which they come to need a reboot. `ORDER` is that in which they go."""
    nodes = [
        lab.add_node("last"),
        lab.add_node("control", labels=CONTROL_PLANE),
        lab.add_node("older"),
        lab.add_node("newer"),
        lab.add_node("urgent", labels={PRIORITY: "10"}),
    ]
    nodes[0].annotate({PRIORITY: "-1"})
    return nodes


ORDER = ["urgent", "older", "newer", "control", "last"]


@pytest.mark.slow
def test_the_order_holds_when_a_pause_is_lifted_and_status_shows_it(lab):
    nodes = mixed_nodes(lab)
    line_up(lab, nodes)
    rows = json.loads(lab.laptop.rota("status", "-o", "json").stdout)["nodes"]
    assert [row["name"] for row in sorted(rows, key=lambda row: row["place"])] == ORDER
    table = lab.laptop.rota("status").stdout.splitlines()
    column = next(line for line in table if line.startswith("NODE")).index("PLACE")
    assert next(line for line in table if line.startswith("control"))[column] == "4"

    unpause(lab)
    assert_reboots_safely(*nodes)
    assert lab.reboot_order() == ORDER


@pytest.mark.slow
def test_the_order_holds_when_a_window_opens(lab):
    nodes, noon = mixed_nodes(lab), Noon()
    line_up(lab, nodes, time_zone=noon.zone, start_time=noon.clock(seconds=40))
    unpause(lab)
    for node in nodes:
        node.wait_for_reason("OutsideWindow")
    tickets = {node.name: node.ticket for node in nodes}

    assert_reboots_safely(*nodes)
    assert lab.reboot_order() == ORDER
    for node in nodes:
        ticket = records.annotations(node.requests[0].node)[records.TICKET]
        assert json.loads(ticket) == tickets[node.name], "the opening costs no write"


@pytest.mark.slow
def test_a_lower_tier_waits_until_the_higher_is_done_at_any_concurrency(lab):
    other, first = lab.add_node(), lab.add_node(labels={PRIORITY: "1"})
    first.comes_back = False
    line_up(lab, [other, first], concurrency=2)
    unpause(lab)
    first.wait_until_down()
    assert_waits(lab, other, "WaitingForLock")
    first.boot()
    assert_reboots_safely(first, other)


@pytest.mark.parametrize("text", ["high", "1.5", "1e3", "", "99999999999"])
def test_a_priority_that_cannot_be_read_is_named_and_counts_as_0(lab, text):
    node = lab.add_node()
    node.annotate({PRIORITY: text})
    line_up(lab, [node], priority=5)
    node.wait_for_reason("Paused", PRIORITY, f'"{text}"', "counts as 0")
    assert "priority" not in node.ticket

    node.annotate({PRIORITY: None})
    wait_for("the pool's priority", lambda: node.ticket.get("priority") == 5)
    node.annotate({PRIORITY: " +010\n"})
    wait_for("its own", lambda: node.ticket.get("priority") == 10)


@pytest.mark.slow
@pytest.mark.parametrize("obstacle", ["a hold", "a pod", "a dead agent", "a back-off"])
def test_a_node_that_cannot_go_holds_up_nobody_in_any_zone(lab, obstacle):
    near, far = (lab.add_node(labels={ZONE: zone}) for zone in "ab")
    stuck = lab.add_node(labels={ZONE: "a", PRIORITY: "5"})
    line_up(lab, [near, far, stuck], topology_key=ZONE, blocking_pod_selector=["app=backup"])
    if obstacle == "a hold":
        stuck.label({HOLD: "true"})
    elif obstacle == "a pod":
        lab.apps.pod("backup", stuck.name)
    elif obstacle == "a dead agent":
        stuck.stop_agent()
    else:
        stuck.edit_record(records.HISTORY, nextTry=records.timestamp(minutes=1), failedCycles=3)
    unpause(lab)

    assert_reboots_safely(near, far)
    assert not stuck.requests


@pytest.mark.slow
def test_a_held_node_keeps_its_place(lab):
    held, holder, later = lab.add_nodes(3)
    held.label({HOLD: "true"})
    holder.comes_back = False
    line_up(lab, [held, holder, later])
    unpause(lab)
    holder.wait_until_down()
    held.label({HOLD: None})
    wait_for("its ticket to say so", lambda: "blocked" not in held.ticket)
    holder.boot()

    assert_reboots_safely(held, holder, later)
    assert lab.reboot_order() == [holder.name, held.name, later.name]


@pytest.mark.slow
def test_no_node_is_passed_twice_whatever_the_priority(lab):
    looping, *others = lab.add_nodes(3)
    looping.label({PRIORITY: "9"})
    looping.sentinel_survives = True
    line_up(lab, [looping, *others], max_consecutive_reboots=2)
    unpause(lab)

    looping.wait_for_reason("RebootLoop")
    assert lab.reboot_order() == ["n1", "n2", "n3", "n1"]


@pytest.mark.slow
def test_a_handoff_reaches_no_other_waiter_but_a_pause_reaches_all(lab):
    first, second, third = lab.add_nodes(3)
    bystander, last = lab.add_node(proxy=True), lab.add_node()
    nodes = [first, second, third, bystander, last]
    first.comes_back = second.comes_back = False
    line_up(lab, nodes)
    unpause(lab)
    first.wait_until_down()
    bystander.wait_for_reason("WaitingForLock")
    stays("it waits", lambda: bystander.reason == "WaitingForLock")
    heard, version = bystander.proxy.watch_bytes, bystander.get()["metadata"]["resourceVersion"]

    first.boot()
    second.wait_until_down()
    assert bystander.proxy.watch_bytes == heard
    assert bystander.get()["metadata"]["resourceVersion"] == version

    lab.annotate({records.PAUSED: "look"})
    for node in nodes[2:]:
        node.wait_for_reason("Paused", "look", timeout=15)


@pytest.mark.slow
def test_the_end_of_a_rollout_leaves_no_coordinator_and_no_ticket(lab):
    nodes = lab.add_nodes(3)
    line_up(lab, nodes)
    unpause(lab)
    assert_reboots_safely(*nodes)
    wait_for("the coordinator to resign", lambda: records.COORDINATOR not in lab.annotations())
    for node in nodes:
        node.wait_for_reason("NotRequired")
        assert not node.ticket

    def settled():
        requests = lab.audit.requests()
        return time.time() - max(request.at for request in requests) > 3 and len(requests)

    count = wait_for("the last request", settled)
    stays("nothing is sent", lambda: len(lab.audit.requests()) == count, seconds=12)


@pytest.mark.slow
def test_the_last_node_is_reported_when_it_stays_down(lab):
    first, last = lab.add_nodes(2)
    last.comes_back = False
    line_up(lab, [first, last], stall_after="2s")
    unpause(lab)
    last.wait_until_down()
    first.wait_for_reason("NotRequired")

    (event,) = wait_for("the report", lambda: last.events("Stalled"))
    assert "has not come back" in event["note"]


@pytest.mark.slow
def test_a_dead_coordinator_is_replaced(lab):
    coordinator, *others = lab.add_nodes(3)
    line_up(lab, [coordinator, *others])
    assert lab.coordinator() is coordinator
    coordinator.stop_agent()
    unpause(lab)

    wait_for("a reboot", lab.reboot_order, timeout=120)
    assert_reboots_safely(*others)
    coordinator.start_agent()
    coordinator.wait_until_done(timeout=120)
    assert lab.reboot_order() == ["n2", "n3", "n1"]


@pytest.mark.slow
def test_two_coordinators_at_once_keep_to_the_concurrency(lab):
    deaf = lab.add_node(proxy=True)
    deaf.label({HOLD: "true"})
    others = lab.add_nodes(3)
    line_up(lab, [deaf, *others])
    assert lab.coordinator() is deaf
    deaf.proxy.freeze_watches()
    deaf.proxy.inject(faults.hang, lambda call: "/daemonsets" in call.path, times=1)
    lab.annotate({records.COORDINATOR: None, records.PAUSED: None})
    wait_for("a second coordinator", lambda: lab.coordinator() not in (None, deaf))
    deaf.proxy.thaw_watches()

    assert_reboots_safely(*others)
    assert lab.timeline.most_cordoned() == lab.timeline.most_holders() == 1


@pytest.mark.slow
def test_an_alert_at_a_handoff_is_met_by_one_node_and_the_order_outlasts_it(lab, prometheus):
    nodes = holder, head, *behind = lab.add_nodes(4)
    holder.comes_back = False
    line_up(lab, nodes, prometheus_url=prometheus.url, alert_liveness_query="off")
    unpause(lab)
    holder.wait_until_down()
    stays("each has had its first look", lambda: not head.requests, seconds=6)
    prometheus.set_alerts(firing=["DiskFull"])
    holder.boot()

    head.wait_for_reason("Blocked", "DiskFull")
    stays("the others only wait", lambda: all(node.reason == "WaitingForLock" for node in behind))
    assert f"the row of {head.name}" in lab.laptop.rota("status").stdout
    prometheus.set_alerts()
    assert_reboots_safely(*nodes)
    assert lab.reboot_order() == [node.name for node in nodes]


@pytest.mark.slow
@pytest.mark.parametrize("key", [records.TICKET, records.COORDINATOR])
def test_a_refused_write_of_the_queue_blocks_the_node_and_is_quoted(lab, key):
    node = lab.add_node(proxy=True)
    lab.install()
    node.wait_for_reason("NotRequired")
    node.proxy.inject(faults.fail(403, "Forbidden"), lambda call: key.encode() in call.body)
    node.require_reboot()

    node.wait_for_reason("Blocked", "cannot get a turn", "injected: Forbidden")
    stays("without a slot", lambda: not lab.holders() and not node.requests, seconds=4)
    node.proxy.heal()
    assert_reboots_safely(node)
