"""A rollout with slow boots, against the least time that they and the pods' starts allow."""

import time
from concurrent.futures import ThreadPoolExecutor

from lab import Node, wait_for

from .harness import PATIENCE_SECONDS, Setup, add_pods, cordon_times, say
from .report import seconds, table, target, times

PERIODS = {"1m (the default)": 60, "10s": 10}


def _start_pods_after_each_boot(nodes: list[Node], delay: float) -> None:
    waiting = set(nodes)
    while waiting:
        node = wait_for(
            "the next boot", lambda: next((n for n in waiting if n.reboots), None), PATIENCE_SECONDS
        )
        time.sleep(delay)
        node.set_app_ready("network", True)
        waiting.remove(node)


def _roll_out(setup: Setup, period: int) -> tuple[float, float, float]:
    """The seconds from the sentinels to the first cordon, to the end, and the least possible."""
    count, boot = setup.sizes.rollout_nodes, setup.sizes.boot_seconds
    with setup.rota.lab() as lab:
        nodes = lab.add_nodes(count, agent=False)
        lab.apps.daemonset("network", count)
        for node in nodes:
            node.shutdown_seconds, node.boot_seconds, node.update_breaks = 1, boot - 1, {"network"}
            add_pods(lab, node, setup.sizes.rollout_pods)
        lab.install(period=f"{period}s")
        # Nodes have booted at different times, so their checks are spread over the period.
        for node in nodes:
            node.start_agent()
            time.sleep(period / count / (2 if node is nodes[-1] else 1))

        say(f"--period={period}s")
        start = time.time()
        for node in nodes:
            node.require_reboot()
        _start_pods_after_each_boot(nodes, boot / 6)
        for node in nodes:
            node.wait_until_done(timeout=PATIENCE_SECONDS)
        took = time.time() - start
        assert all(node.requests[0].was_safe for node in nodes)
        first = min(cordon_times(lab, node.name)[0] for node in nodes)
        return first - start, took, count * (boot + boot / 6)


def measure(setup: Setup) -> str:
    # Side by side, each on its own control plane: both spend nearly all their time waiting.
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda period: _roll_out(setup, period), PERIODS.values()))
    return table(
        ["`--period`", "First cordon", "Whole rollout", "Least possible", "Ratio", "Target"],
        *(
            [
                name,
                *map(seconds, (first, took, least)),
                times(took / least),
                target("1.05x", took <= 1.05 * least),
            ]
            for name, (first, took, least) in zip(PERIODS, runs, strict=True)
        ),
    )
