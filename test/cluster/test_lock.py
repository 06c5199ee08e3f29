"""The lock when it is wiped, expires, is left behind, or is shared with kured and operators."""

import json
from datetime import datetime

import pytest

from cluster.checks import (
    assert_gated,
    assert_reboots_safely,
    assert_rolls_back,
    assert_waits,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for

DAY = 86400


def start_waiting(node):
    node.require_reboot()
    node.wait_for_reason("WaitingForLock")


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_wipe_lets_no_other_node_go_while_the_holders_are_down(lab, concurrency):
    *holders, waiter = lab.add_nodes(concurrency + 1)
    lab.install(concurrency=concurrency)
    for node in holders:
        node.go_down_for_reboot()
    start_waiting(waiter)
    lab.set_lock(None)

    stays("only the holders are cordoned", lambda: not waiter.in_cycle, seconds=4)
    assert_waits(lab, waiter, "WaitingForLock")
    for node in holders:
        node.boot()
    assert_reboots_safely(*holders, waiter)
    assert lab.timeline.most_cordoned() == concurrency


def test_a_slot_lost_before_the_commit_rolls_back_with_no_back_off(lab):
    node, other = lab.add_node(), lab.add_node(agent=False)
    lab.install()
    start_stuck_drain(lab, node)
    lab.set_lock(records.kured_entry(other.name))

    assert_rolls_back(lab, node, "WaitingForLock")
    assert "nextTry" not in node.history and lab.holders() == [other.name]


@pytest.mark.slow
def test_a_holder_whose_ttl_passes_loses_its_slot_and_is_still_restored(lab):
    holder, waiter = lab.add_nodes(2)
    lab.install(lock_ttl="10s")
    holder.go_down_for_reboot()
    waiter.require_reboot()

    assert_reboots_safely(waiter)
    assert waiter.requests[0].at - holder.requests[0].at > 3
    holder.boot()
    assert_reboots_safely(holder)


def test_a_holder_is_restored_although_its_daemonset_cannot_be_read(lab):
    node = lab.add_node(proxy=True)
    lab.install()
    node.go_down_for_reboot()
    node.proxy.inject(
        faults.not_found("daemonsets", "rota"), lambda call: "/daemonsets" in call.path
    )
    node.boot()
    wait_for("the restoration", lambda: not node.cordoned and not node.in_cycle)


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_the_others_go_on_when_the_holders_node_is_gone(lab, fate):
    holder, waiter = lab.add_nodes(2)
    lab.install()
    holder.go_down_for_reboot()
    start_waiting(waiter)
    holder.delete()
    successor = lab.add_node(holder.name) if fate == "replaced" else None

    wait_for("the waiter's turn", lambda: waiter.requests, timeout=30)
    assert_reboots_safely(waiter)
    if successor:
        assert not successor.requests and not successor.cordoned
    else:
        assert [event["type"] for event in waiter.events("SlotReclaimed")] == ["Warning"]


@pytest.mark.slow
def test_a_second_deleted_node_in_a_row_halts_the_rollout(lab, receiver):
    first, second, waiter = lab.add_nodes(3)
    lab.install(notify_url=f"generic+{receiver.url}")
    for node in (first, second):
        node.go_down_for_reboot()
        node.delete()
    waiter.require_reboot()

    assert_waits(lab, waiter, "Halted", first.name, second.name, "resume")
    waiter.restart_agent()
    assert_waits(lab, waiter, "Halted")
    assert [event["type"] for event in waiter.events("Halted")] == ["Warning"]
    assert len(receiver.texts(first.name, second.name)) == 1

    assert lab.laptop.rota("resume").returncode == 0
    assert_reboots_safely(waiter)


@pytest.mark.slow
def test_a_second_expired_node_in_a_row_halts_the_rollout(lab):
    first, second, waiter = lab.add_nodes(3)
    lab.install(lock_ttl="10s")
    for node in (first, second):
        node.go_down_for_reboot()
    waiter.require_reboot()

    assert_waits(lab, waiter, "Halted", first.name, second.name)
    first.boot()
    second.boot()
    assert_reboots_safely(first, second)
    wait_for("both to recover", lambda: first.verdict == second.verdict == "recovered")
    assert_waits(lab, waiter, "Halted")
    assert lab.laptop.rota("resume").returncode == 0
    assert_reboots_safely(waiter)


@pytest.mark.slow
def test_a_reboot_that_succeeds_resets_the_count_of_failed_nodes(lab):
    lost, healthy, also_lost, last = lab.add_nodes(4)
    lab.install()
    for failing, following in ((lost, healthy), (also_lost, last)):
        failing.go_down_for_reboot()
        failing.delete()
        following.require_reboot()
        assert_reboots_safely(following)
    assert records.FAILED_NODES not in lab.annotations()


def rota_entry(node, age=0):
    ours = {"v": 1, "phase": "draining", "bootID": node.host.boot_id}
    entry = records.kured_entry(node.name, age=age)
    entry["metadata"]["rota"] = {**ours, "nodeUID": node.get()["metadata"]["uid"]}
    return entry


@pytest.mark.slow
def test_the_entry_of_a_node_in_no_cycle_is_reclaimed_after_two_minutes(lab):
    silent, waiter = lab.add_node(agent=False), lab.add_node()
    lab.install()
    entry = rota_entry(silent, age=100)
    lab.set_lock(entry)
    waiter.require_reboot()

    assert_reboots_safely(waiter)
    assert waiter.requests[0].at - datetime.fromisoformat(entry["created"]).timestamp() > 119


def test_an_own_entry_without_a_cycle_record_is_only_released(lab):
    node = lab.add_node(agent=False)
    node.cordon()
    lab.install()
    lab.set_lock(rota_entry(node))
    node.start_agent()

    wait_for("the release", lambda: lab.lock() is None)
    assert node.cordoned and not node.requests


@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_lock_is_written_as_kured_reads_it(lab, concurrency):
    node = lab.add_node()
    lab.install(concurrency=concurrency, lock_ttl=f"{200 * 24}h")
    node.go_down_for_reboot()

    lock = json.loads(lab.lock())
    if concurrency > 1:
        assert lock["maxOwners"] == concurrency
    (entry,) = lock["locks"] if concurrency > 1 else [lock]
    assert entry["nodeID"] == node.name and entry["metadata"]["unschedulable"] is False
    assert type(entry["TTL"]) is int and entry["TTL"] == 200 * DAY * 10**9
    assert -60 < records.seconds_until(entry["created"]) < 2


@pytest.mark.parametrize("form", ["single", "multiple"])
def test_kureds_holder_is_respected_in_either_form(lab, form):
    peer, node = lab.add_node(agent=False), lab.add_node()
    lab.install()
    entry = records.kured_entry(peer.name)
    lab.set_lock(entry if form == "single" else {"maxOwners": 3, "locks": [entry]})
    node.require_reboot()

    assert_gated(lab, node, "WaitingForLock")
    # This is how kured releases each form.
    lab.set_lock(None if form == "single" else {"maxOwners": 3, "locks": []})
    assert_reboots_safely(node)


@pytest.mark.parametrize("form", ["single", "multiple"])
def test_another_holders_entry_passes_through_intact(lab, form):
    peer, node = lab.add_node(agent=False), lab.add_node()
    lab.install(concurrency=2)
    entry = records.kured_entry(peer.name, unschedulable=True)
    entry |= {"TTL": 200 * DAY * 10**9 + 1, "future": {"text": 'é"\n', "list": [2**62 + 1, 0.5]}}
    lab.set_lock(entry if form == "single" else {"maxOwners": 2, "locks": [entry]})
    node.require_reboot()

    assert_reboots_safely(node)
    assert lab.timeline.most_holders() == 2
    assert all(records.entries(lock)[0] == entry for lock in lab.timeline.locks())


def test_kureds_expired_entry_is_taken_over(lab):
    peer, node = lab.add_node(agent=False), lab.add_node()
    lab.install()
    lab.set_lock(records.kured_entry(peer.name, ttl=3600, age=3700))
    node.require_reboot()
    assert_reboots_safely(node)


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_manual_lock_stops_the_cluster(lab, concurrency):
    node = lab.add_node()
    lab.install(concurrency=concurrency, lock_ttl="1h")
    lab.set_lock('{"nodeID":"manual"}')
    node.require_reboot()

    assert_gated(lab, node, "Paused", "manual")
    assert lab.lock() == '{"nodeID":"manual"}'
    lab.set_lock(None)
    assert_reboots_safely(node)


@pytest.mark.parametrize("was_cordoned", [False, True])
def test_a_cycle_that_kured_began_is_finished_without_a_second_reboot(lab, was_cordoned):
    node = lab.add_node(labels={"maintenance": "inprogress"}, agent=False)
    node.cordon()
    node.annotate({"weave.works/kured-reboot-in-progress": records.timestamp(minutes=-3)})
    lab.install(
        annotate_nodes=True,
        pre_reboot_node_labels=["maintenance=inprogress"],
        post_reboot_node_labels=["maintenance=done"],
    )
    lab.set_lock(records.kured_entry(node.name, unschedulable=was_cordoned, age=180))
    node.start_agent()

    wait_for("the release", lambda: lab.lock() is None)
    assert node.cordoned == was_cordoned and node.labels["maintenance"] == "done"
    assert "weave.works/kured-reboot-in-progress" not in node.annotations
    assert not node.requests


def test_the_cycle_record_decides_when_kured_has_rewritten_the_entry(lab):
    node = lab.add_node()
    lab.install()
    node.go_down_for_reboot()
    lab.set_lock(records.kured_entry(node.name, unschedulable=True))
    node.boot()
    assert_reboots_safely(node)


def test_a_manual_lock_that_names_a_real_node_is_left_alone(lab):
    node = lab.add_node(agent=False)
    node.cordon()
    lab.install()
    text = json.dumps({"nodeID": node.name})
    lab.set_lock(text)
    node.start_agent()
    node.wait_for_reason("NotRequired")
    node.require_reboot()

    node.wait_for_reason("Paused", node.name)
    stays("as it was", lambda: node.cordoned and lab.lock() == text)
    # Its settings, two conditions, the ticket, and becoming the coordinator and counting itself.
    assert len(lab.audit.writes()) <= 6


def test_an_old_kureds_entry_is_freed_when_its_node_is_gone(lab):
    node = lab.add_node()
    lab.install()
    lab.set_lock({"nodeID": "gone", "metadata": {"unschedulable": False}})
    node.require_reboot()
    assert_reboots_safely(node)
    assert node.events("SlotReclaimed") and not node.events("Stalled")


def test_an_old_kureds_cycle_is_finished(lab):
    node = lab.add_node(agent=False)
    node.cordon()
    lab.install()
    lab.set_lock({"nodeID": node.name, "metadata": {"unschedulable": False}})
    node.start_agent()
    wait_for("the release", lambda: lab.lock() is None)
    assert not node.cordoned and not node.requests


def test_taking_over_from_kured_reports_no_reboot_that_was_not_seen(lab, receiver):
    node = lab.add_node(needs_reboot=True, agent=False)
    node.cordon()
    lab.install(notify_url=f"generic+{receiver.url}", require_approval=True)
    lab.set_lock(records.kured_entry(node.name, age=60))
    node.start_agent()

    node.wait_for_reason("AwaitingApproval")
    wait_for("the notification", lambda: receiver.texts("no reboot was seen"))
    assert not node.cordoned and "lastReboot" not in node.history
    assert not receiver.texts("rebooted") and not node.events("Restored")
    assert node.metric("rota_cycles_total", result="rebooted") == 0


@pytest.mark.parametrize("finder", ["its own agent", "a waiter"])
def test_a_node_that_registers_again_has_not_failed(lab, finder):
    holder, waiter = lab.add_nodes(2)
    lab.install(max_failed_nodes=0)
    holder.go_down_for_reboot()
    holder.delete()
    lab.add_node(holder.name, agent=finder == "its own agent")
    if finder == "its own agent":
        wait_for("the release", lambda: lab.lock() is None)
    waiter.require_reboot()

    assert_reboots_safely(waiter)
    versions = lab.timeline.daemonsets()
    assert not any(records.FAILED_NODES in records.annotations(v.item) for v in versions)
