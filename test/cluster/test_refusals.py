"""A write that is refused is tried again and quoted, and what is unknown permits nothing."""

import pytest

from cluster.checks import (
    assert_reboots_safely,
    assert_rolls_back,
    is_lock_write,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for

FORBIDDEN = faults.fail(403, "Forbidden")


def test_a_role_that_is_taken_away_as_the_drain_ends_only_delays_the_reboot(lab):
    node = lab.add_node()
    lab.install()
    lab.expects_denials = True
    start_stuck_drain(lab, node)
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{lab.namespace}/roles/rota"
    rules = lab.api.get(path)["rules"]
    lab.api.patch(path, {"rules": [{**rule, "verbs": ["watch"]} for rule in rules]})
    lab.apps.remove_pod("slow")

    node.wait_for_reason("Draining", "forbidden", "patch")
    stays("drained and up", lambda: node.cordoned and not node.requests, seconds=5)
    lab.api.patch(path, {"rules": rules})
    assert_reboots_safely(node)
    assert not node.events("RolledBack")


@pytest.mark.slow
def test_each_write_of_a_cycle_is_tried_again_and_quoted(lab):
    node = lab.add_node(proxy=True)
    lab.install(prefer_no_schedule_taint="example.com/rebooting")

    def is_essential(call):
        return call.method == "PATCH" and "/status" not in call.path

    for run in range(1, 20):
        node.wait_for_reason("NotRequired")
        wait_for("the taint to go", lambda: not node.taints)
        seen = len(lab.timeline.nodes(node.name))
        rule = node.proxy.inject(FORBIDDEN, is_essential, skip=run - 1, times=3)
        node.require_reboot()
        node.wait_until_done(reboots=run)
        wait_for("the taint to go", lambda: not node.taints)
        node.proxy.heal()
        if not rule.hits:
            break
        versions = lab.timeline.nodes(node.name)[seen:]
        messages = [records.condition(version.item).get("message", "") for version in versions]
        assert any("injected: Forbidden" in message for message in messages), rule.hits[0].body
    assert run > 7 and not node.events("RolledBack")
    assert all(request.was_safe for request in node.requests)


def test_a_refused_label_keeps_no_node_cordoned_and_is_set_once_it_is_allowed(lab):
    node = lab.add_node()
    items = lab.render(post_reboot_node_labels=["patched=yes"])
    (daemonset,) = (item for item in items if item["kind"] == "DaemonSet")
    # The policy of other values, as in the middle of an upgrade.
    lab.apply([item for item in lab.render() if item["kind"] != "DaemonSet"] + [daemonset])
    lab.expects_denials = True
    node.require_reboot()

    assert_reboots_safely(node)
    node.wait_for_reason("NotRequired", "the label patched")
    (event,) = wait_for("the report", lambda: node.events("LabelRefused"))
    assert event["type"] == "Warning" and "patched" in event["note"]
    assert "patched" not in node.labels

    lab.api.delete("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings")
    wait_for("the label", lambda: node.labels.get("patched") == "yes")
    assert "labelsDue" not in node.history


@pytest.mark.slow
def test_a_label_that_cannot_be_put_back_keeps_no_node_cordoned(lab):
    node = lab.add_node(labels={"pool": "blue"}, proxy=True)
    lab.install(pre_reboot_node_labels=["pool=draining"])
    node.go_down_for_reboot()
    node.proxy.inject(faults.fail(422, "Invalid"), lambda call: b'"pool":"blue"' in call.body)
    node.boot()

    node.wait_until_done(timeout=120)
    assert not node.cordoned and node.history["labelsDue"] == {"pool": "blue"}
    node.proxy.heal()
    wait_for("the label", lambda: node.labels["pool"] == "blue")


def make_lock_unreadable(node):
    rule = node.proxy.inject(faults.fail(500, "InternalError"), lambda c: "/daemonsets" in c.path)
    node.proxy.cut_watches()
    wait_for("a failed read", lambda: [call for call in rule.hits if not call.is_watch])


def test_a_hold_ends_a_drain_although_the_lock_cannot_be_read(lab):
    node = lab.add_node(proxy=True)
    lab.install()
    start_stuck_drain(lab, node)
    make_lock_unreadable(node)
    node.label({records.HOLD: "true"})

    wait_for("the uncordon", lambda: not node.cordoned and not node.in_cycle)
    node.proxy.heal()
    assert_rolls_back(lab, node, "Held")


def test_no_pod_is_evicted_while_the_lock_cannot_be_read(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.guarded_pod("db", node.name)
    lab.install()
    node.wait_for_reason("Draining", "db")
    make_lock_unreadable(node)
    lab.apps.remove_budget("db")

    stays("the pod stays", lambda: node.pods() == ["db"], seconds=7)
    node.proxy.heal()
    assert_reboots_safely(node)


@pytest.mark.slow
def test_a_commit_that_stays_refused_ends_in_a_rollback(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    node.proxy.inject(FORBIDDEN, lambda call: is_lock_write(call) and b"rebooting" in call.body)
    lab.install()
    node.wait_for_reason("BackingOff", "injected: Forbidden", timeout=120)
    assert_rolls_back(lab, node, "BackingOff")
