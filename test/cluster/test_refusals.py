"""A write that is refused is tried again and quoted, and what is unknown permits nothing."""

from contextlib import closing

import pytest

from cluster.checks import (
    assert_reboots_safely,
    assert_rolls_back,
    is_lock_write,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for
from lab.receiver import Receiver

FORBIDDEN = faults.fail(403, "Forbidden")


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_fail_closed_webhook_that_is_down_is_named(lab):
    node = lab.add_node()
    lab.install()
    node.wait_for_reason("NotRequired")
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"]}
    with closing(Receiver()) as gone:
        url = f"https://{gone.address}"
    webhook = {"name": "nodes.example.com", "rules": [{**rule, "resources": ["nodes"]}]}
    webhook |= {"admissionReviewVersions": ["v1"], "sideEffects": "None"}
    webhook |= {"failurePolicy": "Fail", "clientConfig": {"url": url}}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "nodes"}}
    lab.api.create({**head, "kind": "ValidatingWebhookConfiguration", "webhooks": [webhook]})

    def is_refused():
        headers = {"Content-Type": "application/merge-patch+json"}
        patch = {"metadata": {"labels": {"probe": "x"}}}
        return (
            "nodes.example" in lab.api.send("PATCH", f"{node.path}?dryRun=All", patch, headers)[1]
        )

    wait_for("the webhook", is_refused)
    node.require_reboot()
    wait_for("its name", lambda: 'webhook "nodes.example.com"' in node.condition["message"])
    lab.api.delete("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations")
    assert_reboots_safely(node)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "write"),
    [(500, b'"unschedulable":true'), (409, b'"unschedulable":true'), (503, b'"rebooting"')],
    ids=["500 at the cordon", "409 at the cordon", "503 at the commit"],
)
def test_a_write_that_keeps_failing_is_quoted_and_ends_the_cycle(lab, status, write):
    node = lab.add_node(proxy=True)
    lab.install()
    rule = node.proxy.inject(
        faults.fail(status, "the webhook is down"),
        lambda call: call.path.startswith(node.path) and write in call.body,
    )
    node.require_reboot()

    node.wait_for_reason("Draining", "the webhook is down")
    node.wait_for_reason("BackingOff", "the webhook is down", timeout=150)
    assert not node.cordoned and not node.requests and len(rule.hits) < 40
