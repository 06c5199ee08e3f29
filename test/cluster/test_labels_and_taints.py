"""The taint, labels and annotations by which rota tells its neighbours about a reboot."""

import pytest

from cluster.checks import (
    Noon,
    appearance,
    assert_gated,
    assert_reboots_safely,
    assert_rolls_back,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for

TAINT = "weave.works/kured-node-reboot"
IN_PROGRESS = "weave.works/kured-reboot-in-progress"
LAST_NEEDED = "weave.works/kured-most-recent-reboot-needed"
AUTOSCALER = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
KARPENTER = "karpenter.sh/do-not-disrupt"
LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"

THEIRS = [
    {"key": "spot", "value": "true", "effect": "PreferNoSchedule"},
    {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"},
]


def is_tainted(node):
    return [(t["key"], t["effect"]) for t in node.taints].count((TAINT, "PreferNoSchedule")) == 1


@pytest.mark.parametrize("ending", ["reboot", "sentinel withdrawn"])
def test_the_taint_comes_while_blocked_and_goes_leaving_the_others(lab, ending):
    node = lab.add_node(needs_reboot=True)
    node.patch({"spec": {"taints": THEIRS}})
    lab.apps.pod("backup", node.name)
    lab.install(prefer_no_schedule_taint=TAINT, blocking_pod_selector=["app=backup"])

    wait_for("the taint", lambda: is_tainted(node))
    assert_gated(lab, node, "Blocked")
    if ending == "reboot":
        lab.apps.remove_pod("backup")
        assert_reboots_safely(node)
    else:
        node.sentinel.unlink()
    wait_for("only their taints", lambda: node.taints == THEIRS)


def test_a_taint_added_at_the_same_moment_survives(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    node.proxy.inject(
        faults.before(lambda: node.patch({"spec": {"taints": THEIRS}})),
        lambda call: call.is_write and b"taints" in call.body,
        times=1,
    )
    lab.install(prefer_no_schedule_taint=TAINT, require_approval=True)
    wait_for("the taint", lambda: is_tainted(node))
    assert [taint for taint in node.taints if taint["key"] != TAINT] == THEIRS


def test_no_taint_outside_the_window(lab):
    node, noon = lab.add_node(needs_reboot=True), Noon()
    lab.install(prefer_no_schedule_taint=TAINT, time_zone=noon.zone, end_time="9am")
    assert_gated(lab, node, "OutsideWindow")
    assert not node.taints


def test_kureds_annotations(lab):
    node = lab.add_node()
    lab.install(annotate_nodes=True)
    node.go_down_for_reboot()
    for key in (IN_PROGRESS, LAST_NEEDED):
        assert -60 < records.seconds_until(node.annotations[key]) < 2

    node.boot()
    node.wait_until_done()
    wait_for("the first to go", lambda: IN_PROGRESS not in node.annotations)
    assert LAST_NEEDED in node.annotations


@pytest.mark.parametrize("ending", ["reboot", "rollback"])
def test_autoscalers_and_load_balancers_are_told_for_the_length_of_a_cycle(lab, ending):
    node = lab.add_node()
    before = appearance(node)
    lab.install(exclude_from_load_balancers=True)
    start_stuck_drain(lab, node)
    assert node.annotations[AUTOSCALER] == node.annotations[KARPENTER] == "true"
    assert node.labels[LOAD_BALANCERS] == "true"

    if ending == "reboot":
        lab.apps.remove_pod("slow")
        assert_reboots_safely(node)
    else:
        node.sentinel.unlink()
        assert_rolls_back(lab, node, "NotRequired")
    assert appearance(node) == before


@pytest.mark.parametrize("theirs", ["", "false", "true"])
def test_what_the_neighbours_were_told_by_someone_else_comes_back(lab, theirs):
    node = lab.add_node(labels={LOAD_BALANCERS: theirs})
    node.annotate({AUTOSCALER: "true", KARPENTER: "false"})
    before = appearance(node)
    lab.install(exclude_from_load_balancers=True)
    node.require_reboot()

    assert_reboots_safely(node)
    assert records.labels(node.requests[0].node)[LOAD_BALANCERS] == "true"
    assert appearance(node) == before


def test_by_default_a_node_stays_in_its_load_balancers(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install()
    assert_reboots_safely(node)
    seen = node.requests[0].node
    assert LOAD_BALANCERS not in records.labels(seen)
    assert IN_PROGRESS not in records.annotations(seen)


def set_attached(node, attached):
    volume = "kubernetes.io/csi/disk.example.com^1"
    status = {
        "volumesAttached": [{"name": volume, "devicePath": ""}] if attached else None,
        "volumesInUse": [volume] if attached else None,
    }
    node.patch_status(status)


def test_the_reboot_waits_for_volumes_to_detach(lab):
    node = lab.add_node(needs_reboot=True)
    set_attached(node, True)
    lab.install(volume_detach_timeout="1h")
    node.wait_for_reason("Draining", "volume")

    stays("not rebooting", lambda: not node.requests)
    set_attached(node, False)
    assert_reboots_safely(node)


@pytest.mark.parametrize("timeout", ["", "2s"])
def test_the_wait_for_volumes_is_optional_and_bounded(lab, timeout):
    node = lab.add_node(needs_reboot=True)
    set_attached(node, True)
    lab.install(volume_detach_timeout=timeout)
    assert_reboots_safely(node)
