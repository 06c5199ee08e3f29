"""A node that is out counts, whoever took it out, and no two tools work on one node."""

import json

import pytest

from cluster.checks import (
    appearance,
    assert_gated,
    assert_never_disturbed,
    assert_reboots_safely,
    assert_waits,
    counted,
    evictions,
    hand_back,
    lifecycle,
    line_up,
    output,
    start_stuck_drain,
    take_out,
    wait_for_verdict,
)
from lab import faults, other_tools, records, stays, wait_for
from lab.other_tools import lease_of

WITH_LEASES = {"rbac": {"medik8s": True}}
TOOLS = {
    "system-upgrade-controller": other_tools.system_upgrade_controller,
    "NVIDIA": other_tools.nvidia,
    "medik8s": other_tools.medik8s,
    "MaintenanceInProgress with the reason Firmware": other_tools.kep_5683,
}
SCALE_DOWN = "ToBeDeletedByClusterAutoscaler"
KEEP = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")

each_tool = pytest.mark.parametrize("tool", TOOLS, ids=lambda name: name.split()[0])


def begin(lab, request, tool, node):
    """Gives the chart's values, and what ends the tool's work."""
    if tool == "medik8s":
        request.getfixturevalue("medik8s")
    return WITH_LEASES if tool == "medik8s" else {}, TOOLS[tool](lab, node)


def obstacles(lab, node):
    planned = json.loads(output(lab.laptop.rota("plan", "--all", "-o", "json"), 1))["nodes"]
    (found,) = (each["obstacles"] for each in planned if each["name"] == node.name)
    return {each["kind"]: each["message"] for each in found}


def slot_of(lab, node):
    (entry,) = (each for each in records.entries(lab.lock()) if each["nodeID"] == node.name)
    return entry["metadata"]["rota"]


@each_tool
def test_a_node_waits_while_a_tool_is_at_work_on_it(lab, request, tool):
    node = lab.add_node(needs_reboot=True)
    values, end = begin(lab, request, tool, node)
    lab.install(values)

    assert_gated(lab, node, "Blocked", tool)
    assert tool in obstacles(lab, node)["tool"]
    end()
    assert_reboots_safely(node)


@each_tool
def test_such_a_node_counts_toward_the_concurrency(lab, request, tool):
    node, busy = lab.add_nodes(2)
    values, end = begin(lab, request, tool, busy)
    lab.install(values)
    node.wait_for_reason("NotRequired")
    assert tool in obstacles(lab, node)["tool"]

    node.require_reboot()
    assert_waits(lab, node, "Blocked", "--concurrency allows 1", busy.name, tool)
    end()
    assert_reboots_safely(node)


@pytest.mark.parametrize(
    ("labels", "setting", "cause"),
    [
        ({"node-role.kubernetes.io/control-plane": ""}, {}, "control-plane"),
        ({}, {"max_unavailable": 1}, "--max-unavailable"),
        ({}, {"topology_key": "kubernetes.io/hostname"}, "another kubernetes.io/hostname"),
    ],
    ids=["control plane", "max-unavailable", "zone"],
)
def test_and_for_every_other_rule_that_counts_nodes(lab, labels, setting, cause):
    node, busy = lab.add_node(labels=labels, needs_reboot=True), lab.add_node(labels=labels)
    other_tools.system_upgrade_controller(lab, busy)
    lab.install(concurrency=2, **setting)
    assert_waits(lab, node, "Blocked", cause, "n2, by system-upgrade-controller")


def test_signs_of_a_tool_that_is_not_at_work_hold_nobody_up(lab):
    node, other = lab.add_node(needs_reboot=True), lab.add_node()
    node.label({other_tools.DRIVER_STATE: "upgrade-required"})
    other.label({other_tools.DRIVER_STATE: ""})
    other_tools.set_condition(node, "MaintenancePlanned")
    other_tools.system_upgrade_controller(lab, other)()
    lab.install()

    assert_reboots_safely(node)
    node.wait_for_reason("NotRequired")
    assert records.condition(node.get(), "MaintenancePlanned")["reason"] == "Firmware"


