"""The cycle when nothing goes wrong, or only what is routine."""

import time

import pytest

from cluster.checks import (
    appearance,
    assert_reboots_safely,
    assert_rolls_back,
    assert_waits,
    start_stuck_drain,
)
from lab import records, stays, wait_for


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "reaches"), [("systemd", "logind"), ("command", "command"), ("signal", "signal")]
)
def test_three_nodes_under_a_budget_reboot_in_turn(lab, method, reaches):
    nodes = lab.add_nodes(3, needs_reboot=True)
    lab.apps.deployment("web", 9)
    lab.apps.budget("web", maxUnavailable=1)
    before = [appearance(node) for node in nodes]
    lab.install(reboot_method=method)

    wait_for("three reboots", lambda: all(node.reboots for node in nodes), timeout=240)
    assert_reboots_safely(*nodes)

    assert [[request.method for request in node.requests] for node in nodes] == [[reaches]] * 3
    assert lab.timeline.most_cordoned() == 1
    assert [appearance(node) for node in nodes] == before
    assert lab.lock() is None
    wait_for("every replica", lambda: lab.apps.ready("web") == 9)


@pytest.mark.slow
def test_concurrency_two_uses_two_slots_and_never_three(lab):
    nodes = lab.add_nodes(4, needs_reboot=True)
    for node in nodes:
        node.comes_back = False
    lab.install(concurrency=2)

    wait_for("two nodes to be down", lambda: sum(not node.is_up for node in nodes) == 2)
    down = [node for node in nodes if not node.is_up]
    for node in set(nodes) - set(down):
        assert_waits(lab, node, "WaitingForLock")
        node.comes_back = True
    for node in down:
        node.boot()

    assert_reboots_safely(*nodes)
    assert (lab.timeline.most_cordoned(), lab.timeline.most_holders()) == (2, 2)


@pytest.mark.slow
def test_an_operators_cordon_stays_and_spreads_to_no_other_node(lab):
    cordoned, *others = lab.add_nodes(3)
    cordoned.cordon()
    lab.install(
        pre_reboot_node_labels=["maintenance=inprogress"],
        post_reboot_node_labels=["maintenance=done"],
    )
    cordoned.go_down_for_reboot()
    for node in others:
        node.require_reboot()
        node.wait_for_reason("WaitingForLock")
    cordoned.boot()

    cordoned.wait_until_done()
    assert_reboots_safely(*others)
    assert cordoned.cordoned and lab.timeline.cordons(cordoned.name) == 1
    for node in (cordoned, *others):
        assert records.labels(node.requests[0].node)["maintenance"] == "inprogress"
        assert node.labels["maintenance"] == "done"


