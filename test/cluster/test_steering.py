"""Pause, hold, approval, request and dry run, by plain labels and annotations.

The period is a day, so only a watch can have told the agent.
"""

import pytest

from cluster.checks import appearance, assert_gated, assert_reboots_safely, assert_rolls_back
from lab import records, stays, wait_for

BY_LABEL_OR_ANNOTATION = pytest.mark.parametrize("section", ["labels", "annotations"])


@pytest.mark.slow
@BY_LABEL_OR_ANNOTATION
def test_a_pause_stops_the_fleet_and_shows_its_reason(lab, section):
    nodes = lab.add_nodes(2, needs_reboot=True, agent=False)
    lab.install(period="24h")
    lab.api.patch(lab.daemonset_path, {"metadata": {section: {records.PAUSED: "black-friday"}}})
    for node in nodes:
        node.start_agent()
    for node in nodes:
        assert_gated(lab, node, "Paused", "black-friday")

    lab.api.patch(lab.daemonset_path, {"metadata": {section: {records.PAUSED: "false"}}})
    assert_reboots_safely(*nodes)


@pytest.mark.slow
@BY_LABEL_OR_ANNOTATION
def test_a_hold_stops_one_node(lab, section):
    held, other = lab.add_nodes(2, needs_reboot=True)
    held.patch({"metadata": {section: {records.HOLD: "true"}}})
    lab.install(period="24h")

    assert_reboots_safely(other)
    assert_gated(lab, held, "Held")
    held.patch({"metadata": {section: {records.HOLD: None}}})
    assert_reboots_safely(held)


@pytest.mark.parametrize("reason", ["Paused", "Held"])
def test_a_pause_or_a_hold_rolls_a_running_cycle_back(lab, reason):
    def stop(value):
        if reason == "Paused":
            lab.annotate({records.PAUSED: value})
        else:
            node.label({records.HOLD: value})

    node = lab.add_node(needs_reboot=True)
    lab.apps.slow_pod("slow", node.name)
    lab.install(period="24h")
    lab.apps.wait_for_eviction("slow")
    stop("true")
    assert_rolls_back(lab, node, reason)

    lab.apps.remove_pod("slow")
    stop(None)
    assert_reboots_safely(node)


@pytest.mark.slow
@BY_LABEL_OR_ANNOTATION
def test_an_approval_is_good_for_one_reboot(lab, section):
    node = lab.add_node(needs_reboot=True)
    node.sentinel_survives = True
    lab.install(period="24h", require_approval=True)
    assert_gated(lab, node, "AwaitingApproval")

    node.patch({"metadata": {section: {records.APPROVED: "true"}}})
    assert_reboots_safely(node)
    node.wait_for_reason("AwaitingApproval")
    assert records.APPROVED not in node.labels | node.annotations
    stays("one cycle", lambda: lab.timeline.cordons(node.name) == 1)


def test_an_approval_withdrawn_in_mid_drain_rolls_back(lab):
    node = lab.add_node(labels={records.APPROVED: "true"}, needs_reboot=True)
    lab.apps.slow_pod("slow", node.name)
    lab.install(period="24h", require_approval=True)
    lab.apps.wait_for_eviction("slow")
    node.label({records.APPROVED: None})
    assert_rolls_back(lab, node, "AwaitingApproval")


@BY_LABEL_OR_ANNOTATION
def test_a_request_gives_one_reboot_through_the_usual_gates(lab, section):
    node = lab.add_node(labels={records.HOLD: "true"})
    lab.apps.pod("web", node.name)
    lab.install(period="24h")
    node.wait_for_reason("NotRequired")

    node.patch({"metadata": {section: {records.REQUESTED: "true"}}})
    assert_gated(lab, node, "Held")
    node.label({records.HOLD: None})
    assert_reboots_safely(node)
    node.wait_for_reason("NotRequired")
    assert records.REQUESTED not in node.labels | node.annotations


def test_a_request_outlasts_a_failed_cycle(lab):
    node = lab.add_node(labels={records.REQUESTED: "true"})
    node.bus.refusal = "org.freedesktop.DBus.Error.AccessDenied"
    lab.install()
    assert_rolls_back(lab, node, "BackingOff")
    assert records.REQUESTED in node.labels


def test_a_dry_run_reports_and_changes_nothing(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("backup", node.name)
    before = appearance(node)
    lab.install(
        dry_run=True,
        annotate_nodes=True,
        prefer_no_schedule_taint="example.com/rebooting",
        blocking_pod_selector=["app=backup"],
        pre_drain_hook=receiver.url,
    )
    node.wait_for_reason("Blocked", "backup")
    lab.apps.remove_pod("backup")

    assert_gated(lab, node, "DryRun")
    wait_for("the metric", lambda: node.metric("kured_reboot_required") == 1)
    assert appearance(node) == before and not receiver.deliveries
    assert {write.resource for write in lab.audit.writes()} <= {
        "nodes/status",
        "pods/status",
        "events",
    }
