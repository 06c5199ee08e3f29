"""Drains of a full node and of an oversized one."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple

from lab import Lab, Node, records, wait_for

from .harness import (
    PATIENCE_SECONDS,
    Deletions,
    PeakMemory,
    Setup,
    add_pods,
    cordon_times,
    cpu_seconds,
    say,
)
from .report import mib, seconds, table, target, times

# Each of these empties the node, and returns when it began.
Drainer = Callable[[Lab, Node], float]


def _by_rota(lab: Lab, node: Node) -> float:
    reboots = node.reboots + 1
    node.label({records.REQUESTED: "true"})
    wait_for("the reboot", lambda: node.reboots == reboots, PATIENCE_SECONDS)
    node.wait_until_done(reboots)
    return cordon_times(lab, node.name)[-2]


def _by_kubectl(lab: Lab, node: Node) -> float:
    lab.plane.kubectl("drain", node.name, "--force", "--ignore-daemonsets")
    node.cordon(False)
    return cordon_times(lab, node.name)[-2]


def evict_all(lab: Lab, node: Node) -> float:
    def evict(name: str) -> None:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/{lab.apps.namespace}/pods/{name}/eviction"
        lab.api.request("POST", path, eviction)

    names = node.pods()
    start = time.time()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(evict, names))
    return start


def measure_full(setup: Setup) -> str:
    drainers: dict[str, Drainer] = {
        "Bare evictions, 8 at a time": evict_all,
        "rota": _by_rota,
        "`kubectl drain`": _by_kubectl,
    }
    samples: dict[str, list[float]] = {name: [] for name in drainers}
    with setup.rota.lab() as lab:
        node = lab.add_node()
        lab.install()
        for _ in range(setup.sizes.drain_rounds):
            for name, drainer in drainers.items():
                add_pods(lab, node, setup.sizes.drain_pods)
                deletions = Deletions(lab, node)
                start = drainer(lab, node)
                samples[name].append(deletions.wait_for_last() - start)
                say(f"{name}: {seconds(samples[name][-1])}")

    floor = median(next(iter(samples.values())))
    return table(
        [f"{setup.sizes.drain_pods} pods", "Median", "Range", "Of bare evictions", "Target"],
        *(
            [
                name,
                seconds(median(found)),
                f"{seconds(min(found))} to {seconds(max(found))}",
                times(median(found) / floor),
                target("1.25x", median(found) <= 1.25 * floor) if name == "rota" else "",
            ]
            for name, found in samples.items()
        ),
    )


class LargeDrain(NamedTuple):
    took: float
    agent_cpu: float
    mib_before: float
    mib_peak: float
    mib_after: float


def _drain_large(setup: Setup, count: int) -> LargeDrain:
    with setup.rota.lab() as lab:
        node = lab.add_node()
        node.obeys_reboot = False  # So that the same process can be seen afterwards.
        add_pods(lab, node, count, padding=18_500)
        lab.install()
        node.wait_for_reason("NotRequired")
        before, cpu_before = node.memory_mib("RssAnon"), cpu_seconds(node.agent.sandbox.pid)
        with PeakMemory(node) as peak:
            node.label({records.REQUESTED: "true"})
            node.wait_for_reason("Rebooting", timeout=PATIENCE_SECONDS)
            time.sleep(2)
        took = node.requests[0].at - cordon_times(lab, node.name)[0]
        say(f"{count} pods of 20 KB: {seconds(took)}")
        cpu = cpu_seconds(node.agent.sandbox.pid) - cpu_before
        return LargeDrain(took, cpu, before, peak.mib, node.memory_mib("RssAnon"))


def measure_large(setup: Setup) -> str:
    counts = [setup.sizes.large_pods // share for share in (10, 2, 1)]
    rounds = [[_drain_large(setup, n) for n in counts] for _ in range(setup.sizes.drain_rounds)]
    runs = list(zip(*rounds, strict=True))
    medians = [LargeDrain(*map(median, zip(*found, strict=True))) for found in runs]
    per_pod = [each.took / count for each, count in zip(medians, counts, strict=True)]
    peaks = [max(each.mib_peak for each in found) for found in runs]
    return table(
        ["Pods of 20 KB", *(f"{count:,}" for count in counts), "Target"],
        ["Drain", *(seconds(each.took) for each in medians), ""],
        [
            "Per pod",
            *(f"{each * 1000:.1f} ms" for each in per_pod),
            target("no growth", per_pod[-1] <= per_pod[0]),
        ],
        ["The agent's CPU time", *(seconds(each.agent_cpu) for each in medians), ""],
        ["Anonymous memory before", *(mib(each.mib_before) for each in medians), ""],
        ["At its highest", *map(mib, peaks), target("16 MiB", max(peaks) < 16)],
        ["After", *(mib(each.mib_after) for each in medians), ""],
    )