@pytest.mark.parametrize("tool", ["system-upgrade-controller", "NVIDIA"])
def test_a_drain_stops_for_a_tool_that_begins_meanwhile(lab, tool):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    end = TOOLS[tool](lab, node)
    node.wait_for_reason("Draining", "the drain waits", tool)
    lab.apps.remove_pod("slow")
    lab.apps.pod("late", node.name)

    stays("cordoned and up", lambda: node.cordoned and not node.requests)
    assert [each.name for each in evictions(lab)] == ["slow"]
    end()
    assert_reboots_safely(node)
    assert lab.timeline.cordons(node.name) == 1


def test_rota_shows_its_own_cycle_in_the_conditions_of_kep_5683(lab):
    node = lab.add_node()
    lab.install(require_approval=True)
    node.comes_back = False
    lab.apps.slow_pod("slow", node.name)
    node.require_reboot()
    node.wait_for_reason("AwaitingApproval")
    assert lifecycle(node) == {"MaintenancePlanned"}

    node.label({records.APPROVED: "true"})
    node.wait_for_reason("Draining")
    assert lifecycle(node) == {"MaintenancePlanned", "DrainInProgress"}
    lab.apps.wait_for_eviction("slow")
    lab.apps.remove_pod("slow")
    node.wait_until_down()
    assert lifecycle(node) == {"MaintenancePlanned", "Drained", "MaintenanceInProgress"}
    node.boot()
    node.wait_for_reason("NotRequired")
    assert not lifecycle(node)


def test_a_condition_that_another_tool_has_just_set_is_not_overwritten(lab):
    node = lab.add_node(proxy=True, labels={records.HOLD: "true"})
    lab.install()
    node.wait_for_reason("NotRequired")
    race = faults.before(lambda: other_tools.set_condition(node, "MaintenancePlanned"))
    node.proxy.inject(race, lambda call: b"MaintenancePlanned" in call.body, times=1)
    node.require_reboot()

    node.wait_for_reason("Held")
    assert records.condition(node.get(), "MaintenancePlanned")["reason"] == "Firmware"


# Autoscalers.


@pytest.mark.parametrize("tool", ["cluster-autoscaler", "Karpenter", "deletion timestamp"])
def test_a_node_that_is_being_removed_is_passed_over(lab, request, tool):
    leaving, staying = lab.add_nodes(2)
    lab.install()
    leaving.wait_for_reason("NotRequired")
    if tool == "deletion timestamp":
        leaving.patch({"metadata": {"finalizers": ["example.com/termination"]}})
        request.addfinalizer(lambda: leaving.patch({"metadata": {"finalizers": None}}))
        lab.api.delete(leaving.path)
    else:
        leaving.taint(SCALE_DOWN if tool == "cluster-autoscaler" else "karpenter.sh/disrupted")
    leaving.require_reboot()
    staying.require_reboot()

    assert_reboots_safely(staying)
    assert_gated(lab, leaving, "Blocked", "being removed", tool)


@pytest.mark.slow
@pytest.mark.parametrize("when", ["draining", "down", "soaking"])
def test_a_removal_that_begins_in_mid_cycle_fails_nobody(lab, when):
    leaving, waiter = nodes = lab.add_nodes(2)
    line_up(lab, nodes, max_failed_nodes=0, canary_soak="1h" if when == "soaking" else "0")
    if when == "draining":
        lab.apps.slow_pod("slow", leaving.name)
    leaving.comes_back = when == "soaking"
    lab.annotate({records.PAUSED: None})
    {
        "draining": lambda: lab.apps.wait_for_eviction("slow"),
        "down": leaving.wait_until_down,
        "soaking": lambda: leaving.wait_for_reason("Cooling", "soaks"),
    }[when]()

    leaving.taint(SCALE_DOWN)
    if when == "draining":
        leaving.wait_for_reason("Blocked", "cluster-autoscaler")
    else:
        wait_for("the slot to say so", lambda: slot_of(lab, leaving).get("leaving"))
    leaving.delete()
    wait_for("the next turn", lambda: waiter.requests)
    assert not counted(lab)


@pytest.mark.slow
def test_a_node_that_is_replaced_because_it_never_came_back_has_failed(lab):
    dead, waiter = lab.add_nodes(2)
    lab.install(max_failed_nodes=0)
    dead.go_down_for_reboot()
    dead.set_ready(False)
    dead.edit_record(records.CYCLE_RECORD, since=records.timestamp(minutes=-20))
    dead.taint(SCALE_DOWN)
    waiter.require_reboot()

    def looks():
        return [
            r for r in lab.audit.requests(waiter.name) if (r.verb, r.name) == ("get", dead.name)
        ]

    wait_for("the coordinator to look at it", looks)
    dead.delete()
    waiter.wait_for_reason("Halted", dead.name)


