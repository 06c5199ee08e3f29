"""`helm upgrade` from the last release and back, in mid-cycle, and a fleet that runs both."""

import contextlib
import json
import threading

import pytest

from cluster.checks import appearance, assert_all_pass, assert_reboots_safely, start_stuck_drain
from lab import faults, records, released, stays, wait_for

LAST_NEEDED = "weave.works/kured-most-recent-reboot-needed"  # It stays, as under kured.
# All that a cycle can change on a Node, so that each agent has the other's changes to undo.
CHANGES = {
    "pre_reboot_node_labels": ["lb=off"],
    "prefer_no_schedule_taint": "example.com/reboot",
    "annotate_nodes": True,
    "exclude_from_load_balancers": True,
}


@pytest.fixture(scope="session")
def release():
    if reason := released.why_unavailable():
        pytest.skip(reason)
    return released.build()


def look_of(node):
    labels, annotations, taints, cordoned = appearance(node)
    annotations.pop(LAST_NEEDED, None)
    return labels, annotations, taints, cordoned


def assert_ends_as_it_began(lab, looks):
    for node, look in looks.items():
        with contextlib.suppress(AssertionError):  # The assertion below shows the difference.
            wait_for("the node to be as it was", lambda n=node, was=look: look_of(n) == was)
        assert look_of(node) == look
    wait_for("the lock to be free", lambda: lab.lock() is None)
    assert records.FAILED_NODES not in lab.annotations()


class Swap:
    """One node, whose agent and chart go from one version to the other."""

    def __init__(self, lab, receiver, release, first, second):
        self.lab = lab
        self.receiver = receiver
        self.node = lab.add_node(labels={"lb": "on"}, proxy=True)
        self._charts = {"released": release.chart, "new": lab.chart}
        self._first, self._second = first, second
        self._settings = {}
        lab.add_image(release.chart, release.agent, "example.com/released")
        lab.add_image(lab.chart, lab.agent, "example.com/new")

    def _helm(self, verb, version):
        image = {"image": {"repository": f"example.com/{version}"}}
        values = self.lab.values_file(image, **CHANGES, **self._settings)
        self.lab.helm(verb, "rota", self._charts[version], "-f", values)

    def install(self, **settings):
        self._settings = settings
        self._helm("install", self._first)
        self.lab.wait_for_policy("rota")

    def _replace_pod(self):
        """As the rollout would, but also on a node that is down."""
        pods = self.lab.api.items(f"/api/v1/namespaces/{self.lab.namespace}/pods")
        wanted = f"example.com/{self._second}:"
        old = [pod for pod in pods if not pod["spec"]["containers"][0]["image"].startswith(wanted)]
        for pod in old:
            self.lab.delete_pod(pod)
        return pods and not old

    def swap(self):
        self.node.stop_agent()
        self.node.proxy.heal()
        # The API server takes a moment to apply the other chart's rights.
        self.lab.expects_denials = True
        self._helm("upgrade", self._second)
        wait_for("the other version's pod", self._replace_pod)
        self.node.start_agent()
        if self.node.is_up:
            self.node.wait_until_serving()

    def assert_holds_its_slot(self):
        assert self.lab.holders() == [self.node.name]


def waiting(it):
    it.install(require_approval=True)
    it.node.require_reboot()
    it.node.wait_for_reason("AwaitingApproval")
    wait_for("the taint", lambda: it.node.taints)
    it.swap()
    assert not it.node.cordoned and not it.lab.holders()
    it.node.label({records.APPROVED: "true"})


def holding_a_slot_before_the_cordon(it):
    may_pass = threading.Event()
    it.receiver.answer = lambda _: (200 if may_pass.wait(120) else 500, b"")
    it.install(pre_drain_hook=it.receiver.url)
    it.node.require_reboot()
    wait_for("the hook", lambda: it.receiver.deliveries)
    it.assert_holds_its_slot()
    it.swap()
    wait_for("the hook to be asked again", lambda: len(it.receiver.deliveries) > 1)
    assert not it.node.cordoned
    may_pass.set()


def draining(it):
    it.install()
    start_stuck_drain(it.lab, it.node)
    it.swap()
    it.assert_holds_its_slot()
    assert it.node.cordoned and not it.node.requests
    it.lab.apps.remove_pod("slow")


def committed_and_down(it):
    it.install(post_reboot_hook=it.receiver.url)
    it.node.go_down_for_reboot()
    it.swap()
    it.node.boot()
    wait_for("the hook that is owed", lambda: it.receiver.deliveries)


def restoring(it):
    it.install()
    it.node.go_down_for_reboot()
    it.node.set_reports_boot(False)
    it.node.boot()
    it.node.wait_for_reason("Restoring")
    it.swap()
    it.assert_holds_its_slot()
    assert it.node.cordoned
    it.node.set_reports_boot(True)


