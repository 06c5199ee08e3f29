"""Which pods go, how, and what happens while they will not."""

import json
from contextlib import closing
from datetime import datetime

import pytest

from cluster.checks import (
    add_eviction_webhook,
    admission_reply,
    assert_reboots_safely,
    is_pod_list,
    start_stuck_drain,
)
from lab import faults, stays, wait_for
from lab.kubelet import pod_path
from lab.receiver import Receiver


def is_eviction(call):
    return call.path.partition("?")[0].endswith("/eviction")


def owned_by(kind, name, uid, api_version="apps/v1"):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
    return {"ownerReferences": [owner]}


def add_every_kind_of_pod(lab, node):
    def pod(name, **options):
        lab.apps.pod(f"{node.name}-{name}", node.name, **options)

    pod("bare")
    pod(
        "mirror",
        annotations={"kubernetes.io/config.mirror": "hash"},
        metadata=owned_by("Node", node.name, node.get()["metadata"]["uid"], "v1"),
    )
    pod("succeeded", annotations={"lab/phase": "Succeeded"})
    pod("failed", annotations={"lab/phase": "Failed"})
    pod("emptydir", volumes=[{"name": "scratch", "emptyDir": {}}])
    pod("terminating", annotations={"lab/stop-seconds": "never"})
    lab.api.delete(f"/api/v1/namespaces/{lab.apps.namespace}/pods/{node.name}-terminating")


@pytest.mark.slow
def test_the_same_pods_go_as_with_kubectl_drain(lab):
    ours, theirs = lab.add_nodes(2)
    lab.apps.daemonset("logs", nodes=2)
    for node in (ours, theirs):
        add_every_kind_of_pod(lab, node)
    lab.install()

    def left_on(node):
        pods = lab.api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node.name}")
        names = (pod["metadata"].get("generateName", pod["metadata"]["name"]) for pod in pods)
        return sorted(name.removeprefix(f"{node.name}-") for name in names)

    ours.require_reboot()
    wait_for("the drain", lambda: "bare" not in left_on(ours))
    stays("waiting for the terminating pod", lambda: not ours.requests)
    for node in (ours, theirs):
        lab.apps.remove_pod(f"{node.name}-terminating")
    ours.wait_until_done()
    lab.plane.kubectl(
        "drain", theirs.name, "--force", "--ignore-daemonsets", "--delete-emptydir-data"
    )

    assert left_on(ours) == left_on(theirs)
    assert {"logs-", "mirror", "rota-"} <= set(left_on(ours)) and "bare" not in left_on(ours)
    evicted = {r.name for r in lab.audit.requests() if r.resource == "pods/eviction"}
    assert not [name for name in evicted if not name.startswith(ours.name)]
    assert not ours.log_lines("warning")


def test_a_daemonset_of_another_api_group_does_not_protect_its_pods(lab):
    """As with kubectl 1.34. kubectl 1.30 goes by the kind alone, so it is no oracle here."""
    node = lab.add_node(needs_reboot=True)
    lab.apps.daemonset("logs", nodes=1)
    # The garbage collector cannot look this owner up, so it leaves the pod alone.
    lab.apps.pod("other", node.name, metadata=owned_by("DaemonSet", "logs", "1", "example.com/v1"))
    lab.install()

    assert_reboots_safely(node)
    assert not lab.apps.find_pod("other")


def test_evictions_are_concurrent_and_name_the_pods_uid(lab):
    node = lab.add_node(proxy=True)
    for number in range(3):
        lab.apps.slow_pod(f"slow-{number}", node.name)
    node.proxy.inject(faults.hang, is_eviction, times=1)
    node.require_reboot()
    lab.install()

    def evictions():
        return [json.loads(call.body) for call in node.proxy.calls if is_eviction(call)]

    wait_for("the others while one hangs", lambda: len(evictions()) >= 3, timeout=20)
    for eviction in evictions():
        pod = lab.apps.find_pod(eviction["metadata"]["name"])
        assert eviction["deleteOptions"]["preconditions"]["uid"] == pod["metadata"]["uid"]


def test_a_namesake_on_another_node_is_not_evicted(lab):
    node, elsewhere = lab.add_node(proxy=True), lab.add_node()
    lab.apps.pod("db-0", node.name)

    def move_the_pod():
        lab.apps.remove_pod("db-0")
        lab.apps.pod("db-0", elsewhere.name)

    node.proxy.inject(faults.before(move_the_pod), is_eviction, times=1)
    node.require_reboot()
    lab.install()

    assert_reboots_safely(node)
    assert elsewhere.pods() == ["db-0"]


