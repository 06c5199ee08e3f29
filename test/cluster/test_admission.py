"""What the chart's admission policies let an agent's token write, and what they do not."""

import json

import pytest

from lab import other_tools, wait_for
from lab.api import MERGE, STRATEGIC
from lab.kubelet import pod_path
from lab.records import (
    APPROVED,
    APPROVED_KERNELS,
    CALL,
    COORDINATOR,
    CYCLE,
    CYCLE_RECORD,
    FAILED_NODES,
    HELD_KERNELS,
    HELD_UPDATES,
    HISTORY,
    HOLD,
    LOCK,
    PAUSED,
    PRIORITY,
    REQUESTED,
    SETTINGS,
    TICKET,
)

PENDING_REBOOT = "rota.reboot/notice"
EXCUSED = "rota.reboot/excused"
NO_BALANCING = "node.kubernetes.io/exclude-from-external-load-balancers"
OURS = {"key": "example.com/reboot", "effect": "PreferNoSchedule"}
THEIRS = {"key": "dedicated", "value": "db", "effect": "PreferNoSchedule"}


def labels(changes):
    return {"metadata": {"labels": changes}}


def annotations(changes):
    return {"metadata": {"annotations": changes}}


def taints(*wanted):
    return {"spec": {"taints": wanted}}


def record(**fields):
    return json.dumps({"v": 1, **fields}, separators=(",", ":"))


class Token:
    """Tries writes as the pod on one node. As dry runs, they all start from one state."""

    def __init__(self, lab, node):
        pods = f"/api/v1/namespaces/{lab.namespace}/pods?fieldSelector=spec.nodeName%3D{node.name}"
        (pod,) = wait_for("the agent's pod", lambda: lab.api.items(pods))
        bound = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"]}
        account = f"/api/v1/namespaces/{lab.namespace}/serviceaccounts/rota"
        issued = lab.api.request("POST", f"{account}/token", {"spec": {"boundObjectRef": bound}})
        self.api = lab.api.with_token(issued["status"]["token"])

    def patch(self, path, patch):
        kind = STRATEGIC if path.endswith("/status") else MERGE
        return self.api.send("PATCH", f"{path}?dryRun=All", patch, {"Content-Type": kind})

    def may(self, path, patch):
        status, text = self.patch(path, patch)
        assert status == 200, text

    def may_not(self, path, patch, reason):
        status, text = self.patch(path, patch)
        assert status == 422, f"{patch} gave {status}"
        assert reason in json.loads(text)["message"]


@pytest.fixture
def node(lab):
    lab.expects_denials = True
    node = lab.add_node(labels={"pool": "blue"}, agent=False)
    node.patch(taints(THEIRS))
    return node


def install(lab, node, values=None, **configuration):
    lab.install(values or {}, **configuration)
    return Token(lab, node)


def test_an_agent_may_write_what_rota_manages(lab, node):
    agent = install(
        lab,
        node,
        {"extraEnvVars": [{"name": "KURED_POST_REBOOT_NODE_LABELS", "value": "after=1"}]},
        pre_reboot_node_labels=["example.com/state=going,lb=off"],
        prefer_no_schedule_taint=OURS["key"],
        exclude_from_load_balancers=True,
    )
    agent.may(node.path, {"spec": {"unschedulable": True}})
    agent.may(
        node.path, taints(THEIRS, OURS) | annotations({PENDING_REBOOT: record(taint=OURS["key"])})
    )
    for key in (CYCLE, "example.com/state", "lb", "after", NO_BALANCING):
        agent.may(node.path, labels({key: "x"}))
    agent.may(node.path, annotations({CYCLE_RECORD: record(labels={"lb": None, "after": "0"})}))
    for key in (
        HISTORY,
        TICKET,
        "weave.works/kured-reboot-in-progress",
        "weave.works/kured-most-recent-reboot-needed",
        "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        "karpenter.sh/do-not-disrupt",
    ):
        agent.may(node.path, annotations({key: "x"}))
    condition = {"type": "RebootRequired", "status": "True", "reason": "Draining"}
    agent.may(f"{node.path}/status", {"status": {"conditions": [condition]}})
    for key in (LOCK, FAILED_NODES, COORDINATOR, "rota.reboot/stalled"):
        agent.may(lab.daemonset_path, annotations({key: "x"}))
    agent.may(lab.daemonset_path, labels({CALL: "all"}))


