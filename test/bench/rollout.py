"""What an agent adds to a rollout of a few nodes, and what it costs each of them."""

import itertools
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from lab import Lab, Node, wait_for

from . import chart
from .harness import (
    PATIENCE_SECONDS,
    Contender,
    Setup,
    add_pods,
    cordon_times,
    occupy_the_lock,
    say,
)
from .report import mib, seconds, table, target, times


class Turn(NamedTuple):
    cordoned: float
    requested: float
    agent_started: float
    uncordoned: float


@dataclass
class Rollout:
    turns: list[Turn]
    requests: float
    resident: float
    anonymous: float

    @property
    def restore(self) -> float:
        return median(turn.uncordoned - turn.agent_started for turn in self.turns)

    @property
    def handoff(self) -> float:
        return median(b.cordoned - a.uncordoned for a, b in itertools.pairwise(self.turns))

    @property
    def drain(self) -> float:
        return median(turn.requested - turn.cordoned for turn in self.turns)

    @property
    def total(self) -> float:
        return self.restore + self.handoff + self.drain


def _wait_for_all(nodes: list[Node], reason: str, kureds_words: str) -> None:
    def says_so(node: Node) -> bool:
        return bool(node.log_lines(kureds_words)) or node.reason == reason

    wait_for(f"every node to say {reason}", lambda: all(map(says_so, nodes)), PATIENCE_SECONDS)


def _memory_at_each_request(nodes: list[Node]) -> list[tuple[float, float]]:
    """That is when the process has done all that it will do."""
    found: dict[Node, tuple[float, float]] = {}
    while len(found) < len(nodes):
        node = wait_for(
            "the next reboot",
            lambda: next((n for n in nodes if n.requests and n not in found), None),
            PATIENCE_SECONDS,
        )
        found[node] = node.memory_mib("VmRSS"), node.memory_mib("RssAnon")
    return list(found.values())


def _turn(lab: Lab, node: Node) -> Turn:
    cordoned, uncordoned = cordon_times(lab, node.name)
    assert node.requests[0].was_safe
    return Turn(cordoned, node.requests[0].at, node.agent_starts[-1], uncordoned)


def _roll_out(setup: Setup, contender: Contender, period: str, needed_at_start: bool) -> Rollout:
    say(f"{contender.name}, --period={period}")
    with contender.lab() as lab:
        nodes = lab.add_nodes(setup.sizes.rollout_nodes, agent=False, needs_reboot=needed_at_start)
        for node in nodes:
            node.shutdown_seconds = 1
            add_pods(lab, node, setup.sizes.rollout_pods)
        lab.install(period=period)
        occupy_the_lock(lab)
        for node in nodes:
            node.start_agent()
        if not needed_at_start:
            _wait_for_all(nodes, "NotRequired", "Reboot not required")
        start = time.time()
        for node in nodes:
            node.require_reboot()
        _wait_for_all(nodes, "WaitingForLock", "Lock already held")

        lab.set_lock(None)
        memory = _memory_at_each_request(nodes)
        for node in nodes:
            node.wait_until_done(timeout=PATIENCE_SECONDS)
        time.sleep(2)  # For the last Events and status.

        counted = [
            r for r in lab.audit.requests() if r.at > start and r.resource != "pods/eviction"
        ]
        kinds = Counter(f"{r.verb} {r.resource}" for r in counted)
        say(", ".join(f"{kind} {n / len(nodes):g}" for kind, n in kinds.most_common()))
        return Rollout(
            turns=sorted(_turn(lab, node) for node in nodes),
            requests=len(counted) / len(nodes),
            resident=median(resident for resident, _ in memory),
            anonymous=median(anonymous for _, anonymous in memory),
        )


def measure(setup: Setup) -> str:
    ours = _roll_out(setup, setup.rota, "10s", needed_at_start=False)
    hourly = _roll_out(setup, setup.rota, "1h", needed_at_start=True)
    theirs = _roll_out(setup, setup.peer, "10s", needed_at_start=False) if setup.peer else None

    def row(
        title: str, value: float, peer: float | None, show: Callable[[float], str], goal: str
    ) -> list[str]:
        return [
            title,
            show(value),
            *([show(peer), times(peer / value)] if peer else ["", ""]),
            goal,
        ]

    def speed(title: str, field: str, factor: int, rollout: Rollout = ours) -> list[str]:
        value, peer = getattr(rollout, field), getattr(theirs, field, None)
        return row(
            title, value, peer, seconds, target(f"{factor}x", peer and peer / value >= factor)
        )

    def cost(title: str, field: str, limit: float, show: Callable[[float], str]) -> list[str]:
        value, peer = getattr(ours, field), getattr(theirs, field, None)
        return row(title, value, peer, show, target(show(limit), value <= limit))

    rollouts = {"rota": ours.turns} | ({"kured": theirs.turns} if theirs else {})
    (setup.output / "timeline.svg").write_text(chart.timeline(rollouts))
    return table(
        [f"Per node, of {setup.sizes.rollout_nodes}", "rota", "kured", "Ratio", "Target"],
        speed("Agent start after boot to uncordon", "restore", 200),
        speed("Uncordon to the next node's cordon", "handoff", 5),
        speed("The same, with rota at `--period=1h`", "handoff", 5, hourly),
        speed(f"Cordon to reboot request, {setup.sizes.rollout_pods} pods", "drain", 8),
        speed("The three together", "total", 40),
        row(
            "The same, with kured's first row taken as zero",
            ours.total,
            theirs.handoff + theirs.drain if theirs else None,
            seconds,
            "",
        ),
        cost("Resident memory", "resident", 9, mib),
        cost("Of it anonymous", "anonymous", 3, mib),
        cost("Requests, evictions aside", "requests", 40, lambda count: f"{count:.0f}"),
    )
