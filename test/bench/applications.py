"""Drains of nodes whose pods have controllers and budgets: their speed, and what stays up."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median
from typing import NamedTuple

from lab import Lab, Node, wait_for
from lab.api import Informer, Json
from lab.availability import Availability, is_serving
from lab.workloads import asking

from .drain import evict_all
from .harness import PATIENCE_SECONDS, Contender, Deletions, PeakMemory, Setup, cordon_times, say
from .report import mib, seconds, table, target, times

START_SECONDS = 10
BUDGETED_PODS = 10
ROLLOUT_NODES = 8


def _wait_until_serving(lab: Lab, count: int) -> None:
    def serving() -> int:
        pods = lab.kubelet.pods.objects()
        return sum(
            is_serving(pod) for pod in pods if pod["metadata"]["namespace"] == lab.apps.namespace
        )

    lab.kubelet.pods.catch_up()
    wait_for(f"{count} Ready pods", lambda: serving() == count, PATIENCE_SECONDS)


def _fill(lab: Lab, node: Node, other: Node, pods: int, workloads: int) -> None:
    """Puts that many pods on the node, in Deployments that each have one more on the other."""
    for kind in ("deployments", "replicasets"):
        lab.api.delete(f"/apis/apps/v1/namespaces/{lab.apps.namespace}/{kind}")
    path = f"/api/v1/namespaces/{lab.apps.namespace}/pods?labelSelector=pod-template-hash"
    lab.api.delete(path, gracePeriodSeconds=0)
    node.cordon(True)
    paths = [lab.apps.deployment(f"app-{time.time_ns()}", 1, wait=False) for _ in range(workloads)]
    _wait_until_serving(lab, workloads)
    other.cordon(True)
    node.cordon(False)
    for number, path in enumerate(paths):
        lab.api.patch(path, {"spec": {"replicas": 1 + len(range(number, pods, workloads))}})
    _wait_until_serving(lab, workloads + pods)
    other.cordon(False)
    wait_for(
        "the controllers to catch up",
        lambda: all(
            it["status"].get("readyReplicas") == it["spec"]["replicas"]
            for it in map(lab.api.get, paths)
        ),
        PATIENCE_SECONDS,
    )


class Drained(NamedTuple):
    took: float
    requests: int
    mib: float


def _drain(lab: Lab, node: Node) -> Drained:
    """Requests are those for pods, budgets and Deployments, until the reboot is asked for."""
    deletions, asked = Deletions(lab, node), len(node.requests)
    node.comes_back, node.shutdown_seconds = False, 1
    with PeakMemory(node) as peak:
        node.require_reboot()
        wait_for("the reboot", lambda: len(node.requests) > asked, PATIENCE_SECONDS)
    start, end = cordon_times(lab, node.name)[-1], deletions.wait_for_last()
    resources = ("pods", "poddisruptionbudgets", "deployments")
    requests = [
        r
        for r in lab.audit.requests(node.name)
        if start - 0.05 < r.at < node.requests[-1].at and r.resource in resources
    ]
    say(f"{seconds(end - start)}, {len(requests)} requests, {mib(peak.mib)}")
    return Drained(end - start, len(requests), peak.mib)


def _boot(node: Node) -> None:
    node.wait_until_down()
    node.boot()
    node.wait_until_done(node.reboots)


def _evict_bare(lab: Lab, node: Node) -> float:
    deletions = Deletions(lab, node)
    node.cordon(True)
    start = evict_all(lab, node)
    return deletions.wait_for_last() - start


def _add_crowd(lab: Lab, pods: int) -> None:
    """In the namespace that is drained, ten pods to a budget."""

    def add(number: int) -> None:
        app = f"crowd-{number // 10}"
        lab.api.create(lab.apps.pod_manifest(f"crowd-{number}", "elsewhere", app))

    say(f"adding {pods} pods")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(pods)))
    for number in range(pods // 10):
        lab.apps.budget(f"crowd-{number}", wait=False, maxUnavailable=1)
    path = f"/apis/policy/v1/namespaces/{lab.apps.namespace}/poddisruptionbudgets"
    budgets = Informer(lab.api, path, lambda _budget, _deleted: None)
    budgets.catch_up()
    wait_for(
        "the controllers to catch up",
        lambda: all(budget["status"].get("conditions") for budget in budgets.objects()),
        PATIENCE_SECONDS,
    )
    budgets.stop()


def _pairs(setup: Setup, lab: Lab, node: Node, other: Node) -> list[tuple[float, Drained]]:
    """Of bare evictions and of rota's drain."""
    pairs = []
    for _ in range(setup.sizes.drain_rounds):
        _fill(lab, node, other, setup.sizes.drain_pods, setup.sizes.workloads)
        bare = _evict_bare(lab, node)
        say(f"bare: {seconds(bare)}")
        _fill(lab, node, other, setup.sizes.drain_pods, setup.sizes.workloads)
        pairs.append((bare, _drain(lab, node)))
        _boot(node)
    return pairs