def test_an_agent_can_neither_raise_its_priority_nor_lift_a_halt(lab, node):
    agent = install(lab, node)
    for where in (labels, annotations):
        agent.may_not(node.path, where({PRIORITY: "9"}), PRIORITY)

    halted_at = "2026-01-02T03:04:05Z"
    lab.annotate({FAILED_NODES: record(haltedAt=halted_at, nodes={"u1": "n1"})})
    more = record(haltedAt=halted_at, nodes={"u1": "n1", "u2": "n2"})
    agent.may(lab.daemonset_path, annotations({FAILED_NODES: more}))
    for text in (None, record(nodes={}), record(nodes={}, x={"haltedAt": halted_at})):
        agent.may_not(lab.daemonset_path, annotations({FAILED_NODES: text}), "lift a halt")


def test_an_agent_may_hold_a_kernel_but_neither_lift_a_hold_nor_approve(lab, node):
    agent = install(lab, node)
    agent.may(lab.daemonset_path, annotations({HELD_KERNELS: "6.1.0-28"}))
    agent.may_not(lab.daemonset_path, annotations({APPROVED_KERNELS: "6.1.0-28"}), APPROVED_KERNELS)

    lab.annotate({HELD_KERNELS: "6.1.0-28"})
    agent.may(lab.daemonset_path, annotations({HELD_KERNELS: "6.1.0-28\n6.1.0-29: it has failed"}))
    for text in (None, "", "6.1.0-29", "6.1.0-281", "6.1.0-28: false", "6.1.0-29\n6.1.0-28"):
        agent.may_not(lab.daemonset_path, annotations({HELD_KERNELS: text}), "lift the hold")


def test_an_agent_may_hold_an_update_but_neither_lift_a_hold_nor_approve(lab, node):
    agent = install(lab, node)
    approved, digest = "rota.reboot/approved-updates", "3f9a0c71d2be"
    agent.may(lab.daemonset_path, annotations({HELD_UPDATES: digest}))
    agent.may_not(lab.daemonset_path, annotations({approved: digest}), approved)

    lab.annotate({HELD_UPDATES: digest})
    agent.may(lab.daemonset_path, annotations({HELD_UPDATES: f"{digest}\n000000000001: failed"}))
    for text in (None, "000000000001", f"{digest}: false"):
        agent.may_not(lab.daemonset_path, annotations({HELD_UPDATES: text}), "lift the hold")


def test_an_agent_may_change_nothing_else_on_a_node(lab, node):
    other = lab.add_node(agent=False)
    agent = install(lab, node, prefer_no_schedule_taint=OURS["key"])
    status = f"{node.path}/status"
    agent.may_not(other.path, {"spec": {"unschedulable": True}}, "only the Node that it runs on")
    agent.may_not(f"{other.path}/status", labels({CYCLE: "x"}), "only the Node that it runs on")

    # The status subresource takes changes to metadata too.
    for path in (node.path, status):
        agent.may_not(path, labels({"node-role.kubernetes.io/control-plane": ""}), "the label node")
        agent.may_not(path, labels({"pool": "green"}), "the label pool")
        agent.may_not(path, labels({"pool": None}), "the label pool")
        agent.may_not(path, annotations({"note": "x"}), "the annotation note")
    agent.may_not(node.path, labels({NO_BALANCING: ""}), NO_BALANCING)
    agent.may_not(node.path, {"metadata": {"finalizers": ["example.com/x"]}}, "finalizers")
    agent.may_not(node.path, {"spec": {"providerID": "x://y"}}, "spec field providerID")

    agent.may_not(node.path, taints(), "the taint dedicated")
    agent.may_not(node.path, taints(THEIRS, OURS | {"effect": "NoExecute"}), "the taint example")
    agent.may_not(node.path, taints(THEIRS, OURS | {"key": "other"}), "the taint other")

    agent.may_not(status, {"status": {"capacity": {"cpu": "1"}}}, "status field capacity")
    agent.may_not(status, {"status": {"nodeInfo": {"bootID": "x"}}}, "status field nodeInfo")
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    agent.may_not(status, unready, "no condition but RebootRequired")


def test_an_agent_cannot_take_away_another_tools_sign(lab, node):
    other_tools.set_condition(node, "MaintenanceInProgress")
    agent, status = install(lab, node), f"{node.path}/status"

    def condition(kind, **fields):
        return {"status": {"conditions": [{"type": kind, "status": "True", **fields}]}}

    agent.may(status, condition("Drained", reason="Rota"))
    agent.may_not(status, condition("Drained", reason="Firmware"), "its own of KEP-5683")
    for change in ({"reason": "Rota"}, {"status": "False"}, {"$patch": "delete"}):
        agent.may_not(status, condition("MaintenanceInProgress", **change), "its own of KEP-5683")


