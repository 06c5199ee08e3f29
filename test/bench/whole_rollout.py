"""A rollout with slow boots, against the least time that they and the pods' starts allow."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from lab import Lab, Node, wait_for

from .harness import PATIENCE_SECONDS, Setup, cordon_times, say
from .report import mib, seconds, table, target, times

PERIODS = {"1m (the default)": 60, "10s": 10}
WORKLOADS = 10


class Run(NamedTuple):
    """The times are in seconds from the sentinels' creation."""

    first_cordon: float
    took: float
    least: float
    memory: float


def _add_applications(lab: Lab, pods: int, start_seconds: float) -> None:
    names, replicas = [f"app-{number}" for number in range(WORKLOADS)], pods // WORKLOADS
    for name in names:
        lab.apps.deployment(name, replicas, {"lab/start-seconds": str(start_seconds)}, wait=False)
    wait_for(
        "the applications",
        lambda: all(lab.apps.ready(name) == replicas for name in names),
        PATIENCE_SECONDS,
    )


def _start_pods_after_each_boot(nodes: list[Node], delay: float) -> float:
    """Returns the most anonymous memory that an agent had when it asked for its reboot."""
    waiting, memory = set(nodes), 0.0
    while waiting:
        node = wait_for(
            "the next turn",
            lambda: next((n for n in waiting if n.requests), None),
            PATIENCE_SECONDS,
        )
        memory = max(memory, node.memory_mib("RssAnon"))
        wait_for("its boot", lambda: node.reboots, PATIENCE_SECONDS)  # noqa: B023
        time.sleep(delay)
        node.set_app_ready("network", True)
        waiting.remove(node)
    return memory


def _roll_out(setup: Setup, period: int) -> Run:
    count, boot = setup.sizes.rollout_nodes, setup.sizes.boot_seconds
    with setup.rota.lab() as lab:
        nodes = lab.add_nodes(count, agent=False)
        lab.apps.daemonset("network", count)
        for node in nodes:
            node.shutdown_seconds, node.boot_seconds, node.update_breaks = 1, boot - 1, {"network"}
        _add_applications(lab, count * setup.sizes.rollout_pods, boot / 6)
        lab.install(period=f"{period}s")
        # Nodes have booted at different times, so their checks are spread over the period.
        for node in nodes:
            node.start_agent()
            time.sleep(period / count / (2 if node is nodes[-1] else 1))

        say(f"--period={period}s")
        start = time.time()
        for node in nodes:
            node.require_reboot()
        memory = _start_pods_after_each_boot(nodes, boot / 6)
        for node in nodes:
            node.wait_until_done(timeout=PATIENCE_SECONDS)
        took = time.time() - start
        assert all(node.requests[0].was_safe and node.verdict == "passed" for node in nodes)
        memory = max(memory, *(node.memory_mib("RssAnon") for node in nodes))
        first = min(cordon_times(lab, node.name)[0] for node in nodes)
        return Run(first - start, took, count * (boot + boot / 6), memory)


def measure(setup: Setup) -> str:
    # Side by side, each on its own control plane: both spend nearly all their time waiting.
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda period: _roll_out(setup, period), PERIODS.values()))
    memory = max(run.memory for run in runs)
    return table(
        ["`--period`", *PERIODS, "Target"],
        ["First cordon", *(seconds(run.first_cordon) for run in runs), ""],
        ["Whole rollout", *(seconds(run.took) for run in runs), ""],
        [
            f"Of the least possible, {seconds(runs[0].least)}",
            *(times(run.took / run.least) for run in runs),
            target("1.10x", all(run.took <= 1.1 * run.least for run in runs)),
        ],
        ["Anonymous memory", *(mib(run.memory) for run in runs), target("3 MiB", memory <= 3)],
    )