def is_daemonset_lookup(call):
    return "/daemonsets/logs" in call.path


FOREIGN_404S = {
    "a proxy's": faults.answer(404, b"404 page not found"),
    "about a path": faults.fail(404, "NotFound"),
    "about a budget": faults.not_found("poddisruptionbudgets", "web"),
    "about another pod": faults.not_found("pods", "other"),
}


@pytest.mark.parametrize("whose", FOREIGN_404S)
def test_a_foreign_404_does_not_mean_that_the_pod_is_gone(lab, whose):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.pod("web", node.name)
    node.proxy.inject(FOREIGN_404S[whose], is_eviction)
    lab.install()

    node.wait_for_reason("Draining", "web", "404", timeout=20)
    node.proxy.heal()
    assert_reboots_safely(node)


def test_a_pod_that_goes_just_before_its_eviction_is_gone(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.pod("web", node.name)
    node.proxy.inject(faults.hang, lambda call: call.is_watch and "/pods" in call.path)
    node.proxy.inject(faults.before(lambda: lab.apps.remove_pod("web")), is_eviction, times=1)
    lab.install()

    assert_reboots_safely(node)
    assert [r.status for r in lab.audit.requests() if r.resource == "pods/eviction"] == [404]


def test_a_foreign_404_does_not_mean_that_a_pods_daemonset_is_gone(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.daemonset("logs", nodes=1)
    node.proxy.inject(FOREIGN_404S["a proxy's"], is_daemonset_lookup, times=2)
    lab.install()

    assert_reboots_safely(node)
    assert not [call for call in node.proxy.calls if is_eviction(call)]


def test_a_pod_goes_if_its_daemonset_is_gone(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.daemonset("logs", nodes=1)
    # A real deletion would make the garbage collector remove the pod first.
    to_absent = faults.rewrite_path(lab.apps.namespace, "default")
    node.proxy.inject(to_absent, is_daemonset_lookup)
    lab.install()
    wait_for("an eviction", lambda: any(map(is_eviction, node.proxy.calls)))


def test_a_foreign_404_for_the_lock_does_not_cancel_the_cycle(lab):
    node = lab.add_node(proxy=True)
    lab.install()
    start_stuck_drain(lab, node)
    rule = node.proxy.inject(
        FOREIGN_404S["a proxy's"], lambda call: "/daemonsets/rota" in call.path, times=2
    )
    lab.apps.remove_pod("slow")

    assert_reboots_safely(node)
    assert len(rule.hits) == 2
    assert lab.timeline.cordons(node.name) == 1 and not node.events("RolledBack")


def test_deletions_are_awaited_by_watch_and_late_arrivals_go_too(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    lab.api.create(lab.apps.pod_manifest("late", node.name))
    wait_for("the late pod to go", lambda: node.pods() == ["slow"])

    def reads():
        return [r for r in lab.audit.requests() if r.resource == "pods" and r.verb != "watch"]

    before = reads()
    stays("no polling", lambda: reads() == before)
    lab.apps.remove_pod("slow")
    assert_reboots_safely(node)


@pytest.mark.slow
def test_a_pod_that_keeps_coming_back_in_spite_of_the_cordon_is_left(lab):
    node = lab.add_node(needs_reboot=True)
    slow_to_stop = {"lab/stop-seconds": "1"}  # Its successor is there before it has gone.
    lab.apps.deployment("pinned", 1, slow_to_stop, tolerations=[{"operator": "Exists"}])
    lab.install()

    node.wait_until_done()
    assert [name.partition("-")[0] for name in node.requests[0].pods] == ["pinned"]
    assert 2 <= sum(r.resource == "pods/eviction" for r in lab.audit.requests()) <= 6
    assert node.log_lines("pinned")


@pytest.mark.slow
def test_a_list_that_the_watch_overtakes_does_not_hold_up_the_drain(lab):
    node = lab.add_node(proxy=True)
    lab.install()
    start_stuck_drain(lab, node)
    refusals = node.proxy.inject(faults.fail(500, "InternalError"), is_eviction)
    refused_by_then = []

    # The eviction of a replica that is not Ready names the version that the agent knows.
    def knows_the_latest():
        version = lab.apps.find_pod("late")["metadata"]["resourceVersion"]
        return refusals.hits and f'"resourceVersion":"{version}"'.encode() in refusals.hits[-1].body

    def change_the_pod():
        lab.api.patch(pod_path(lab.apps.find_pod("late")), {"metadata": {"labels": {"new": "yes"}}})
        wait_for("the watch to tell", knows_the_latest)
        refused_by_then.append(len(refusals.hits))

    def overtake(proxy, exchange, call):
        owner = owned_by("Cache", "cache", "1", "example.com/v1")
        lab.apps.pod("late", node.name, annotations={"lab/never-ready": "yes"}, metadata=owner)
        faults.after(change_the_pod)(proxy, exchange, call)

    node.proxy.inject(overtake, is_pod_list, times=1)
    lab.apps.remove_pod("slow")
    wait_for("the last list to be overtaken", lambda: refused_by_then)
    wait_for("the next eviction", lambda: len(refusals.hits) > refused_by_then[0])
    assert knows_the_latest()
    node.proxy.heal()
    assert_reboots_safely(node)


def test_a_burst_of_late_pods_of_one_owner_all_go(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    owner = owned_by("Batch", "nightly", "1", "example.com/v1")
    names = [f"late-{number}" for number in range(8)]
    for name in names:
        slow_to_stop = {"lab/stop-seconds": "never"}
        lab.api.create(lab.apps.pod_manifest(name, node.name, "late", slow_to_stop, owner))

    for name in names:
        lab.apps.wait_for_eviction(name)
    for name in (*names, "slow"):
        lab.apps.remove_pod(name)
    assert_reboots_safely(node)


@pytest.mark.parametrize("code", [400, 429])
def test_a_refusal_by_a_webhook_is_retried(lab, code):
    node = lab.add_node()
    lab.apps.pod("vm", node.name)
    lab.expects_denials = True
    allowed = False

    with closing(Receiver(lab.plane.authority.server_context())) as webhook:
        webhook.answer = lambda delivery: admission_reply(delivery, allowed, code)
        add_eviction_webhook(lab, webhook.url, "vm")
        lab.install()
        node.require_reboot()
        node.wait_for_reason("Draining", "vm")
        wait_for("a second try", lambda: sum(r.status == code for r in lab.audit.requests()) > 1)
        allowed = True
        assert_reboots_safely(node)


def test_force_reboot_goes_on_after_a_failed_drain(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.guarded_pod("db", node.name)
    lab.install(drain_timeout="2s", force_reboot=True)

    node.wait_until_done()
    assert node.requests[0].pods == ["db"] and node.requests[0].node["spec"]["unschedulable"]


def test_the_selector_limits_the_drain(lab):
    node = lab.add_node(needs_reboot=True)
    for app in ("web", "storage", "cache"):
        lab.apps.pod(app, node.name)
    lab.install(drain_pod_selector="app notin (storage, cache)")

    node.wait_until_done()
    assert node.requests[0].pods == ["cache", "storage"]


@pytest.mark.parametrize(("setting", "seconds"), [("", 45), ("7", 7)])
def test_the_grace_period_is_the_pods_own_unless_set(lab, setting, seconds):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod(
        "slow",
        node.name,
        annotations={"lab/stop-seconds": "never"},
        terminationGracePeriodSeconds=45,
    )
    lab.install(drain_grace_period=setting)
    assert lab.apps.wait_for_eviction("slow")["metadata"]["deletionGracePeriodSeconds"] == seconds


@pytest.mark.slow
def test_a_pod_long_past_its_grace_period_is_not_waited_for(lab):
    node = lab.add_node()
    lab.install(drain_grace_period=1, skip_wait_for_delete_timeout=3)
    start_stuck_drain(lab, node)
    deadline = datetime.fromisoformat(lab.apps.find_pod("slow")["metadata"]["deletionTimestamp"])

    node.wait_until_done()
    assert node.requests[0].pods == ["slow"]
    assert node.requests[0].at > deadline.timestamp() + 2


@pytest.mark.slow
def test_a_pod_that_never_finishes_terminating_is_named_with_its_finalizers(lab):
    node = lab.add_node(needs_reboot=True)
    finalizers = {"finalizers": ["example.com/backup", "example.com/dns"]}
    lab.apps.pod("db", node.name, metadata=finalizers)
    lab.install(drain_grace_period=1)

    node.wait_for_reason(
        "Draining", "db", *finalizers["finalizers"], "--skip-wait-for-delete-timeout"
    )
    lab.api.patch(
        f"/api/v1/namespaces/{lab.apps.namespace}/pods/db", {"metadata": {"finalizers": None}}
    )
    assert_reboots_safely(node)


def test_skip_drain_reboots_a_one_node_cluster_whose_budget_cannot_be_met(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.guarded_pod("db", node.name)
    lab.install(skip_drain=True)

    node.wait_until_done()
    assert node.pods() == ["db"] and not node.cordoned
    assert not [r for r in lab.audit.requests() if r.resource == "pods/eviction"]