def test_autoscalers_are_held_off_until_the_verdict(lab):
    node = lab.add_node()
    node.annotate({KEEP[0]: "false"})
    lab.apps.daemonset("cni", nodes=1)
    lab.install()
    node.wait_for_reason("NotRequired")
    before = appearance(node)
    node.update_breaks = {"cni"}
    node.require_reboot()

    node.wait_for_reason("Cooling")
    node.restart_agent()
    assert not node.cordoned and [node.annotations[key] for key in KEEP] == ["true", "true"]
    node.set_app_ready("cni", True)
    wait_for_verdict(node, "passed")
    assert appearance(node) == before


@pytest.mark.parametrize("ending", ["failure", "restore", "uninstall"])
def test_they_are_let_in_again_however_the_wait_ends(lab, ending):
    node = lab.add_node()
    lab.apps.daemonset("cni", nodes=1)
    values = lab.values_file(daemonset_ready_timeout="3s" if ending == "failure" else "1h")
    lab.helm("install", "rota", lab.chart, "-f", values)
    lab.wait_for_policy("rota")
    node.update_breaks = {"cni"}
    node.require_reboot()
    wait_for("the uncordon", lambda: records.KEPT in node.annotations)

    if ending == "restore":
        node.stop_agent()
        output(lab.laptop.rota("restore", node.name))
    elif ending == "uninstall":
        lab.expects_denials = True  # Agents outlive their RBAC by a moment.
        lab.helm("uninstall", "rota")
    wait_for("them to go", lambda: not {*KEEP, records.KEPT} & set(node.annotations))


# medik8s.


def test_the_lease_is_held_through_the_boot_and_given_back(lab, medik8s, receiver):
    node = lab.add_node()
    held_at_hook = []
    receiver.answer = lambda _: (held_at_hook.append(lease_of(lab, node)) or 200, b"")
    # The chart finds the namespace by itself.
    lab.helm("install", "rota", lab.chart, "-f", lab.values_file(pre_drain_hook=receiver.url))
    lab.wait_for_policy("rota")
    node.go_down_for_reboot()

    lease = lease_of(lab, node)
    assert held_at_hook[0] and lease["spec"]["holderIdentity"] == "rota"
    assert -3600 < records.seconds_until(lease["spec"]["renewTime"]) < 0
    assert lease["spec"]["leaseDurationSeconds"] > 3600
    assert lease["metadata"]["ownerReferences"][0]["uid"] == node.get()["metadata"]["uid"]
    node.boot()
    wait_for("the Lease to go", lambda: not lease_of(lab, node) and "leaseDue" not in node.history)
    assert node.verdict == "passed"


@pytest.mark.parametrize(
    "fields",
    [{"renewTime": "2020-01-01T00:00:00.000000Z"}, {"renewTime": None}, {"holderIdentity": None}],
    ids=["expired", "no time", "no holder"],
)
def test_a_lease_that_does_not_hold_is_taken_over(lab, medik8s, fields):
    node = lab.add_node()
    other_tools.put_lease(lab, node, leaseTransitions=4, **fields)
    lab.install(WITH_LEASES)
    node.go_down_for_reboot()

    spec = lease_of(lab, node)["spec"]
    assert (spec["holderIdentity"], spec["leaseTransitions"]) == ("rota", 5)
    assert records.seconds_until(spec["acquireTime"]) > -3600


def test_a_lease_that_another_takes_first_is_left_to_it(lab, medik8s):
    node = lab.add_node(proxy=True, needs_reboot=True)
    race = faults.before(lambda: other_tools.put_lease(lab, node))
    node.proxy.inject(race, lambda call: call.is_write and "/leases" in call.path, times=1)
    lab.install(WITH_LEASES)

    assert_waits(lab, node, "Blocked", "the Lease of Node-Healthcheck")
    wait_for("rota to owe none", lambda: "leaseDue" not in node.history)
    assert lease_of(lab, node)["spec"]["holderIdentity"] == "Node-Healthcheck"


