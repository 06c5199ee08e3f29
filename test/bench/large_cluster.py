"""What thousands of Nodes cost: to list them, and to have them in the queue."""

import contextlib
import http.client
import itertools
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from lab import Lab, records, wait_for

from .harness import PATIENCE_SECONDS, PeakMemory, Setup, cordon_times, occupy_the_lock, say
from .report import mib, seconds, table, target

METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def _add_stand_in(lab: Lab, name: str) -> http.client.HTTPSConnection:
    """A Node with a ticket of the lowest priority, and the watch that its agent would hold."""
    lock = f"{lab.namespace}/{lab.daemonset_name}/{records.LOCK}"
    ticket = {"v": 1, "since": records.timestamp(), "limit": 1, "priority": -1, "lock": lock}
    metadata = {"name": name, "annotations": {records.TICKET: json.dumps(ticket)}}
    lab.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    watch = lab.api.connect(timeout=PATIENCE_SECONDS)
    watch.request(
        "GET",
        f"{lab.daemonset_path.rpartition('/')[0]}?watch=1&resourceVersion=0"
        f"&fieldSelector=metadata.name%3D{lab.daemonset_name}"
        f"&labelSelector={records.CALL}+in+(all,{name})",
        headers={**lab.api.headers, "Accept": METADATA},
    )
    assert watch.getresponse().status == 200
    return watch


def _unread_bytes(watch: http.client.HTTPSConnection) -> int:
    count = 0
    watch.sock.setblocking(False)
    with contextlib.suppress(ssl.SSLWantReadError):
        while chunk := watch.sock.recv(1 << 16):
            count += len(chunk)
    return count


def measure_queue(setup: Setup) -> str:
    size, count = setup.sizes.cluster_nodes, setup.sizes.handoffs
    with setup.rota.lab() as lab, ThreadPoolExecutor(4) as pool, contextlib.ExitStack() as stack:
        nodes = lab.add_nodes(count + 1)
        coordinator = lab.add_node(labels={records.HOLD: "true"}, needs_reboot=True)
        lab.install(period="")
        occupy_the_lock(lab)
        wait_for("a coordinator", lab.coordinator)
        for node in nodes:
            node.label({records.REQUESTED: "true"})
        say(f"adding {size} tickets")
        names = (f"stand-in-{number}" for number in range(size - len(nodes) - 1))
        with PeakMemory(coordinator) as waiting:
            watches = list(pool.map(lambda name: _add_stand_in(lab, name), names))
        for watch in watches:
            stack.callback(watch.close)

        say("handing off")
        sum(map(_unread_bytes, watches))
        # The first to pass takes the coordinator's place, and lists every Node.
        lab.set_lock(None)
        wait_for("the last turn", lambda: len(lab.reboot_order()) == len(nodes), PATIENCE_SECONDS)
        heard = sum(map(_unread_bytes, watches))
        successor = lab.coordinator()
        assert successor
        with PeakMemory(successor) as listing:
            pass
        spans = [cordon_times(lab, name) for name in lab.reboot_order()]
        gaps = [b[0] - a[1] for a, b in itertools.pairwise(spans)]
    memory = max(waiting.mib, listing.mib)
    return table(
        [f"With {size:,} tickets", "Measured", "Target"],
        ["Uncordon to the next cordon, median", seconds(median(gaps)), ""],
        [f"Longest of {count}", seconds(max(gaps)), ""],
        ["Bytes that the stand-ins hear, for a handoff", f"{heard / count:,.0f}", ""],
        [
            "The coordinator's anonymous memory, at its highest",
            mib(memory),
            target("8 MiB", memory <= 8),
        ],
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
