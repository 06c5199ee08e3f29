"""Expectations that many cluster tests share."""

import base64
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from lab import records, stays, wait_for


def output(done, status=0):
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def row(table, name):
    (line,) = (line for line in table.splitlines() if line.split()[:1] == [name])
    return line


def is_lock_write(call):
    return call.is_write and "/daemonsets/" in call.path


def is_in_the_lock(call):
    """A write to the lock's own annotation, and not just to the coordinator's."""
    return is_lock_write(call) and records.LOCK.encode() in call.body


def is_pod_list(call):
    return call.path.startswith("/api/v1/pods?") and not call.is_watch


def hooks_called(receiver):
    return [json.loads(text)["hook"] for text in receiver.texts()]


def evictions(lab):
    return [request for request in lab.audit.requests() if request.resource == "pods/eviction"]


def evicted_apps(lab):
    """Of each accepted eviction, in order, the pod's name up to its first dash."""
    return [r.name.partition("-")[0] for r in evictions(lab) if r.status == 201]


def assert_goes_without_a_wait(lab, node, **configuration):
    """A wait for a replica would outlast the test."""
    lab.install(**{"replica_ready_timeout": "1h", **configuration})
    node.require_reboot()
    assert_reboots_safely(node)


def show_autoscaler(lab):
    metadata = {
        "name": "cluster-autoscaler-status",
        "namespace": "kube-system",
        "labels": {"lab": ""},
    }
    lab.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def add_priority_class(lab, name, value):
    metadata = {"name": name, "labels": {"lab": ""}}
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    lab.api.create({**head, "metadata": metadata, "value": value})


def admission_reply(delivery, allowed, code=403):
    request = json.loads(delivery.text)
    verdict = {"uid": request["request"]["uid"], "allowed": allowed}
    verdict["status"] = {"code": code, "message": "migrating first"}
    return 200, json.dumps({**request, "request": None, "response": verdict}).encode()


def add_eviction_webhook(lab, url, pod):
    """Returns once it has refused the pod with an `admission_reply`."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    webhook = {
        "name": "evictions.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{**rule, "resources": ["pods/eviction"]}],
        "clientConfig": {
            "url": url,
            "caBundle": base64.b64encode(lab.plane.ca.read_bytes()).decode(),
        },
    }
    lab.api.create(
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "evictions"},
            "webhooks": [webhook],
        }
    )
    path = f"/api/v1/namespaces/{lab.apps.namespace}/pods/{pod}/eviction?dryRun=All"
    probe = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    wait_for("the webhook", lambda: "migrating" in lab.api.send("POST", path, probe)[1])


def is_disturbed(node):
    return records.is_cordoned(node) or records.is_in_cycle(node)


def assert_never_disturbed(lab, node):
    assert not [version for version in lab.timeline.nodes(node.name) if is_disturbed(version.item)]
    assert not node.requests


def assert_waits(lab, node, reason, *details):
    """It says why, and goes on waiting with no cycle record and no cordon."""
    message = node.wait_for_reason(reason, *details)
    stays(f"{node.name} says {reason}", lambda: node.reason == reason, seconds=1.5)
    assert_never_disturbed(lab, node)
    return message


def assert_gated(lab, node, reason, *details):
    """It waits, and has not even taken a slot."""
    message = assert_waits(lab, node, reason, *details)
    assert not [v for v in lab.timeline.daemonsets() if node.name in records.holders(v.item)]
    return message


def assert_reboots_safely(*nodes):
    for node in nodes:
        node.wait_until_done()
        assert node.requests and all(request.was_safe for request in node.requests), node.requests
        assert not node.cordoned


def assert_rolls_back(lab, node, reason, *details):
    """It ends up saying `reason`, with the cycle undone and announced, and no reboot."""
    wait_for("the rollback's Event", lambda: node.events("RolledBack"))
    node.wait_for_reason(reason, *details)
    wait_for("the slot to be free", lambda: node.name not in lab.holders())
    assert not is_disturbed(node.get())
    assert node.events("RolledBack")[0]["type"] == "Warning"
    assert node.reboots == 0


def owned_by(kind, name, group):
    # The garbage collector cannot look these owners up, so it leaves their objects alone.
    owner = {"apiVersion": f"{group}/v0", "kind": kind, "name": name, "uid": name}
    return {"ownerReferences": [owner | {"controller": True}]}


def add_owned_budget(lab, app, owner, **limit):
    lab.api.patch(lab.apps.budget(app, **limit), {"metadata": owner})


def install_idle(lab, values=None, **configuration):
    lab.install(values or {}, **configuration)
    for node in lab.nodes.values():
        node.wait_for_reason("NotRequired")


def plan(lab, *args, status=0):
    return json.loads(output(lab.laptop.rota("plan", "-o", "json", *args), status))


def line_up(lab, nodes, values=None, **configuration):
    """Installs a release that is paused, and has the nodes need their reboots one after another."""
    lab.install({**(values or {}), "dsAnnotations": {records.PAUSED: "yes"}}, **configuration)
    for node in nodes:
        node.require_reboot()
        wait_for(f"{node.name}'s ticket", lambda node=node: node.ticket)


def unpause(lab):
    lab.annotate({records.PAUSED: None})


def resume_with_the_same_kernel(lab):
    """The halt has held the kernel of a lab node's first reboot."""
    assert "unhold --kernel=6.1.1" in output(lab.laptop.rota("resume"))
    output(lab.laptop.rota("unhold", "--kernel=6.1.1"))


