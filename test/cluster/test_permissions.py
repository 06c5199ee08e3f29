"""A permission that is missing blocks new cycles, and is named."""

import copy

import pytest

from cluster.checks import assert_never_disturbed, assert_reboots_safely, evictions
from lab import faults, wait_for
from lab.api import path_of

LACKS = "lacks these permissions, which its roles must grant: "
SETTINGS = {"surge_single_replicas": True, "health_check": ["off"]}


def roles_among(items):
    return [item for item in items if item["kind"] in ("Role", "ClusterRole")]


def permissions_of(role):
    rules = role["rules"]
    return [f"{verb} {name}" for r in rules for name in r["resources"] for verb in r["verbs"]]


def rules_without(role, permission):
    """With one rule for each verb and resource."""
    return [
        {**rule, "resources": [name], "verbs": [verb]}
        for rule in role["rules"]
        for name in rule["resources"]
        for verb in rule["verbs"]
        if f"{verb} {name}" != permission
    ]


def missing(node):
    done = node.rota("doctor")
    names = done.stdout.partition(LACKS)[2].partition("\n")[0]
    assert not names or done.returncode == 1
    return names


@pytest.mark.slow
def test_doctor_misses_each_permission_that_the_chart_grants(lab):
    node = lab.add_node()
    lab.expects_denials = True
    items = lab.render(**SETTINGS)
    lab.apply(items)
    node.wait_for_reason("NotRequired")

    for role in roles_among(items):
        for permission in permissions_of(role):
            lab.api.patch(path_of(role), {"rules": rules_without(role, permission)})
            wait_for(f"doctor to miss {permission}", lambda name=permission: missing(node) == name)
        lab.api.patch(path_of(role), {"rules": role["rules"]})
    wait_for("doctor to miss none", lambda: node.rota("doctor").returncode == 0)


@pytest.mark.parametrize(
    "permission", ["watch poddisruptionbudgets", "create events", "watch daemonsets"]
)
def test_no_cycle_starts_until_a_missing_permission_is_granted(lab, permission):
    node = lab.add_node(needs_reboot=True)
    lab.expects_denials = True
    items = lab.render(**SETTINGS)
    (role,) = (role for role in roles_among(items) if permission in permissions_of(role))
    rules = copy.deepcopy(role["rules"])
    role["rules"] = rules_without(role, permission)
    lab.apply(items)

    node.wait_for_reason("Blocked", LACKS + permission)
    assert_never_disturbed(lab, node)
    lab.api.patch(path_of(role), {"rules": rules})
    assert_reboots_safely(node)


def test_a_permission_that_is_taken_from_an_idle_agent_blocks_its_next_cycle(lab):
    node = lab.add_node()
    items = lab.render(**SETTINGS)
    lab.apply(items)
    node.wait_for_reason("NotRequired")
    role, permission = roles_among(items)[0], "list poddisruptionbudgets"
    lab.expects_denials = True
    lab.api.patch(path_of(role), {"rules": rules_without(role, permission)})
    wait_for("the change", lambda: missing(node))

    node.require_reboot()
    node.wait_for_reason("Blocked", LACKS + permission)
    assert_never_disturbed(lab, node)


@pytest.mark.slow
def test_one_passing_refusal_leaves_the_drain_as_careful_as_before(lab, availability):
    node = lab.add_node(proxy=True)
    lab.apps.deployment("web", 2, {"lab/start-seconds": "1"})
    lab.add_node()
    refusals = [
        node.proxy.inject(faults.fail(403, "Forbidden"), lambda c, p=part: p in c.path, times=1)
        for part in ("/poddisruptionbudgets", "/deployments")
    ]
    lab.install()
    node.require_reboot()

    assert_reboots_safely(node)
    assert all(refusal.hits for refusal in refusals)
    assert len(evictions(lab)) == 2 and not availability.outages()
