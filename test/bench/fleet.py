"""What a handoff costs when a whole fleet waits."""

import itertools
import json
import random
import re
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from statistics import median

from lab import Lab, Node, records, wait_for
from lab.prometheus import Prometheus
from lab.servers import run

from .harness import PATIENCE_SECONDS, Setup, cordon_times, cpu_seconds, occupy_the_lock, say
from .report import seconds, table, target

ALERT_SECONDS = 15
# By then each waiter has had its first look at the gates, and has learnt how long the queue is.
SETTLE_SECONDS = 60
BOOT_SECONDS = 20, 40


@dataclass
class Handoff:
    """Times are medians and counts are means, but where the name says otherwise."""

    after_release: float = 0
    after_uncordon: float = 0
    longest: float = 0
    failed_writes: float = 0
    requests: float = 0
    checks: float = 0
    queries: float = 0
    server_cpu: float = 0
    watch_bytes: float = 0
    alert_queries: int = 0
    alert_writes: int = 0
    dead_coordinator: float = 0


def _queries(prometheus: Prometheus) -> int:
    lines = prometheus.ask("/metrics")[1].decode().splitlines()
    pattern = re.compile(r'prometheus_http_requests_total\{.*"/api/v1/query"\} (\d+)')
    return sum(int(found[1]) for found in map(pattern.fullmatch, lines) if found)


def _bytes_received(lab: Lab) -> Counter[int]:
    """From the API server, by process. Its own metrics leave out watches of metadata."""
    server = f"{lab.plane.host}:{lab.plane.port}"
    sockets = run("ss", "--tcp", "--info", "--processes", "--oneline", "dst", server)
    received: Counter[int] = Counter()
    for pid, count in re.findall(r"pid=(\d+).*bytes_received:(\d+)", sockets):
        received[int(pid)] += int(count)
    return received


def _start_waiting(lab: Lab, nodes: list[Node], **configuration: object) -> None:
    say(f"starting {len(nodes)} agents")
    lab.install({}, period="", **configuration)
    occupy_the_lock(lab, slots=int(str(configuration.get("concurrency", 1))))
    for node in nodes:
        node.start_agent()

    def waiting() -> int:
        conditions = map(records.condition, lab.timeline.latest())
        return sum(condition.get("reason") == "WaitingForLock" for condition in conditions)

    wait_for("all to wait", lambda: waiting() == len(nodes), PATIENCE_SECONDS)
    time.sleep(SETTLE_SECONDS)


def _wait_for_request(node: Node) -> float:
    return wait_for(f"{node.name}'s turn", lambda: node.requests, PATIENCE_SECONDS)[0].at


def _wait_until_down(node: Node) -> None:
    _wait_for_request(node)
    node.wait_until_down()


def _release_times(lab: Lab) -> dict[str, float]:
    released = {}
    for before, after in itertools.pairwise(lab.timeline.daemonsets()):
        for name in set(records.holders(before.item)) - set(records.holders(after.item)):
            released[name] = after.at
    return released


def _time(lab: Lab, prometheus: Prometheus, nodes: list[Node], found: Handoff) -> None:
    """From the first's reboot request to the last's is a whole number of turns."""
    count = len(nodes) - 1
    nodes[-1].comes_back = False
    lab.set_lock(None)
    start = _wait_for_request(nodes[0])
    queries, cpu = _queries(prometheus), cpu_seconds(lab.plane.api_server.pid)
    end = _wait_for_request(nodes[-1])
    found.queries = (_queries(prometheus) - queries) / count
    found.server_cpu = (cpu_seconds(lab.plane.api_server.pid) - cpu) / count

    released = _release_times(lab)
    spans = {node: cordon_times(lab, node.name) for node in nodes}
    gaps = [spans[b][0] - released[a.name] for a, b in itertools.pairwise(nodes)]
    found.after_release, found.longest = median(gaps), max(gaps)
    found.after_uncordon = median(spans[b][0] - spans[a][1] for a, b in itertools.pairwise(nodes))
    requests = [request for request in lab.audit.requests() if start <= request.at < end]
    kinds = Counter(f"{r.verb} {r.resource} {r.status}" for r in requests)
    say(", ".join(f"{kind}: {n / count:g}" for kind, n in kinds.most_common()))
    found.failed_writes = sum(r.is_write and r.status >= 400 for r in requests) / count
    found.requests = len(requests) / count
    found.checks = sum(r.node not in {node.name for node in nodes} for r in requests) / count


def _count_bytes(lab: Lab, holder: Node, nodes: list[Node]) -> float:
    """The nodes that go have a proxy, which counts their watches. Of the others, all counts."""

    def total() -> tuple[int, Counter[int]]:
        return sum(node.proxy.watch_bytes for node in (holder, *nodes)), _bytes_received(lab)

    others = [node for node in lab.nodes.values() if node not in (holder, *nodes)]
    _wait_until_down(holder)
    nodes[-1].comes_back = False
    proxied_before, received_before = total()
    holder.boot()
    _wait_until_down(nodes[-1])
    proxied, received = total()
    received -= received_before
    direct = sum(received[node.agent.sandbox.pid] for node in others)
    say(f"bytes: {proxied - proxied_before} to the nodes that went, {direct} to the others")
    return (proxied - proxied_before + direct) / len(nodes)


