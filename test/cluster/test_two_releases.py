"""Releases with locks of their own, and dry runs, leave the cycles of others alone."""

import json

import pytest

from cluster.checks import appearance, assert_reboots_safely, assert_waits, start_stuck_drain
from lab import records, stays, wait_for

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


def install_second(lab, values=None, **configuration):
    """The lab goes on speaking of the first release's lock. Each node has one metrics address."""
    first = lab.daemonset_name
    variables = [{"name": "KURED_METRICS_PORT", "value": "18081"}]
    own = {"fullnameOverride": "second", "nameOverride": "second", "extraEnvVars": variables}
    lab.install(own | (values or {}), **configuration)
    lab.daemonset_name = first


def install_apart(lab, labels=None, **configuration):
    nodes = [lab.add_node(labels={"pool": pool, **(labels or {})}) for pool in "ab"]
    lab.install({"nodeSelector": {"pool": "a"}}, **configuration)
    install_second(lab, {"nodeSelector": {"pool": "b"}}, **configuration)
    return nodes


def wait_until_restored(node):
    wait_for("one reboot", lambda: node.reboots == 1 and not node.in_cycle and not node.cordoned)


@pytest.mark.slow
def test_a_node_that_is_down_under_one_lock_holds_up_no_other(lab):
    down, other = install_apart(lab)
    down.go_down_for_reboot()
    assert down.cycle_record["lock"] == f"{lab.namespace}/rota/{records.LOCK}"
    other.require_reboot()
    wait_until_restored(other)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "configuration"),
    [(CONTROL_PLANE, {}), ({}, {"max_unavailable": "1"})],
    ids=["control plane", "max-unavailable"],
)
def test_the_whole_cluster_still_counts_for_its_health(lab, labels, configuration):
    down, other = install_apart(lab, labels, **configuration)
    down.go_down_for_reboot()
    other.require_reboot()
    assert_waits(lab, other, "Blocked", down.name)
    down.boot()
    wait_until_restored(other)


@pytest.mark.slow
@pytest.mark.parametrize("lock", [None, "nowhere/gone/lock"], ids=["no lock", "one that is gone"])
def test_a_record_that_belongs_to_nobody_counts_for_all(lab, lock):
    down, other = install_apart(lab)
    down.go_down_for_reboot()
    down.edit_record(records.CYCLE_RECORD, lock=lock)
    other.require_reboot()
    assert_waits(lab, other, "WaitingForLock", down.name)
    down.boot()
    wait_until_restored(down)
    wait_until_restored(other)


@pytest.mark.slow
@pytest.mark.parametrize("dry_run", [False, True])
def test_two_releases_on_one_node_leave_each_others_cordon_alone(lab, dry_run):
    node = lab.add_node()
    lab.install(prefer_no_schedule_taint="example.com/rebooting")
    before = appearance(node)
    start_stuck_drain(lab, node)
    install_second(lab, dry_run=dry_run)
    node.wait_for_log("another release")

    stays("cordoned", lambda: node.cordoned and node.reason == "Draining")
    lab.apps.remove_pod("slow")
    assert_reboots_safely(node)
    wait_for("the node to be as it was", lambda: appearance(node) == before)
    assert lab.timeline.cordons(node.name) == 1 and not node.events("RolledBack")
    assert len(wait_for("the Event", lambda: node.events("Restored"))) == 1


def test_a_dry_run_leaves_a_cycle_of_kureds_alone(lab):
    node = lab.add_node(agent=False)
    node.cordon()
    lab.install(dry_run=True, annotate_nodes=True, post_reboot_node_labels=["done=yes"])
    entry = records.kured_entry(node.name, age=60)
    lab.set_lock(entry)
    node.start_agent()

    node.wait_for_reason("NotRequired")
    stays("as it was", lambda: node.cordoned and json.loads(lab.lock()) == entry)
    assert {write.resource for write in lab.audit.writes()} == {"nodes/status", "pods/status"}


def test_a_dry_run_says_how_to_end_a_cycle_that_it_finds(lab):
    node = lab.add_node(agent=False)
    node.cordon()
    now = records.timestamp()
    fields = {"bootID": node.host.boot_id, "cycle": now, "since": now, "cordon": "ours"}
    node.edit_record(records.CYCLE_RECORD, phase="draining", **fields)
    lab.install(dry_run=True)
    node.start_agent()

    node.wait_for_reason("Blocked", "--dry-run", "rota restore")
    assert {write.resource for write in lab.audit.writes()} == {"nodes/status", "pods/status"}
    assert lab.laptop.rota("restore", node.name).returncode == 0
    assert not node.cordoned
