"""Disruption budgets: those that can never allow an eviction, and those that will."""

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, evictions, line_up, unpause
from lab import faults, records, stays, wait_for
from lab.workloads import apart_from

OPERATOR = {"apiVersion": "example.com/v1", "kind": "Cluster", "name": "db", "uid": "1"}


def add_impossible_budget(lab, node, kind="Deployment"):
    """One replica on the node under `minAvailable: 1`, beside a pod that could go."""
    lab.apps.deployment("db", 1, kind=kind, nodeSelector={"kubernetes.io/hostname": node.name})
    lab.apps.pod("web", node.name)
    return lab.apps.budget("db", name="quorum", minAvailable=1)


@pytest.mark.slow
def test_an_impossible_budget_moves_no_pod_is_named_and_lets_the_next_node_go(lab, receiver):
    stuck, following = lab.add_nodes(2)
    add_impossible_budget(lab, stuck)
    line_up(lab, [stuck, following], notify_url=f"generic+{receiver.url}")
    unpause(lab)

    stuck.wait_for_reason(
        "Draining", "no pod is moved", "quorum", "maxUnavailable: 1", "Deployment db"
    )
    assert stuck.cordoned
    assert_rolls_back(lab, stuck, "BackingOff", "quorum")
    assert_reboots_safely(following)
    assert "quorum" in stuck.events("RolledBack")[0]["note"]
    wait_for("the notification", lambda: receiver.texts("quorum"))
    assert not evictions(lab)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_an_operator_may_lift_an_impossible_budget_once_it_sees_the_cordon(lab, kind):
    node = lab.add_node(needs_reboot=True)
    add_impossible_budget(lab, node, kind)
    lab.install()
    node.wait_for_reason("Draining", "quorum", kind)
    lab.apps.remove_budget("quorum")
    assert_reboots_safely(node)
    assert not node.events("RolledBack")


@pytest.mark.parametrize(
    "limit", [{"maxUnavailable": 0}, {"minAvailable": 2}, {"minAvailable": "100%"}], ids=str
)
def test_a_budget_is_impossible_although_one_of_its_pods_is_not_ready(lab, limit):
    node, other = lab.add_nodes(2)
    lab.apps.deployment("db", 2, **apart_from("db"))
    lab.apps.deployment("web", 2, **apart_from("web"))
    other.set_app_ready("db", False)
    budget = lab.apps.budget("db", **limit)
    wait_for("the count", lambda: lab.api.get(budget)["status"]["currentHealthy"] == 1)
    lab.install(drain_timeout="3s")
    node.require_reboot()
    assert_rolls_back(lab, node, "BackingOff", "can never let")
    assert not evictions(lab)