@pytest.mark.slow
def test_a_cordon_added_before_ours_but_after_the_record_is_the_operators(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(drain_delay="5s")
    wait_for("the cycle record", lambda: node.in_cycle)
    assert not node.cordoned
    node.cordon()

    node.wait_until_done()
    assert node.cordoned


@pytest.mark.slow
def test_an_agent_killed_between_drain_and_reboot_resumes(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("web", node.name)
    lab.install(reboot_delay="5s")
    wait_for("the drain", lambda: not node.pods())
    node.kill_agent()
    assert not node.requests

    assert_reboots_safely(node)
    assert len(node.requests) == lab.timeline.cordons(node.name) == 1


def test_sigterm_changes_nothing(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    agent, record, lock = node.agent, node.cycle_record, lab.lock()
    node.stop_agent()

    assert agent.exit_code == 0
    assert (node.cordoned, node.cycle_record, lab.lock()) == (True, record, lock)


def test_a_drain_that_times_out_puts_everything_back(lab):
    node = lab.add_node(labels={"pool": "blue", "blank": ""}, needs_reboot=True)
    lab.apps.guarded_pod("db", node.name)
    before = appearance(node)
    lab.install(
        drain_timeout="3s",
        annotate_nodes=True,
        pre_reboot_node_labels=["pool=draining", "blank=draining", "new=draining"],
        post_reboot_node_labels=["pool=done", "blank=done", "new=done"],
    )

    assert_rolls_back(lab, node, "BackingOff")
    pools = lab.timeline.changes(node.name, lambda item: records.labels(item)["pool"])
    assert [pool for _, pool in pools] == ["blue", "draining", "blue"]
    labels, _, taints, cordoned = before
    assert (node.labels, node.taints, node.cordoned) == (labels, taints, cordoned)
    assert node.pods() == ["db"]


def test_a_label_that_someone_changed_in_mid_cycle_is_theirs(lab):
    node = lab.add_node(labels={"pool": "blue", "tier": "web"})
    lab.install(pre_reboot_node_labels=["pool=draining", "tier=draining"])
    node.go_down_for_reboot()
    node.label({"pool": "green"})
    node.boot()

    node.wait_until_done()
    assert (node.labels["pool"], node.labels["tier"]) == ("green", "web")


@pytest.mark.slow
def test_a_one_node_cluster_outlasts_the_absence_of_its_api_server(lab):
    node = lab.add_node(labels={"node-role.kubernetes.io/control-plane": ""})
    lab.install()
    node.go_down_for_reboot()
    lab.plane.stop_api_server()
    node.boot()

    wait_for("the agent", lambda: node.http("/healthz")[0] == 200)
    assert node.http("/readyz")[0] == 503
    lab.expects_denials = True  # A starting API server has not loaded its RBAC rules.
    lab.plane.start_api_server()
    node.wait_until_done(timeout=120)
    assert not node.cordoned and node.http("/readyz")[0] == 200


def test_restoring_waits_for_ready_and_for_the_id_of_this_boot(lab):
    node = lab.add_node()
    lab.install()
    node.go_down_for_reboot()
    node.set_reports_boot(False)
    node.boot()

    node.wait_for_reason("Restoring")
    stays("cordoned while Ready is left over from before", lambda: node.cordoned)
    node.set_ready(False)
    node.set_reports_boot(True)
    stays("cordoned while not Ready", lambda: node.cordoned)
    node.set_ready(True)
    assert_reboots_safely(node)


def test_a_node_that_something_else_rebooted_in_mid_drain_is_restored(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    node.reboot()

    node.wait_until_done()
    assert not node.cordoned and not node.requests


def test_the_delays_come_before_the_cordon_and_before_the_reboot(lab):
    node = lab.add_node()
    lab.install(drain_delay="3s", reboot_delay="3s")
    node.wait_for_reason("NotRequired")
    asked = time.time()
    start_stuck_drain(lab, node)
    drained = time.time()
    lab.apps.remove_pod("slow")

    assert_reboots_safely(node)
    cordoned_at = lab.timeline.changes(node.name, records.is_cordoned)[1][0]
    # Stored times may be in whole seconds.
    assert cordoned_at - asked > 2 and node.requests[0].at - drained > 2


def test_the_release_delay_is_counted_from_a_stored_time(lab):
    first, second = lab.add_nodes(2)
    lab.install(lock_release_delay="1h")
    first.require_reboot()
    first.wait_for_reason("Cooling")
    second.require_reboot()
    first.restart_agent()
    assert_waits(lab, second, "WaitingForLock")
    assert not first.cordoned and lab.holders() == [first.name]

    first.stop_agent()
    long_ago = records.timestamp(minutes=-61)
    first.edit_record(records.HISTORY, lastReboot=long_ago, restored=long_ago)
    first.start_agent()
    second.wait_for_reason("Cooling")
    assert lab.holders() == [second.name]


def test_a_node_name_of_253_characters_works(lab):
    name = ".".join(["a" * 63] * 3 + ["b" * 61])
    node = lab.add_node(name, needs_reboot=True)
    lab.apps.pod("web", name)
    lab.install()

    assert_reboots_safely(node)
    wait_for("its Events", lambda: node.events("Restored"))


def test_the_lock_is_on_the_releases_daemonset_whatever_its_name(lab):
    node = lab.add_node()
    lab.install({"fullnameOverride": "rebooter"}, lock_annotation="example.com/lock")
    node.go_down_for_reboot()

    assert lab.daemonset_name == "rebooter" and lab.lock() is None
    assert records.entries(lab.annotations()["example.com/lock"])[0]["nodeID"] == node.name
    node.boot()
    wait_for("the release", lambda: "example.com/lock" not in lab.annotations())