def start_stuck_drain(lab, node):
    """Returns with the node in mid-drain, which lasts until the pod `slow` is removed."""
    lab.apps.slow_pod("slow", node.name)
    node.require_reboot()
    lab.apps.wait_for_eviction("slow")


def appearance(node):
    """All that a cycle has to leave as it was."""
    annotations = node.annotations
    annotations.pop(records.HISTORY, None)
    annotations.pop(records.UPDATE, None)
    labels = {key: value for key, value in node.labels.items() if key != records.PROBATION}
    return labels, annotations, node.taints, node.cordoned


class Noon:
    """A time zone in which it is now about noon, so that no test's window crosses midnight."""

    def __init__(self):
        self.zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"

    def after(self, **span):
        return datetime.now(ZoneInfo(self.zone)).replace(microsecond=0) + timedelta(**span)

    def closed(self):
        """Settings whose window opens in three hours."""
        return {"time_zone": self.zone, "window": ["15:30-17:00"]}

    def clock(self, **span):
        return f"{self.after(**span):%H:%M:%S}"


def lifecycle(node):
    """The conditions of KEP-5683 that rota has set."""
    conditions = node.get()["status"]["conditions"]
    return {each["type"] for each in conditions if each.get("reason") == "Rota"}


def take_out(lab, node, *flags):
    output(lab.laptop.rota("drain", node.name, "--reason=disk swap", "--wait=50s", *flags))


def hand_back(lab, node):
    output(lab.laptop.rota("uncordon", node.name, "--wait=50s"))


def counted(lab):
    """The names of the nodes that count as failed."""
    return sorted(
        json.loads(lab.annotations().get(records.FAILED_NODES, "{}")).get("nodes", {}).values()
    )


def wait_for_verdict(node, verdict):
    wait_for(f"{node.name}'s verdict to be {verdict}", lambda: node.verdict == verdict)


def assert_all_pass(lab, *nodes):
    assert_reboots_safely(*nodes)
    assert [node.verdict for node in nodes] == ["passed"] * len(nodes)
    assert not counted(lab) and not any(node.events("Unhealthy") for node in lab.nodes.values())


def assert_halts_at(lab, count):
    """Returns the nodes that got the update."""
    lab.wait_for_one("the halt", lambda node: node.reason == "Halted")
    wait_for("every cycle to end", lambda: not lab.holders())
    reached = [node for node in lab.nodes.values() if node.requests]
    assert len(reached) == count and counted(lab) == [node.name for node in reached]
    return reached


def stored_bytes(item):
    """Of a Node's labels and annotations, those that are rota's."""
    pairs = (records.labels(item) | records.annotations(item)).items()
    return sum(len(key) + len(value) for key, value in pairs if key.startswith("rota.reboot/"))
