"""Notifications in a cycle. The bytes of each service's request are tested without a cluster."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, start_stuck_drain
from lab import faults, records, stays, wait_for


def test_each_url_hears_of_the_drain_the_reboot_and_the_return(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    node.shutdown_seconds = 0
    lab.install(
        notify_url=[
            f"generic+{receiver.url}/raw",
            f"generic://{receiver.address}/json?template=json&disabletls=yes",
        ],
        message_template_drain='Draining "%s", 100%% sure',
        message_template_reboot="Rebooting %s\\n",
        message_template_uncordon="%[1]s is back: %[1]s",
    )
    assert_reboots_safely(node)

    wait_for("six notices", lambda: len(receiver.deliveries) == 6)
    expected = ['Draining "n1", 100% sure', "Rebooting n1\\n", "n1 is back: n1"]
    raw = [got for got in receiver.deliveries if got.path == "/raw"]
    wrapped = [json.loads(got.text) for got in receiver.deliveries if got.path == "/json"]
    assert [got.text for got in raw] == [body["message"] for body in wrapped] == expected
    assert raw[1].at < node.requests[0].at


def test_a_failed_delivery_is_retried(lab, receiver):
    node = lab.add_node()
    receiver.answer = lambda _: (503 if len(receiver.deliveries) == 1 else 200, b"")
    lab.install(notify_url=f"generic+{receiver.url}")
    start_stuck_drain(lab, node)

    wait_for("a second try", lambda: len(receiver.texts("Draining")) == 2)
    stays("no third", lambda: len(receiver.deliveries) == 2)


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["hangs", "fails"])
def test_a_service_in_trouble_stalls_no_cycle_and_leaks_no_secret(lab, receiver, trouble):
    node = lab.add_node(needs_reboot=True)
    receiver.never_answer() if trouble == "hangs" else receiver.answer_with(500)
    lab.install(notify_url=f"generic+http://bot:hunter2@{receiver.address}/hooks/s3cret")

    assert_reboots_safely(node)
    assert receiver.deliveries
    everything = node.log + json.dumps(node.events()) + node.http("/metrics")[1]
    assert "hunter2" not in everything and "s3cret" not in everything


def test_a_rollback_is_announced_with_its_cause(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    lab.apps.guarded_pod("database", node.name)
    lab.install(notify_url=f"generic+{receiver.url}", drain_timeout="2s")

    assert_rolls_back(lab, node, "BackingOff")
    wait_for("the notification", lambda: receiver.texts(node.name, "database"))


def test_a_reboot_loop_is_announced_once(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    node.sentinel_survives = True
    lab.install(notify_url=f"generic+{receiver.url}", max_consecutive_reboots=1)
    node.wait_for_reason("RebootLoop")
    wait_for("the notification after the cycle's three", lambda: len(receiver.deliveries) == 4)

    node.restart_agent()
    stays("no repetition", lambda: len(receiver.deliveries) == 4)


@pytest.mark.parametrize("during", ["/status", "/events"])
def test_a_warning_is_not_lost_to_sigterm(lab, receiver, during):
    """The condition remembers that it has been said, so the next agent would not say it."""
    node = lab.add_node(needs_reboot=True, proxy=True)
    node.edit_record(records.HISTORY, consecutiveReboots=3, lastReboot=records.timestamp(hours=-1))
    receiver.answer = lambda _: (503 if len(receiver.deliveries) == 1 else 200, b"")
    node.proxy.inject(
        faults.after(lambda: node.agent.sandbox.send(signal.SIGTERM)),
        lambda call: during in call.path and b"RebootLoop" in call.body,
        times=1,
    )
    lab.expects_exits = True
    lab.install(notify_url=f"generic+{receiver.url}")

    assert wait_for("the exit", lambda: node.agent_exits) == [0]
    assert len(node.events("RebootLoop")) == 1
    assert len(receiver.texts("still asks for a reboot")) == 2


def test_an_agent_that_still_has_news_to_send_does_nothing_else_after_sigterm(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    lab.apps.guarded_pod("db", node.name)
    receiver.never_answer()
    lab.install(notify_url=f"generic+{receiver.url}")
    node.wait_for_reason("Draining", "budget")
    agent = node.agent

    with ThreadPoolExecutor() as background:
        background.submit(node.stop_agent)
        node.wait_for_log("info stopping")
        lab.apps.remove_budget("db")
    assert agent.exit_code == 0 and not node.requests
    assert "deletionTimestamp" not in lab.apps.find_pod("db")["metadata"]


def assert_one_stall_warning(lab, receiver, node, reporter, notices_before):
    def warnings():
        return [event for each in lab.nodes.values() for event in each.events("Stalled")]

    def notices():
        return receiver.deliveries[notices_before:]

    wait_for("the warning", lambda: warnings() and notices())
    reporter.restart_agent()
    stays("one of each", lambda: len(warnings()) == len(notices()) == 1, seconds=8)
    assert warnings()[0]["type"] == "Warning" and node.name in notices()[0].text
    assert warnings()[0]["regarding"]["name"] == node.name


@pytest.mark.slow
def test_a_stalled_drain_warns_once(lab, receiver):
    node, *waiters = lab.add_nodes(3)
    lab.install(notify_url=f"generic+{receiver.url}", stall_after="5s")
    start_stuck_drain(lab, node)
    for waiter in waiters:
        waiter.require_reboot()
    assert_one_stall_warning(lab, receiver, node, node, notices_before=1)


@pytest.mark.slow
def test_a_node_that_does_not_return_is_reported_once_by_the_others(lab, receiver):
    node, *waiters = lab.add_nodes(4)
    lab.install(notify_url=f"generic+{receiver.url}", stall_after="5s")
    node.go_down_for_reboot()
    for waiter in waiters:
        waiter.require_reboot()
    assert_one_stall_warning(lab, receiver, node, waiters[0], notices_before=2)


def test_the_log_and_doctor_tell_of_a_retired_service_and_the_agent_runs(lab, receiver):
    node = lab.add_node()
    lab.install(notify_url=f"teams://group@tenant/alt/owner?host={receiver.address}")
    node.wait_for_log("retired Teams connectors", "Workflows")
    node.wait_for_reason("NotRequired")
    done = node.rota("doctor")
    (problem,) = (line for line in done.stdout.splitlines() if line.startswith("PROBLEM"))
    assert done.returncode == 1 and "Workflows" in problem
