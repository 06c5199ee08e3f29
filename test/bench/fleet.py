"""What a handoff costs when a whole fleet waits, and what listing a large cluster costs."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from statistics import median

from lab import Lab, records, wait_for
from lab.prometheus import Prometheus

from .harness import (
    PATIENCE_SECONDS,
    PeakMemory,
    Setup,
    cordon_times,
    cpu_seconds,
    metric_sum,
    occupy_the_lock,
    say,
)
from .report import mib, seconds, table, target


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


def _counters(lab: Lab, prometheus: Prometheus) -> tuple[float, float, float]:
    queries = prometheus.ask("/metrics")[1].decode()
    server = lab.api.send("GET", "/metrics")[1]
    return (
        metric_sum(queries, "prometheus_http_requests_total", '"/api/v1/query"'),
        metric_sum(server, "apiserver_watch_events_sizes_sum", "daemonset"),
        cpu_seconds(lab.plane.api_server.pid),
    )


def _hand_off(setup: Setup, size: int) -> Handoff:
    say(f"starting {size} agents")
    with setup.rota.lab() as lab, closing(Prometheus(lab.folder / "prometheus")) as prometheus:
        nodes = lab.add_nodes(size, agent=False, needs_reboot=True)
        lab.install(period="", prometheus_url=prometheus.url)
        occupy_the_lock(lab)
        for node in nodes:
            node.start_agent()

        def waiting() -> int:
            conditions = map(records.condition, lab.timeline.latest())
            return sum(condition.get("reason") == "WaitingForLock" for condition in conditions)

        def rebooting(count: int) -> float:
            wait_for(
                f"reboot {count}",
                lambda: sum(bool(node.requests) for node in nodes) >= count,
                PATIENCE_SECONDS,
            )
            return sorted(node.requests[0].at for node in nodes if node.requests)[count - 1]

        wait_for("all to wait", lambda: waiting() == size, PATIENCE_SECONDS)
        time.sleep(6 + size / 30)  # For the first look at the gates, and for the controllers.
        say("handing off")
        lab.set_lock(None)
        # From one reboot request to a later one is a whole number of turns.
        count = setup.sizes.handoffs
        start, before = rebooting(1), _counters(lab, prometheus)
        end, after = rebooting(count + 1), _counters(lab, prometheus)

        gone = sorted((n for n in nodes if n.requests), key=lambda node: node.requests[0].at)
        spans = [cordon_times(lab, node.name) for node in gone[: count + 1]]
        gaps = [b[0] - a[1] for a, b in itertools.pairwise(spans)]
        requests = [request for request in lab.audit.requests() if start <= request.at < end]
        failed = sum(request.is_write and request.status >= 400 for request in requests)
        queries, watch_bytes, cpu = ((b - a) / count for a, b in zip(before, after, strict=True))
        others = (len(requests) - failed) / count
        return Handoff(median(gaps), max(gaps), failed / count, others, queries, watch_bytes, cpu)


def measure_handoffs(setup: Setup) -> str:
    found = [_hand_off(setup, size) for size in setup.sizes.fleets]
    small, large = found[0], found[-1]
    # Watches that happen to be renewed during the run count too.
    no_more = large.other_requests <= small.other_requests * 1.1
    return table(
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
    )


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
