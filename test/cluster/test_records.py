"""Records that are garbage, too large, too new or left over cause no drain and no crash."""

import json

import pytest

from cluster.checks import assert_reboots_safely, assert_waits
from lab import records, stays, wait_for

GARBAGE = [
    "not json",
    '{"nodeID":',
    "[1, 2]",
    '{"locks":7,"v":"one"}',
    '{"nodeID":"n1","created":"yesterday","TTL":"long","v":1,"phase":7,"nextTry":7}',
    "[" * 100_000,
    '{"v":1} trailing',
]


def assert_no_drain(lab, node):
    stays("nothing happens", lambda: node.reason in ("Blocked", "Paused"), seconds=1.2)
    assert lab.timeline.cordons(node.name) == 0 and node.pods() == ["web"] and not node.requests


@pytest.fixture
def node(lab):
    node = lab.add_node(needs_reboot=True, agent=False)
    lab.apps.pod("web", node.name)
    lab.install()
    return node


@pytest.mark.slow
def test_an_unreadable_lock_blocks_and_is_left_alone(lab, node):
    for text in GARBAGE:
        lab.set_lock(text)
        node.start_agent()
        assert_waits(lab, node, "Blocked", "lock")
        assert lab.lock() == text
    lab.set_lock(None)
    assert_reboots_safely(node)


@pytest.mark.slow
@pytest.mark.parametrize("record", [records.CYCLE_RECORD, records.HISTORY])
def test_an_unreadable_record_blocks_and_is_left_alone(lab, node, record):
    for text in GARBAGE:
        node.annotate({record: text})
        node.start_agent()
        node.wait_for_reason("Blocked", record)
        assert_no_drain(lab, node)
        assert node.annotations[record] == text
    node.annotate({record: None})
    assert_reboots_safely(node)


@pytest.mark.parametrize("record", [records.CYCLE_RECORD, records.HISTORY])
def test_a_record_from_a_newer_version_is_reported_and_left_alone(lab, node, record):
    text = json.dumps({"v": 99, "phase": "draining", "bootID": node.host.boot_id})
    node.annotate({record: text})
    node.start_agent()

    node.wait_for_reason("Blocked", record, "version")
    assert_no_drain(lab, node)
    assert node.annotations[record] == text


def test_an_own_entry_from_a_newer_version_is_reported_and_left_alone(lab, node):
    entry = records.kured_entry(node.name)
    entry["metadata"]["rota"] = {"v": 2, "phase": "draining", "bootID": node.host.boot_id}
    lab.set_lock(entry)
    node.start_agent()

    node.wait_for_reason("Blocked", "version")
    assert_no_drain(lab, node)
    assert json.loads(lab.lock()) == entry


def test_a_lock_as_large_as_kubernetes_allows_is_refused(lab, node):
    entries = [{"nodeID": f"x{number}"} for number in range(12_000)]
    lab.set_lock({"maxOwners": 1, "locks": entries})
    node.start_agent()
    node.wait_for_reason("Blocked", "lock")
    assert_no_drain(lab, node)


@pytest.mark.parametrize("phase", ["draining", "rebooting"])
def test_a_cycle_record_from_an_earlier_boot_is_undone_with_no_drain(lab, node, phase):
    node.sentinel.unlink()
    node.cordon()
    node.label({records.CYCLE: phase})
    node.edit_record(
        records.CYCLE_RECORD,
        phase=phase,
        bootID="00000000-0000-0000-0000-000000000000",
        nodeUID=node.get()["metadata"]["uid"],
        cycle=records.timestamp(days=-90),
        since=records.timestamp(days=-90),
        cordon="ours",
    )
    node.start_agent()

    wait_for("the restoration", lambda: not node.in_cycle)
    assert not node.cordoned and node.pods() == ["web"] and not node.requests


def test_a_node_with_large_records_of_others_still_reboots(lab, node):
    node.annotate({"example.com/bulk": "x" * 200_000})
    lab.annotate({"example.com/bulk": "y" * 200_000})
    node.start_agent()
    assert_reboots_safely(node)


@pytest.mark.parametrize(
    ("field", "configuration"),
    [
        ("since", {"drain_delay": "2s"}),
        ("cordonedAt", {"drain_timeout": "2s", "force_reboot": True}),
    ],
)
def test_a_future_time_in_the_cycle_record_counts_as_now(lab, field, configuration):
    node = lab.add_node(needs_reboot=True)
    if field == "cordonedAt":
        lab.apps.guarded_pod("db", node.name)
    lab.install(**configuration)
    wait_for("the time to be stored", lambda: field in node.cycle_record)
    node.stop_agent()
    node.edit_record(records.CYCLE_RECORD, **{field: records.timestamp(days=400)})
    node.start_agent()
    node.wait_until_done()


def test_a_future_restoration_counts_as_now(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(lock_release_delay="5s")
    node.wait_for_reason("Cooling")
    node.stop_agent()
    ahead = records.timestamp(days=400)
    node.edit_record(records.HISTORY, restored=ahead, lastReboot=ahead)
    node.start_agent()
    node.wait_until_done()


def test_a_next_try_is_no_further_off_than_its_back_off(lab, node):
    node.edit_record(records.HISTORY, failedCycles=1, nextTry=records.timestamp(days=400))
    node.start_agent()
    message = node.wait_for_reason("BackingOff")
    assert 0 < records.seconds_until(message.split("is at ")[1].split(",")[0]) <= 61


def test_the_ttl_of_a_slot_from_the_future_counts_from_now(lab, node):
    lab.add_node_object("peer")
    lab.set_lock(records.kured_entry("peer", ttl=3, age=-400 * 86400))
    node.start_agent()
    assert_reboots_safely(node)
