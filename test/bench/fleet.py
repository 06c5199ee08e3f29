"""What a handoff costs when a whole fleet waits, and what listing a large cluster costs."""

import itertools
import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from statistics import mean, median
from typing import NamedTuple

from lab import Lab, Node, records, wait_for
from lab.prometheus import Prometheus
from lab.servers import run

from .harness import (
    PATIENCE_SECONDS,
    PeakMemory,
    Setup,
    cordon_times,
    cpu_seconds,
    occupy_the_lock,
    say,
)
from .report import mib, seconds, table, target

ALERT_SECONDS = 15


@dataclass
class Handoff:
    """Times are the median and the longest; counts are means."""

    took: float
    longest: float
    failed_writes: float
    other_requests: float
    queries: float
    watch_bytes: float
    server_cpu: float


class Blocked(NamedTuple):
    queries: float
    writes: int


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


def _start_waiting(lab: Lab, prometheus: Prometheus, size: int) -> list[Node]:
    say(f"starting {size} agents")
    nodes = lab.add_nodes(size, agent=False, needs_reboot=True)
    lab.install(period="", prometheus_url=prometheus.url)
    occupy_the_lock(lab)
    for node in nodes:
        node.start_agent()

    def waiting() -> int:
        conditions = map(records.condition, lab.timeline.latest())
        return sum(condition.get("reason") == "WaitingForLock" for condition in conditions)

    wait_for("all to wait", lambda: waiting() == size, PATIENCE_SECONDS)
    time.sleep(6 + size / 30)  # For the first look at the gates, and for the controllers.
    return nodes


def _hand_off(lab: Lab, prometheus: Prometheus, nodes: list[Node], count: int) -> Handoff:
    def in_turn() -> list[Node]:
        return sorted((node for node in nodes if node.requests), key=lambda n: n.requests[0].at)

    def at_request(number: int) -> tuple[float, int, float]:
        wait_for(f"reboot {number}", lambda: len(in_turn()) >= number, PATIENCE_SECONDS)
        cpu = cpu_seconds(lab.plane.api_server.pid)
        return in_turn()[number - 1].requests[0].at, _queries(prometheus), cpu

    say("handing off")
    # Read outside the timed turns, which it would disturb. So it covers one turn more.
    received_before = _bytes_received(lab)
    lab.set_lock(None)
    # From one reboot request to a later one is a whole number of turns.
    start, queries_before, cpu_before = at_request(1)
    at_request(count)
    for node in nodes:
        node.comes_back = bool(node.requests)
    end, queries, cpu = at_request(count + 1)
    received = _bytes_received(lab) - received_before

    spans = [cordon_times(lab, node.name) for node in in_turn()]
    gaps = [b[0] - a[1] for a, b in itertools.pairwise(spans)]
    requests = [request for request in lab.audit.requests() if start <= request.at < end]
    kinds = Counter(f"{r.verb} {r.resource} {r.status}" for r in requests)
    say(", ".join(f"{kind}: {n / count:g}" for kind, n in kinds.most_common()))
    failed = sum(request.is_write and request.status >= 400 for request in requests)
    one_waiter = mean(received[node.agent.sandbox.pid] for node in nodes if not node.requests)
    mean_waiters = len(nodes) - (count + 1) / 2
    return Handoff(
        took=median(gaps),
        longest=max(gaps),
        failed_writes=failed / count,
        other_requests=(len(requests) - failed) / count,
        queries=(queries - queries_before) / count,
        watch_bytes=one_waiter * mean_waiters / (count + 1),
        server_cpu=(cpu - cpu_before) / count,
    )


def _hand_off_into_an_alert(lab: Lab, prometheus: Prometheus) -> Blocked:
    holder = lab.wait_for_one("the last node to be down", lambda node: not node.is_up)
    prometheus.set_alerts(firing=["DiskFull"])
    start, before = time.time(), _queries(prometheus)
    holder.boot()
    time.sleep(ALERT_SECONDS)
    writes = [w for w in lab.audit.writes() if w.at > start and w.node != holder.name]
    return Blocked(_queries(prometheus) - before, len(writes))


def _run_fleet(setup: Setup, size: int) -> tuple[Handoff, Blocked]:
    with setup.rota.lab() as lab, closing(Prometheus(lab.folder / "prometheus")) as prometheus:
        nodes = _start_waiting(lab, prometheus, size)
        handoff = _hand_off(lab, prometheus, nodes, setup.sizes.handoffs)
        return handoff, _hand_off_into_an_alert(lab, prometheus)


