"""What rota adds to a node's time under the cordon, when it installs an update."""

import random
from statistics import median

from lab import Lab, Node

from .harness import Deletions, Setup, add_pods, cordon_times, say
from .report import seconds, table, target

PODS = 20
ROUNDS_PER_DRAIN_ROUND = 3


def _own_time(lab: Lab, node: Node, reboots: bool) -> float:
    """All that is not the drain, the install or the boot."""
    installs, boots = len(node.installs) + 1, node.reboots + reboots
    add_pods(lab, node, PODS)
    deletions = Deletions(lab, node)
    # The agent polls the job, so its end has to fall anywhere between two polls.
    node.packages.install_seconds = 3 + random.random()
    node.packages.on_installed = node.require_reboot if reboots else lambda: None
    node.packages.published = {f"tool={installs}"}
    node.wait_until_updated(installs, boots)

    uncordoned = cordon_times(lab, node.name)[-1]
    boot = node.agent_starts[-1] - node.requests[-1].at if reboots else 0
    return uncordoned - deletions.wait_for_last() - node.packages.install_seconds - boot


def measure(setup: Setup) -> str:
    rows = []
    with setup.rota.lab() as lab:
        node = lab.add_node()
        lab.install(update_preset="apt", update_period="2s", canary_soak="0")
        for name, reboots in (("With no reboot", False), ("With a reboot", True)):
            rounds = range(ROUNDS_PER_DRAIN_ROUND * setup.sizes.drain_rounds)
            found = [_own_time(lab, node, reboots) for _ in rounds]
            say(f"{name}: {', '.join(map(seconds, found))}")
            rows.append(
                [name, seconds(median(found)), seconds(max(found)), target("2 s", max(found) <= 2)]
            )
    return table(["Beyond the drain, the install and the boot", "Median", "Most", "Target"], *rows)