def cooling(it):
    it.receiver.answer_with(409)
    it.install(post_reboot_hook=it.receiver.url)
    it.node.require_reboot()
    wait_for("the hook", lambda: it.receiver.deliveries)
    it.swap()
    tries = len(it.receiver.deliveries)
    wait_for("the hook to be asked again", lambda: len(it.receiver.deliveries) > tries)
    it.assert_holds_its_slot()
    it.receiver.answer_with(200)


def rolling_back(it):
    def changes_the_node(call):
        return call.is_write and call.path.partition("?")[0] == it.node.path

    it.install()
    start_stuck_drain(it.lab, it.node)
    undoing = it.node.proxy.inject(faults.hang, changes_the_node)
    it.node.label({records.HOLD: "true"})
    wait_for("the rollback to begin", lambda: undoing.hits)
    assert it.node.cordoned
    it.swap()
    wait_for("the rollback to end", lambda: not it.node.in_cycle and not it.lab.holders())
    it.node.sentinel.unlink()
    it.node.wait_for_reason("NotRequired")
    it.node.label({records.HOLD: None})


PHASES = [
    waiting,
    holding_a_slot_before_the_cordon,
    draining,
    committed_and_down,
    restoring,
    cooling,
    rolling_back,
]


@pytest.mark.slow
@pytest.mark.parametrize("versions", [("released", "new"), ("new", "released")], ids="-to-".join)
@pytest.mark.parametrize("phase", PHASES)
def test_a_cycle_survives_a_swap(lab, receiver, release, phase, versions):
    it = Swap(lab, receiver, release, *versions)
    node = it.node
    looks = {node: look_of(node)}
    phase(it)

    reboots = 0 if phase is rolling_back else 1
    if reboots:
        assert_reboots_safely(node)
    if phase is cooling and versions == ("new", "released"):
        # The release does not know of what now outlasts the uncordon. The manual has this step.
        kept = json.loads(node.annotations[records.KEPT])
        node.annotate({**kept["annotations"], records.KEPT: None})
    assert_ends_as_it_began(lab, looks)
    assert node.reboots == len(node.requests) == reboots
    assert lab.timeline.cordons(node.name) == 1


def booted_into_a_broken_pod(it):
    it.node.go_down_for_reboot()
    it.swap()
    it.node.boot()


def waiting_for_a_broken_pod(it):
    it.node.require_reboot()
    it.node.wait_for_reason("Cooling", "/cni-")
    it.swap()


def draining_before_a_broken_pod(it):
    start_stuck_drain(it.lab, it.node)
    it.swap()
    it.lab.apps.remove_pod("slow")


@pytest.mark.slow
@pytest.mark.parametrize(
    "phase", [draining_before_a_broken_pod, booted_into_a_broken_pod, waiting_for_a_broken_pod]
)
def test_a_cycle_that_began_with_no_baseline_is_judged_by_its_pods(lab, receiver, release, phase):
    it = Swap(lab, receiver, release, "released", "new")
    lab.apps.daemonset("cni", nodes=1)
    it.node.update_breaks = {"cni"}
    it.install()
    phase(it)

    it.node.wait_for_reason("Cooling", "/cni-")
    wait_for("the new agent", lambda: it.node.metric("rota_phase", phase="cooling"))
    stays("holding the slot", lambda: lab.holders() == [it.node.name])
    it.node.set_app_ready("cni", True)
    assert_all_pass(lab, it.node)


@pytest.mark.slow
@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_mixed_fleet_keeps_to_its_concurrency(lab, release, concurrency):
    nodes = lab.add_nodes(4, labels={"lb": "on"})
    looks = {node: look_of(node) for node in nodes}
    for node in nodes[::2]:
        node.binary = release.agent
    for node in nodes:
        lab.apps.pod(f"web-{node.name}", node.name, annotations={"lab/stop-seconds": "1"})
    lab.install(concurrency=concurrency, **CHANGES)
    for node in nodes:
        node.wait_until_serving()
    for node in nodes:
        node.require_reboot()

    assert_reboots_safely(*nodes)
    assert_ends_as_it_began(lab, looks)
    assert lab.timeline.most_cordoned() <= concurrency
    assert lab.timeline.most_holders() <= concurrency


def test_a_released_agent_is_not_starved_by_nodes_that_keep_trying(lab, release):
    *looping, old = lab.add_nodes(3)
    old.binary = release.agent
    for node in looping:
        node.sentinel_survives = True
        node.require_reboot()
    lab.install(max_consecutive_reboots=0)
    wait_for("the queue to be busy", lambda: len(lab.reboot_order()) >= 2)
    old.require_reboot()
    assert_reboots_safely(old)
    assert lab.timeline.most_cordoned() == 1
