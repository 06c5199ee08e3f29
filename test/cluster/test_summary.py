"""What is told of a rollout as a whole, and of the cluster that it is in."""

import json
import re

import pytest

from cluster.checks import assert_reboots_safely, line_up, unpause
from lab import records, stays, wait_for


def assert_heard(receiver, *patterns):
    wait_for("the messages", lambda: len(receiver.deliveries) >= len(patterns))
    stays("no more", lambda: len(receiver.deliveries) == len(patterns), seconds=3)
    for pattern, text in zip(patterns, receiver.texts(), strict=True):
        assert re.search(pattern, text), text


@pytest.mark.slow
@pytest.mark.parametrize(("count", "concurrency"), [(1, 1), (4, 2)])
def test_a_summary_is_two_messages(lab, receiver, count, concurrency):
    nodes = lab.add_nodes(count)
    line_up(
        lab,
        nodes,
        notify_url=f"generic+{receiver.url}",
        notify_level="summary",
        cluster_name="prod eu",
        concurrency=concurrency,
    )
    wait_for("the queue", lambda: nodes[-1].reason == "Paused")
    unpause(lab)
    assert_reboots_safely(*nodes)

    assert_heard(
        receiver,
        rf"^\[prod eu\] A rollout has started .* {count} node",
        rf"^\[prod eu\] The rollout has ended after \d+s: {count} passed, 0 failed, 0 rolled",
    )
    assert records.COORDINATOR not in lab.annotations()


@pytest.mark.slow
def test_it_has_every_warning_and_ends_when_no_node_can_go(lab, receiver):
    good, bad = lab.add_nodes(2)
    held = lab.add_node(labels={records.HOLD: "true"})
    lab.apps.daemonset("network", 3)
    bad.update_breaks = {"network"}
    url = f"generic+{receiver.url}"
    line_up(
        lab, [held, good, bad], notify_url=url, notify_level="summary", daemonset_ready_timeout="3s"
    )
    unpause(lab)

    assert_heard(
        receiver,
        "started",
        "failed its reboot",
        "1 passed, 1 failed, 0 rolled back, 1 still waiting",
    )


@pytest.mark.slow
def test_warnings_alone(lab, receiver):
    good, stuck = lab.add_nodes(2)
    lab.apps.guarded_pod("db", stuck.name)
    line_up(
        lab,
        [good, stuck],
        notify_url=f"generic+{receiver.url}",
        notify_level="warnings",
        drain_timeout="1s",
    )
    unpause(lab)
    assert_heard(receiver, "rolled back")


def test_hooks_are_told_the_clusters_name(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    node.host.add_command("check", 'test "$ROTA_CLUSTER" = \'a "b"\'')
    lab.install(cluster_name='a "b"', pre_drain_hook=receiver.url, pre_reboot_hook="check")
    assert_reboots_safely(node)
    assert json.loads(receiver.texts()[0])["cluster"] == 'a "b"'


@pytest.mark.slow
def test_the_coordinator_exports_the_progress(lab):
    done, draining, waiting = lab.add_nodes(3)
    lab.apps.slow_pod("slow", draining.name)
    line_up(lab, [done, draining, waiting])
    unpause(lab)
    lab.apps.wait_for_eviction("slow")
    wait_for("the first to take over", lambda: lab.coordinator() is done)

    def progress():
        return [
            done.metric("rota_rollout_nodes", state=state)
            for state in ("passed", "in-cycle", "waiting", "failed")
        ]

    wait_for("the counts", lambda: progress() == [1, 1, 1, 0])
    age = -records.seconds_until(waiting.ticket["since"])
    assert done.metric("rota_oldest_waiting_seconds") == pytest.approx(age, abs=5)
    assert done.metric("rota_verdict", verdict="passed") == 1
    assert (
        waiting.metric("rota_rollout_nodes") is None
        and waiting.metric("rota_verdict", verdict="passed") == 0
    )
