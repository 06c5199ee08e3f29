"""One agent over a long time: with nothing to do, and with cycle after cycle."""

import os
import re
import time
from pathlib import Path

from lab import Node, records, wait_for

from .harness import Setup, cpu_seconds, say
from .report import mib, seconds, table, target


def _wakeups(pid: int) -> int:
    statuses = (task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/status"))
    pattern = re.compile(r"^voluntary_ctxt_switches:\s*(\d+)", re.MULTILINE)
    return sum(int(count) for status in statuses for count in pattern.findall(status))


def measure_idle(setup: Setup) -> str:
    span = setup.sizes.idle_seconds
    say(f"idling for {span} s")
    with setup.rota.lab() as lab:
        node = lab.add_node(needs_reboot=True)
        lab.install(period="1m")
        node.wait_until_done()
        ended = node.history["health"] | {"probationEnds": records.timestamp()}
        node.edit_record(records.HISTORY, health=ended)
        wait_for("its probation to end", lambda: records.PROBATION not in node.labels)
        time.sleep(3)
        pid = node.agent.sandbox.pid
        start, wakeups, cpu = time.time(), _wakeups(pid), cpu_seconds(pid)
        time.sleep(span)
        verbs = [request.verb for request in lab.audit.requests() if request.at > start]
        others = len(verbs) - verbs.count("watch")
        return table(
            [f"In {span} s at `--period=1m`", "rota", "Target"],
            ["Watches renewed", verbs.count("watch"), ""],
            ["Other requests", others, target("0", others == 0)],
            ["Wake-ups", _wakeups(pid) - wakeups, ""],
            ["CPU time", seconds(cpu_seconds(pid) - cpu), ""],
            ["Resident memory", mib(node.memory_mib("VmRSS")), ""],
            ["Of it anonymous", mib(node.memory_mib("RssAnon")), ""],
        )


def _usage(node: Node) -> tuple[float, int]:
    time.sleep(2)  # For requests in flight.
    return node.memory_mib("RssAnon"), len(os.listdir(f"/proc/{node.agent.sandbox.pid}/fd"))


def measure_soak(setup: Setup) -> str:
    """A reboot would start a new process, so each cycle is refused at its very end."""
    cycles = setup.sizes.soak_cycles
    samples = {}
    with setup.rota.lab() as lab:
        node = lab.add_node(needs_reboot=True, proxy=True)
        node.bus.refusal = "org.freedesktop.DBus.Error.AccessDenied"
        lab.install()
        for cycle in range(1, cycles + 1):
            wait_for("the rollback", lambda: node.history.get("nextTry") and not lab.lock())
            if cycle % max(cycles // 5, 1) == 0 or cycle == max(cycles // 20, 1):
                samples[cycle] = _usage(node)
                say(f"cycle {cycle}: {mib(samples[cycle][0])}, {samples[cycle][1]} descriptors")
            lab.api.create(lab.apps.pod_manifest(f"load-{cycle}", node.name))
            node.annotate({records.HISTORY: None})
            # More often, and the run would be mostly the agent backing off from its watches.
            if cycle % 25 == 0:
                node.proxy.cut_watches()
        assert len(node.agent_starts) == 1 and node.bus.refused >= cycles
    return table(
        ["After cycle", *(f"{cycle:,}" for cycle in samples)],
        ["Anonymous memory", *(f"{memory:.2f} MiB" for memory, _ in samples.values())],
        ["Open descriptors", *(descriptors for _, descriptors in samples.values())],
    )
