"""What the sections of the benchmark share."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lab import ControlPlane, Lab, Node, records, wait_for
from lab.api import Informer, Json

# The slowest peer needs minutes for a node.
PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Contender:
    name: str
    binary: Path  # Or an unpacked image.
    chart: Path

    @contextlib.contextmanager
    def lab(self) -> Iterator[Lab]:
        """On a control plane of its own, so that no measurement inherits another's load."""
        with (
            tempfile.TemporaryDirectory(prefix="rota-") as folder,
            ControlPlane(Path(folder)) as plane,
        ):
            lab = Lab(plane, self.binary, self.chart)
            try:
                yield lab
            except AssertionError:
                print(lab.describe()[:20000])
                raise
            finally:
                lab.stop()
            if problems := lab.problems():
                raise RuntimeError("\n".join(problems))


@dataclass(frozen=True)
class Sizes:
    rollout_nodes: int = 5
    rollout_pods: int = 30
    drain_pods: int = 110
    drain_rounds: int = 5
    large_pods: int = 1100
    idle_seconds: int = 660
    fleets: tuple[int, ...] = (50, 500)
    handoffs: int = 20
    cluster_nodes: int = 5000
    soak_cycles: int = 1000
    workloads: int = 30
    crowd_pods: int = 20_000
    boot_seconds: int = 60


QUICK = Sizes(3, 10, 20, 1, 100, 5, (14, 20), 3, 600, 20, 10, 200, 6)


@dataclass(frozen=True)
class Setup:
    rota: Contender
    peer: Contender | None
    sizes: Sizes
    output: Path


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", flush=True)


def add_pods(lab: Lab, node: Node, count: int, padding: int = 0) -> None:
    """They have no controller, so that no replacements compete for the API server."""
    annotations = {"lab/padding": "x" * padding} if padding else {}
    pods = [
        lab.apps.pod_manifest(f"{node.name}-{number}", node.name, "load", annotations)
        for number in range(count)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lab.api.create, pods))

    def running() -> bool:
        here = (p for p in lab.kubelet.pods.objects() if p["spec"].get("nodeName") == node.name)
        return all(pod["status"]["phase"] == "Running" for pod in here)

    lab.kubelet.pods.catch_up()
    wait_for("the pods to run", running, PATIENCE_SECONDS)


def occupy_the_lock(lab: Lab, slots: int = 1) -> None:
    """With holders that never finish, so that every agent is waiting when they are removed."""
    lab.add_node_object("placeholder")
    entries = [records.kured_entry("placeholder") for _ in range(slots)]
    lab.set_lock({"maxOwners": slots, "locks": entries} if slots > 1 else entries[0])


def cordon_times(lab: Lab, name: str) -> list[float]:
    """When the node was cordoned, uncordoned, cordoned again, and so on."""
    return [at for at, _ in lab.timeline.changes(name, records.is_cordoned)[1:]]


class Deletions:
    """Notes when the last of the workload's pods went from the node."""

    def __init__(self, lab: Lab, node: Node) -> None:
        self._last = 0.0
        here = f"fieldSelector=spec.nodeName%3D{node.name}"
        path = f"/api/v1/namespaces/{lab.apps.namespace}/pods?{here}"
        self._pods = Informer(lab.api, path, self._note)

    def _note(self, pod: Json, deleted: bool) -> None:
        if deleted:
            self._last = time.time()

    def wait_for_last(self) -> float:
        wait_for("the pods to go", lambda: not self._pods.objects(), PATIENCE_SECONDS)
        self._pods.stop()
        return self._last


class PeakMemory:
    """The most anonymous memory that a node's agent holds inside the `with` block."""

    def __init__(self, node: Node) -> None:
        self.mib = 0.0
        self._node = node
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> "PeakMemory":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        # The kernel's own high-water mark has the peaks that fall between two samples.
        unseen = self._node.memory_mib("VmHWM") - self._node.memory_mib("RssFile")
        self.mib = max(self.mib, unseen)

    def _sample(self) -> None:
        while not self._done.wait(0.02):
            self.mib = max(self.mib, self._node.memory_mib("RssAnon"))


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