@pytest.mark.parametrize("by", ["uncordon", "restore"])
def test_in_maintenance_the_lease_outlasts_a_long_power_off(lab, medik8s, by):
    node = lab.add_node()
    lab.install(WITH_LEASES)
    node.wait_for_reason("NotRequired")
    take_out(lab, node)
    assert lease_of(lab, node)["spec"]["leaseDurationSeconds"] == 30 * 86400

    if by == "uncordon":
        hand_back(lab, node)
    else:
        node.shut_down()
        output(lab.laptop.rota("restore", node.name))
    wait_for("the Lease to go", lambda: not lease_of(lab, node))


def test_a_medik8s_that_came_after_the_chart_blocks_and_is_named(lab, request):
    node = lab.add_node()
    lab.expects_denials = True
    lab.helm("install", "rota", lab.chart, "-f", lab.values_file())
    node.wait_for_reason("NotRequired")
    request.getfixturevalue("medik8s")
    node.require_reboot()

    assert_gated(lab, node, "Blocked", "medik8s-leases", "upgrade the release")
    assert node.rota("doctor").returncode == 1
    lab.helm("upgrade", "rota", lab.chart, "-f", lab.values_file())
    assert_reboots_safely(node)


def test_a_token_may_touch_only_its_own_nodes_lease(lab, medik8s):
    node, other = lab.add_nodes(2)
    lab.install(WITH_LEASES)
    api = lab.api.with_token(node.token())

    def create(name, holder):
        lease = {"metadata": {"name": f"node-{name}"}, "spec": {"holderIdentity": holder}}
        return api.send("POST", f"{other_tools.LEASES}?dryRun=All", lease)[0]

    wait_for("the policy", lambda: create(other.name, "rota") == 422)
    assert (create(node.name, "rota"), create(node.name, "another")) == (201, 422)
    for each in (node, other):
        other_tools.put_lease(lab, each)
        assert api.send("DELETE", f"{other_tools.LEASES}/node-{each.name}")[0] == 422


# Nodes that are down for other reasons.


def test_with_one_of_three_down_nothing_goes(lab):
    node, _, down = lab.add_nodes(3)
    down.set_ready(False)
    lab.install()
    node.wait_for_reason("NotRequired")
    assert "only 1 of 3" in obstacles(lab, node)["unavailable"]

    node.require_reboot()
    assert_waits(lab, node, "Blocked", "only 1 of 3 nodes would stay Ready", down.name)
    down.set_ready(True)
    assert_reboots_safely(node)


@pytest.mark.parametrize(
    ("size", "setting"),
    [(5, {}), (4, {}), (3, {"max_unavailable": "100%"})],
    ids=["5", "4", "100%"],
)
def test_with_enough_left_or_no_limit_the_rollout_goes_on(lab, size, setting):
    node = lab.add_node(needs_reboot=True)
    for number in range(1, size):
        lab.add_node_object(f"other-{number}", ready=number > 1)
    lab.install(**setting)
    assert_reboots_safely(node)


@pytest.mark.slow
@pytest.mark.parametrize("with_agents", [True, False], ids=["all have pods", "one has a pod"])
def test_a_large_cluster_is_not_listed_whole_and_its_tools_still_count(lab, with_agents):
    node, busy = lab.add_nodes(2)
    for number in range(60):
        lab.add_node_object(f"other-{number}", {"kubernetes.io/os": "linux"} if with_agents else {})
    lab.install()
    wanted = 62 if with_agents else 2
    wait_for(
        "the DaemonSet's size",
        lambda: lab.api.get(lab.daemonset_path)["status"]["desiredNumberScheduled"] == wanted,
    )
    node.require_reboot()
    assert_reboots_safely(node)

    # The coordinator's list of tickets has a selector too.
    lists = [r.uri for r in lab.audit.requests() if (r.verb, r.resource) == ("list", "nodes")]
    assert [uri for uri in lists if "Selector" not in uri] == (
        [] if with_agents else ["/api/v1/nodes?limit=50"]
    )
    other_tools.kep_5683(lab, node)
    node.cordon()
    busy.require_reboot()
    busy.wait_for_reason("Blocked", f"{node.name}, by another tool")
    assert_never_disturbed(lab, busy)