def test_an_agent_uses_up_grants_but_cannot_make_them_or_lift_a_stop(lab, node):
    agent = install(lab, node)
    for where in (labels, annotations):
        for key in (APPROVED, REQUESTED, EXCUSED):
            agent.may_not(node.path, where({key: "true"}), key)
            node.patch(where({key: "false"}))
            agent.may_not(node.path, where({key: "true"}), key)
            agent.may(node.path, where({key: None}))
        for path, key in ((node.path, HOLD), (lab.daemonset_path, PAUSED)):
            agent.may_not(path, where({key: "true"}), key)
            lab.api.patch(path, where({key: "true"}))
            agent.may_not(path, where({key: "false"}), key)
            agent.may_not(path, where({key: None}), key)


def test_an_agent_may_undo_what_earlier_settings_did_but_not_invent_them(lab, node):
    agent = install(lab, node)
    undo = record(labels={"pool": "green", "example.com/old": None}, setLabels={"pool": "blue"})
    pending = record(taint=THEIRS["key"])
    agent.may_not(node.path, annotations({CYCLE_RECORD: undo}), "the label pool, example.com/old")
    agent.may_not(node.path, annotations({PENDING_REBOOT: pending}), "the taint dedicated")

    node.annotate({CYCLE_RECORD: undo, PENDING_REBOOT: pending})
    restored = {
        "labels": {"pool": "green"},
        "annotations": {CYCLE_RECORD: None, PENDING_REBOOT: None},
    }
    agent.may(node.path, {"metadata": restored} | taints())
    agent.may_not(node.path, labels({"other": "x"}), "the label other")


def test_an_agent_may_change_nothing_else_on_its_daemonset(lab, node):
    agent = install(lab, node, lock_annotation="example.com/lock")
    path = lab.daemonset_path
    agent.may(path, annotations({"example.com/lock": "x"}))
    agent.may_not(path, annotations({LOCK: "x"}), LOCK)
    agent.may_not(path, {"spec": {"template": {"spec": {"hostPID": True}}}}, "spec field template")
    agent.may_not(path, labels({"rota.reboot/agent": None}), "rota.reboot/agent")
    agent.may_not(path, {"metadata": {"finalizers": ["example.com/x"]}}, "finalizers")

    lab.apps.daemonset("other", nodes=1)
    other = f"/apis/apps/v1/namespaces/{lab.apps.namespace}/daemonsets/other"
    assert agent.patch(other, annotations({"example.com/lock": "x"}))[0] == 403


def test_it_is_the_policy_that_refuses(lab, node):
    other = lab.add_node(agent=False)
    agent = install(lab, node, {"admissionPolicy": {"create": False}})
    wait_for("the write to pass", lambda: agent.patch(other.path, labels({"a": "b"}))[0] == 200)


def test_a_token_may_restart_a_deployment_and_change_nothing_else_of_it(lab):
    node = lab.add_node(agent=False)
    path = lab.apps.deployment("web", 1)
    lab.install(surge_single_replicas=True)
    lab.expects_denials = True
    token = Token(lab, node)

    def template(changes):
        return {"spec": {"template": changes}}

    wait_for("the policy", lambda: token.patch(path, {"spec": {"replicas": 0}})[0] == 422)
    token.may(path, template(annotations({"kubectl.kubernetes.io/restartedAt": "now"})))
    token.may_not(path, {"spec": {"paused": True}}, "paused")
    token.may_not(path, template({"spec": {"hostPID": True}}), "spec")
    token.may_not(path, template(labels({"role": "admin"})), "labels")
    token.may_not(path, template(annotations({"sidecar": "mine"})), "sidecar")
    token.may_not(path, annotations({"owner": "me"}), "owner")
    token.may_not(path, labels({"owner": "me"}), "owner")
    token.may_not(path, {"metadata": {"finalizers": ["example.com/stay"]}}, "finalizers")


def test_on_pods_it_may_only_publish_its_own_settings(lab):
    lab.expects_denials = True
    node, other = lab.add_nodes(2)
    lab.install()
    token = Token(lab, node)
    own, others = (pod_path(each.agent.files.pod) for each in (node, other))
    publish = annotations({SETTINGS: record()})
    wait_for("the policy", lambda: token.patch(f"{others}/status", publish)[0] == 422)

    token.may(f"{own}/status", publish)
    token.may_not(f"{others}/status", publish, "only its own pod")
    token.may_not(f"{own}/status", annotations({"a": "b"}), "annotation a")
    token.may_not(f"{own}/status", labels({"a": "b"}), "label a")
    token.may_not(f"{own}/status", {"status": {"message": "b"}}, "status field message")
    token.may_not(lab.daemonset_path, annotations({"rota.reboot/lock": "a/b/c"}), "reboot/lock")
    assert token.patch(own, publish)[0] == 403
    lab.apps.pod("app", node.name)
    app = f"/api/v1/namespaces/{lab.apps.namespace}/pods/app/status"
    assert token.patch(app, publish)[0] == 403
