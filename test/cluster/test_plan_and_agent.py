"""`rota plan` and the agent go by the same gates, so each test asks both."""

import json
from datetime import datetime, timedelta

import pytest

from cluster.checks import Noon, assert_reboots_safely, assert_waits, line_up, output, unpause
from lab import records

LONG_AGO = "2020-01-01T00:00:00Z"


def plan(lab, *args, status):
    planned = json.loads(output(lab.laptop.rota("plan", "-o", "json", *args), status))
    return {node["name"]: node for node in planned["nodes"]}


def obstacle(node, kind, blocks=True):
    (message,) = (
        each["message"]
        for each in node["obstacles"]
        if (each["kind"], each["blocks"]) == (kind, blocks)
    )
    return message


def with_past_cycle(node, **minutes):
    seconds = {"draining": 1, "rebooting": 1, "restoring": 0, "cooling": 0}
    seconds |= {phase: 60 * length for phase, length in minutes.items()}
    ended = datetime.fromisoformat(LONG_AGO) + timedelta(seconds=sum(seconds.values()))
    cycle = {"started": LONG_AGO, "ended": ended.isoformat(), "verdict": "passed"}
    node.edit_record(records.HISTORY, cycles=[{**cycle, "seconds": seconds}])


@pytest.mark.parametrize("longer", [[], ["15:30-17:00"]], ids=["only", "then-a-longer-one"])
def test_a_drain_begins_in_a_window_that_is_too_short_for_it(lab, longer):
    node = lab.add_node()
    with_past_cycle(node, draining=30)
    noon = Noon()
    short = f"{noon.after(minutes=-5):%H:%M}-{noon.after(minutes=10):%H:%M}"
    line_up(lab, [node], time_zone=noon.zone, window=[short, *longer])

    planned = plan(lab, status=0 if longer else 1)[node.name]
    assert "be rolled back" in obstacle(planned, "window", blocks=False)
    if longer:
        opens = noon.after().replace(hour=15, minute=30, second=0)
        assert datetime.fromisoformat(planned["start"]) == opens
    else:
        assert "room for a drain of 30m" in obstacle(planned, "window")

    lab.apps.slow_pod("slow", node.name)
    unpause(lab)
    lab.apps.wait_for_eviction("slow")


@pytest.mark.slow
def test_an_approval_that_expires_before_the_turn_does_not_count(lab):
    first, second = nodes = lab.add_nodes(2)
    with_past_cycle(first, rebooting=30)
    line_up(lab, nodes, require_approval=True)
    for node in nodes:
        node.annotate({records.APPROVED: f"true until={records.timestamp(minutes=10)}"})

    planned = plan(lab, status=1)
    assert planned[first.name]["canFinish"] and planned[second.name]["start"] is None

    second.annotate({records.APPROVED: f"true until={LONG_AGO}"})
    unpause(lab)
    assert_reboots_safely(first)
    cause = obstacle(planned[second.name], "approval").removeprefix("by the time of its turn, ")
    assert_waits(lab, second, "AwaitingApproval", cause)


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["overdue", "deleted"])
def test_a_canary_that_is_not_coming_back_will_halt_the_rollout(lab, fate):
    canary, other = lab.add_nodes(2)
    lab.install(canary_soak="1m")
    other.wait_for_reason("NotRequired")
    canary.go_down_for_reboot()
    if fate == "deleted":
        canary.delete()
    else:
        canary.edit_record(records.CYCLE_RECORD, expires=LONG_AGO)
        lab.set_lock(None)

    planned = plan(lab, "--all", status=1)[other.name]
    assert planned["start"] is None

    other.require_reboot()
    assert_waits(lab, other, "Halted", obstacle(planned, "halt"))


@pytest.mark.slow
def test_a_cordoned_node_uses_up_max_unavailable_for_all_but_itself(lab):
    other, cordoned = nodes = lab.add_nodes(2)
    cordoned.cordon()
    line_up(lab, nodes, max_unavailable=1)

    planned = plan(lab, status=1)
    assert planned[cordoned.name]["canFinish"] and planned[other.name]["start"] is None

    unpause(lab)
    cordoned.wait_until_done()
    other.wait_for_reason("Blocked", obstacle(planned[other.name], "unavailable"))
    assert not other.requests