def measure_deployments(setup: Setup) -> str:
    pods, workloads, crowd = setup.sizes.drain_pods, setup.sizes.workloads, setup.sizes.crowd_pods
    with setup.rota.lab() as lab:
        node, other = lab.add_nodes(2)
        lab.install(period="100ms")
        _fill(lab, node, other, pods // 10, workloads // 10)
        small = _drain(lab, node)
        _boot(node)
        _fill(lab, node, other, 2 * pods, 2 * workloads)
        large = _drain(lab, node)
        _boot(node)
        runs = [_pairs(setup, lab, node, other)]
        _add_crowd(lab, crowd)
        runs.append(_pairs(setup, lab, node, other))

    peer = ""
    if setup.peer:
        with setup.peer.lab() as lab:
            node, other = lab.add_nodes(2)
            lab.install(period="10s")
            _fill(lab, node, other, pods, workloads)
            peer = seconds(_drain(lab, node).took)

    ratios = [median(ours.took / bare for bare, ours in pairs) for pairs in runs]
    requests = [max(ours.requests for _, ours in pairs) for pairs in runs]
    memory = [round(max(ours.mib for _, ours in pairs), 1) for pairs in runs]
    return table(
        [
            f"{pods} pods of {workloads} Deployments",
            "Alone",
            f"Beside {crowd:,} pods and {crowd // 10:,} budgets",
            "Target",
        ],
        ["Bare evictions, median", *(seconds(median(b for b, _ in pairs)) for pairs in runs), ""],
        ["rota, median", *(seconds(median(d.took for _, d in pairs)) for pairs in runs), ""],
        [
            f"Their ratio, median of {len(runs[0])} pairs",
            *map(times, ratios),
            f"{target('1.25x', ratios[0] <= 1.25)}; {target('1.5x', ratios[1] <= 1.5)}",
        ],
        ["kured, once", peer, "", ""],
        ["Requests beside the evictions, at most", *requests, ""],
        ["At a tenth of the size", small.requests, "", ""],
        [
            "At twice the size",
            large.requests,
            "",
            target("no growth", large.requests <= requests[0]),
        ],
        ["Peak anonymous memory", *map(mib, memory), target("no more", memory[1] <= memory[0])],
    )


def measure_evictions(setup: Setup) -> str:
    replicas = 4
    pods = setup.sizes.workloads * replicas
    with setup.rota.lab() as lab:
        nodes = lab.add_nodes(ROLLOUT_NODES)
        for node in nodes:
            node.offer(cpu="8", memory="16Gi")
        for number in range(setup.sizes.workloads):
            size = asking(cpu=f"{100 * (1 + number % 4)}m", memory=f"{256 * (1 + number % 3)}Mi")
            lab.apps.deployment(
                f"app-{number}", replicas, {"lab/start-seconds": "1"}, wait=False, **size
            )
        _wait_until_serving(lab, pods)
        lab.install()
        for node in nodes:
            node.require_reboot()
        for node in nodes:
            node.wait_until_done(timeout=PATIENCE_SECONDS)
        evicted = sum(
            r.resource == "pods/eviction" and r.status == 201 for r in lab.audit.requests()
        )
    return table(
        [f"{pods} pods on {ROLLOUT_NODES} nodes", "Measured", "Target"],
        ["Evictions a pod", f"{evicted / pods:.2f}", target("under 1.25", evicted < 1.25 * pods)],
    )


def _time_until_budget_is_used(setup: Setup, contender: Contender) -> float:
    opened: list[float] = []
    allowed = [1]

    def note(budget: Json, _deleted: bool) -> None:
        allowed.append(budget["status"]["disruptionsAllowed"])
        if allowed[-2] == 0 < allowed[-1]:
            opened.append(time.time())

    with contender.lab() as lab:
        node = lab.add_node()
        lab.apps.deployment("web", BUDGETED_PODS, {"lab/start-seconds": "0.7"})
        path = lab.apps.budget("web", maxUnavailable=1)
        budgets = Informer(lab.api, path.rpartition("/")[0], note)
        lab.add_node()
        lab.install(period="10s")
        node.require_reboot()
        wait_for("the reboot", lambda: node.requests, PATIENCE_SECONDS)
        budgets.stop()
        accepted = [
            r.at for r in lab.audit.requests() if r.resource == "pods/eviction" and r.status == 201
        ]
    return median(used - at for at, used in zip(opened, accepted[1:], strict=False))


def _seconds_down(setup: Setup, contender: Contender) -> float:
    with contender.lab() as lab:
        nodes = lab.add_nodes(3)
        for number in range(setup.sizes.workloads):
            lab.apps.deployment(
                f"app-{number}", 2, {"lab/start-seconds": str(START_SECONDS)}, wait=False
            )
        _wait_until_serving(lab, 2 * setup.sizes.workloads)
        with closing(Availability(lab.api, lab.apps.namespace)) as availability:
            for node in nodes:
                node.require_reboot()
            lab.install(period="10s")
            wait_for(
                "the last reboot", lambda: len(lab.reboot_order()) == len(nodes), PATIENCE_SECONDS
            )
            _wait_until_serving(lab, 2 * setup.sizes.workloads)
            return availability.seconds_down()


def measure_availability(setup: Setup) -> str:
    def row(measure: Callable[[Setup, Contender], float], goal: str, most: float) -> list[str]:
        found = []
        for contender in (setup.rota, setup.peer):
            found.append(measure(setup, contender) if contender else None)
            say(f"{contender and contender.name}: {found[-1]}")
        texts = ["" if value is None else seconds(value) if value else "0" for value in found]
        return [*texts, target(goal, found[0] is not None and found[0] <= most)]

    return table(
        ["", "rota", "kured", "Target"],
        [
            "From a budget allowing an eviction to that eviction, median",
            *row(_time_until_budget_is_used, "100 ms", 0.1),
        ],
        ["Time with no Ready replica, summed over the workloads", *row(_seconds_down, "0", 0)],
    )