def _simulate(setup: Setup, size: int, fan_out_seconds: float) -> dict[str, float]:
    handoffs = min(setup.sizes.handoffs, size - 3)
    return dict(
        json.loads(run(setup.simulator, str(size), str(handoffs), f"{fan_out_seconds * 1e6:.0f}"))
    )


def _project(setup: Setup, small: Handoff, large: Handoff) -> str:
    """The simulator counts watch events. What one costs comes from the two real fleets."""
    fewest, most = setup.sizes.fleets[0], setup.sizes.fleets[-1]
    few_events, many_events = (_simulate(setup, size, 0)["watch_events"] for size in (fewest, most))
    cpu_each = max(large.server_cpu - small.server_cpu, 0) / (many_events - few_events)
    sizes = most, setup.sizes.cluster_nodes
    runs = [_simulate(setup, size, cpu_each) for size in sizes]
    events = [each["watch_events"] for each in runs]
    return table(
        [f"Simulated, at {cpu_each * 1e6:.0f} µs a watch event", *(f"{n:,} agents" for n in sizes)],
        ["Uncordon to the next cordon, median", *(seconds(each["seconds"]) for each in runs)],
        ["Failed writes", *(f"{each['failed_writes']:.1f}" for each in runs)],
        ["Prometheus queries", *(f"{each['queries']:.1f}" for each in runs)],
        ["Watch events", *(f"{n:,.0f}" for n in events)],
        ["Watch traffic", *(f"{large.watch_bytes * n / many_events / 1e6:.1f} MB" for n in events)],
        [
            "API server CPU",
            *(seconds(large.server_cpu + (n - many_events) * cpu_each) for n in events),
        ],
    )


def measure_handoffs(setup: Setup) -> str:
    found, blocked = zip(*(_run_fleet(setup, size) for size in setup.sizes.fleets), strict=True)
    small, large = found[0], found[-1]
    # Watches that happen to be renewed during the run count too.
    no_more = large.other_requests <= small.other_requests * 1.1
    measured = table(
        ["Per handoff", *(f"{size} agents" for size in setup.sizes.fleets), "Target"],
        [
            "Uncordon to the next cordon, median",
            *(seconds(each.took) for each in found),
            target("500 ms", large.took <= 0.5),
        ],
        [f"Longest of {setup.sizes.handoffs}", *(seconds(each.longest) for each in found), ""],
        [
            "Failed writes",
            *(f"{each.failed_writes:.1f}" for each in found),
            target("2", large.failed_writes <= 2),
        ],
        [
            "Prometheus queries",
            *(f"{each.queries:.1f}" for each in found),
            target("5", large.queries <= 5),
        ],
        [
            "Other requests",
            *(f"{each.other_requests:.1f}" for each in found),
            target("no growth, within 10%", no_more),
        ],
        ["Watch traffic", *(f"{each.watch_bytes / 1e6:.2f} MB" for each in found), ""],
        ["API server CPU", *(seconds(each.server_cpu) for each in found), ""],
        ["With an alert: Prometheus queries", *(each.queries for each in blocked), ""],
        ["With an alert: writes by waiters", *(each.writes for each in blocked), ""],
    )
    return f"{measured}\n{_project(setup, small, large)}"


def measure_listing(setup: Setup) -> str:
    rows = []
    images = [{"names": [f"example.com/{n}@sha256:{'0' * 64}"], "sizeBytes": n} for n in range(50)]
    for size in (setup.sizes.cluster_nodes // 100, setup.sizes.cluster_nodes):
        say(f"{size} Nodes")
        with setup.rota.lab() as lab, ThreadPoolExecutor(4) as pool:
            node = lab.add_node()
            node.obeys_reboot = False
            names = (f"idle-{number}" for number in range(size - 1))
            list(pool.map(lambda name: lab.add_node_object(name, images=images), names))
            lab.install(max_unavailable="10%")
            node.wait_for_reason("NotRequired", timeout=PATIENCE_SECONDS)
            with PeakMemory(node) as peak:
                node.label({records.REQUESTED: "true"})
                node.wait_for_reason("Rebooting", timeout=PATIENCE_SECONDS)
            locked = next(v.at for v in lab.timeline.daemonsets() if records.holders(v.item))
            took = cordon_times(lab, node.name)[0] - locked
            rows.append([f"{size:,}", seconds(took), mib(peak.mib)])
    return table(["Nodes of 7 KB", "Slot to cordon", "Peak anonymous memory"], *rows)