def _meet_an_alert(lab: Lab, prometheus: Prometheus, holder: Node, found: Handoff) -> None:
    prometheus.set_alerts(firing=["DiskFull"])
    start, before = time.time(), _queries(prometheus)
    holder.boot()
    time.sleep(ALERT_SECONDS)
    found.alert_queries = _queries(prometheus) - before
    found.alert_writes = sum(w.at > start and w.node != holder.name for w in lab.audit.writes())
    prometheus.set_alerts()


def _kill_the_coordinator(lab: Lab, holder: Node, following: Node) -> float:
    """Just after it has renewed its record, which is the worst moment."""
    _wait_until_down(holder)

    def renewed() -> object:
        return json.loads(lab.annotations()[records.COORDINATOR])["renewed"]

    before, coordinator = renewed(), lab.coordinator()
    assert coordinator
    wait_for("a renewal", lambda: renewed() != before)
    coordinator.stop_agent()
    start = time.time()
    holder.boot()
    _wait_for_request(following)
    return cordon_times(lab, following.name)[0] - start


def _run_fleet(setup: Setup, size: int) -> Handoff:
    count, found = setup.sizes.handoffs, Handoff()
    with setup.rota.lab() as lab, closing(Prometheus(lab.folder / "prometheus")) as prometheus:
        nodes = [
            lab.add_node(
                labels={records.PRIORITY: str(max(2 * count + 4 - number, 0))},
                needs_reboot=True,
                proxy=count < number <= 2 * count + 1,
                agent=False,
            )
            for number in range(size)
        ]
        _start_waiting(lab, nodes, prometheus_url=prometheus.url, alert_liveness_query="off")
        timed, (first, *counted) = nodes[: count + 1], nodes[count + 1 : 2 * count + 2]
        blocked, following = nodes[2 * count + 2 : 2 * count + 4]
        first.comes_back = blocked.comes_back = False
        say("handing off")
        _time(lab, prometheus, timed, found)
        _wait_until_down(timed[-1])
        timed[-1].boot()
        found.watch_bytes = _count_bytes(lab, first, counted)
        _meet_an_alert(lab, prometheus, counted[-1], found)
        found.dead_coordinator = _kill_the_coordinator(lab, blocked, following)
    return found


def _run_wide(setup: Setup) -> tuple[int, float]:
    """Gives the concurrency, and the failed writes for a handoff."""
    size = setup.sizes.fleets[-1]
    concurrency, draw = size // 10, random.Random(1)
    with setup.rota.lab() as lab:
        nodes = lab.add_nodes(size, agent=False, needs_reboot=True)
        for node in nodes:
            node.boot_seconds = draw.uniform(*BOOT_SECONDS)
        _start_waiting(lab, nodes, concurrency=concurrency)
        say(f"handing off, {concurrency} at once")
        start, count = time.time(), 4 * concurrency
        lab.set_lock(None)
        wait_for("the turns", lambda: len(lab.reboot_order()) >= count, PATIENCE_SECONDS)
        failed = [w.resource for w in lab.audit.writes() if w.at > start and w.status >= 400]
        say(f"failed writes: {Counter(failed)}")
    return concurrency, len(failed) / count


def measure_handoffs(setup: Setup) -> str:
    small, large = found = [_run_fleet(setup, size) for size in setup.sizes.fleets]
    concurrency, failed_when_wide = _run_wide(setup)
    return table(
        ["Per handoff", *(f"{size} agents" for size in setup.sizes.fleets), "Target"],
        [
            "Release to the next cordon, median",
            *(seconds(each.after_release) for each in found),
            target("150 ms", large.after_release <= 0.15),
        ],
        [f"Longest of {setup.sizes.handoffs}", *(seconds(each.longest) for each in found), ""],
        ["Uncordon to the next cordon, median", *(seconds(e.after_uncordon) for e in found), ""],
        [
            "Watch traffic to all agents",
            *(f"{each.watch_bytes / 1e3:.0f} kB" for each in found),
            target("100 kB", large.watch_bytes <= 100_000)
            + target("; 1.2x", large.watch_bytes <= 1.2 * small.watch_bytes),
        ],
        [
            "Requests",
            *(f"{each.requests:.1f}" for each in found),
            target("1.2x", large.requests <= 1.2 * small.requests),
        ],
        ["Of them, by waiters that did not go", *(f"{each.checks:.1f}" for each in found), ""],
        ["Of them, failed writes", *(f"{each.failed_writes:.1f}" for each in found), ""],
        [
            f"Failed writes at a concurrency of {concurrency}",
            "",
            f"{failed_when_wide:.2f}",
            target("1", failed_when_wide <= 1),
        ],
        ["Prometheus queries", *(f"{each.queries:.1f}" for each in found), ""],
        ["API server CPU", *(seconds(each.server_cpu) for each in found), ""],
        ["With an alert: Prometheus queries", *(each.alert_queries for each in found), ""],
        ["With an alert: writes by other nodes", *(each.alert_writes for each in found), ""],
        [
            "From the coordinator's death to the next cordon",
            *(seconds(each.dead_coordinator) for each in found),
            target("60 s", large.dead_coordinator <= 60),
        ],
    )