def test_a_budget_is_impossible_if_it_needs_pods_that_can_run_nowhere_else(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.deployment("db", 3)
    lab.apps.budget("db", maxUnavailable=1)
    lab.install(drain_timeout="3s")
    assert_rolls_back(lab, node, "BackingOff", "3 of its pods can run on no other node")
    assert not evictions(lab)


def test_a_drain_timeout_replaces_the_wait_for_a_pod_under_two_budgets(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("db", node.name)
    lab.apps.pod("web", node.name)
    lab.apps.budget("db", name="first", minAvailable=0)
    lab.apps.budget("db", name="second", minAvailable=0)
    lab.install(drain_timeout="3s")
    assert_rolls_back(lab, node, "BackingOff", "db", "first", "second")
    assert not evictions(lab)


def test_force_reboot_drains_what_it_can_in_spite_of_an_impossible_budget(lab):
    node = lab.add_node(needs_reboot=True)
    add_impossible_budget(lab, node)
    lab.install(drain_timeout="3s", force_reboot=True)
    node.wait_until_done()
    assert [name.partition("-")[0] for name in node.requests[0].pods] == ["db"]


def test_a_dry_run_and_the_doctor_name_an_impossible_budget(lab):
    node = lab.add_node(needs_reboot=True)
    add_impossible_budget(lab, node)
    lab.install(dry_run=True)
    node.wait_for_reason("DryRun", "cannot finish", "quorum")
    examined = node.rota("doctor")
    assert examined.returncode == 1 and "quorum" in examined.stdout

    lab.apps.remove_budget("quorum")
    assert node.rota("doctor").returncode == 0


def test_an_operators_budget_is_waited_for_while_the_rest_goes_and_its_pod_is_asked_for(lab):
    node = lab.add_node(needs_reboot=True)
    budget = add_impossible_budget(lab, node, "StatefulSet")
    lab.api.patch(budget, {"metadata": {"ownerReferences": [OPERATOR]}})
    lab.install()

    wait_for("the other pod to go", lambda: node.pods() == ["db-0"])
    node.wait_for_reason("Draining", "db-0", "quorum")
    # A webhook of the operator's may act on the attempt.
    wait_for("an attempt", lambda: [r for r in evictions(lab) if r.name == "db-0"])
    stays("no second one", lambda: len(evictions(lab)) == 2, seconds=3)
    lab.api.patch(budget, {"spec": {"minAvailable": 0}})
    assert_reboots_safely(node)


@pytest.mark.slow
def test_waiting_on_a_budget_is_said_once_and_sends_nothing(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("db-0", node.name, app="db")
    lab.apps.budget("db", name="quorum", minAvailable=1)
    lab.install(drain_timeout="0")
    node.wait_for_reason("Draining", "db-0", "quorum")

    def about_budgets():
        return [r.verb for r in lab.audit.requests() if r.resource == "poddisruptionbudgets"]

    wait_for("the watch", lambda: about_budgets() == ["list", "watch"])
    stays("nothing more", lambda: len(about_budgets()) == 2 and not evictions(lab), seconds=4)
    (line,) = node.log_lines("db-0", "quorum")
    assert " info " in line.lower()
    lab.apps.remove_budget("quorum")
    assert_reboots_safely(node)


def test_a_budget_that_is_lifted_by_a_change_of_labels_lets_the_pod_go(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.guarded_pod("primary", node.name)
    lab.install()
    node.wait_for_reason("Draining", "primary")
    path = f"/api/v1/namespaces/{lab.apps.namespace}/pods/primary"
    lab.api.patch(path, {"metadata": {"labels": {"app": "replica"}}})
    wait_for("the reboot", lambda: node.requests, timeout=30)


@pytest.mark.slow
def test_pods_go_one_by_one_as_their_budget_allows_with_no_refusal(lab, availability):
    node = lab.add_node()
    lab.apps.deployment("web", 4, {"lab/start-seconds": "1"})
    lab.apps.budget("web", maxUnavailable=1)
    lab.add_node()
    lab.install()
    node.require_reboot()

    assert_reboots_safely(node)
    assert [request.status for request in evictions(lab)] == [201] * 4
    assert not availability.outages()


def test_a_drain_finishes_although_the_watch_of_its_budget_is_refused(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.guarded_pod("db", node.name)
    refusal = node.proxy.inject(
        faults.fail(403, "Forbidden"), lambda call: call.is_watch and "budgets" in call.path
    )
    lab.install()
    wait_for("a second try", lambda: len(refusal.hits) > 1)
    assert node.pods() == ["db"]
    lab.apps.remove_budget("db")
    assert_reboots_safely(node)


@pytest.mark.parametrize(("code", "reason"), [(403, "Forbidden"), (500, "InternalError")])
def test_budgets_that_cannot_be_listed_keep_every_pod(lab, code, reason):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.pod("web", node.name)
    node.proxy.inject(faults.fail(code, reason), lambda call: "budgets" in call.path)
    lab.install()
    node.wait_for_reason("Draining", "cannot list the poddisruptionbudgets")
    assert not evictions(lab)
    node.proxy.heal()
    assert_reboots_safely(node)
    assert records.FAILED_NODES not in lab.annotations()
