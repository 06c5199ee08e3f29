"""A node that could never reboot says so early, and passing faults are not taken for that."""

import time

import pytest

from cluster.checks import assert_never_disturbed, assert_reboots_safely
from lab import faults, stays, wait_for
from lab.bus import Inhibitor

NOT_READY = b'{"kind":"Status","code":403,"message":"forbidden: not yet ready to handle request"}'


def test_a_reboot_method_that_cannot_work_shows_with_no_sentinel(lab):
    node = lab.add_node()
    node.bus.can_reboot = "challenge"
    lab.install(window=["00:00-00:01"], freeze=["01-01..12-31"])

    node.wait_for_reason("CheckFailed", "logind", "polkit")
    assert node.condition["status"] == "False" and node.http("/readyz")[0] == 200
    assert node.metric("rota_check_failed", check="reboot-method") == 1
    assert node.metric("rota_check_failed", check="permissions") == 0
    assert lab.timeline.reasons(node.name) == ["CheckFailed"]

    node.require_reboot()
    node.wait_for_reason("Blocked", "logind")
    node.sentinel.unlink()
    node.bus.can_reboot = "yes"
    node.wait_for_reason("NotRequired")
    assert node.metric("rota_check_failed", check="reboot-method") == 0


@pytest.mark.parametrize(
    ("kind", "verb", "resource"),
    [
        ("ClusterRole", "create", "pods/eviction"),
        ("ClusterRole", "list", "nodes"),
        ("Role", "patch", "daemonsets"),
    ],
)
def test_a_missing_permission_shows_with_no_sentinel(lab, kind, verb, resource):
    node = lab.add_node()
    items = lab.render()
    role, rule = next(
        (item, rule)
        for item in items
        if item["kind"] == kind
        for rule in item["rules"]
        if resource in rule["resources"]
    )
    rule["verbs"] = [other for other in rule["verbs"] if other != verb] or ["get"]
    lab.apply(items)

    assert node.wait_for_reason("CheckFailed").endswith(f"must grant: {verb} {resource}")
    assert node.metric("rota_check_failed", check="permissions") == 1
    rule["verbs"].append(verb)
    space = f"namespaces/{lab.namespace}/" if kind == "Role" else ""
    path = f"/apis/rbac.authorization.k8s.io/v1/{space}{kind.lower()}s/rota"
    lab.api.patch(path, {"rules": role["rules"]})
    node.wait_for_reason("NotRequired")


def test_a_check_of_the_permissions_that_gets_no_answer_is_no_failure(lab):
    node = lab.add_node(proxy=True)
    rule = node.proxy.inject(
        faults.answer(403, NOT_READY), lambda call: "/selfsubject" in call.path
    )
    lab.install()
    wait_for("another try", lambda: len(rule.hits) > 2)
    assert lab.timeline.reasons(node.name) == ["NotRequired"]


def test_a_starting_api_server_fails_no_cycle(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    rule = node.proxy.inject(
        faults.answer(403, NOT_READY), lambda call: b'"unschedulable":true' in call.body, times=3
    )
    lab.install()
    assert_reboots_safely(node)
    assert len(rule.hits) == 3 and not node.events("RolledBack")


@pytest.mark.slow
def test_a_gap_between_two_packages_lets_no_reboot_through(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.inhibitors = [Inhibitor(who="apt")]
    lab.install()
    node.wait_for_reason("Blocked", "apt", "30s")
    node.bus.inhibitors = []
    stays("waiting", lambda: node.reason == "Blocked", seconds=5)
    node.bus.inhibitors = [Inhibitor(who="dpkg")]
    node.wait_for_reason("Blocked", "dpkg")
    assert_never_disturbed(lab, node)

    last_held = time.time()
    node.bus.inhibitors = []
    assert_reboots_safely(node)
    assert node.requests[0].at - last_held > 27  # The agent looks every second or two.
