"""`rota plan` on a large cluster, beside kubectl's list of its pods."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lab import Lab, records, wait_for
from lab.api import Json, path_of
from lab.kubelet import pod_path
from lab.laptop import plugin_of
from lab.servers import program
from lab.workloads import asking

from .harness import Setup, say
from .report import mib, seconds, table, target, times

PODS_PER_NODE = 30
REPLICAS = 10
ROUNDS = 3


class Run(NamedTuple):
    seconds: float
    mib: float
    output: Json


def _create(lab: Lab, item: Json, status: Json) -> None:
    lab.api.patch(f"{path_of(lab.api.create(item))}/status", {"status": status})


def _add_pod(lab: Lab, metadata: Json, spec: Json, kind: str, owner: str) -> None:
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner}
    metadata = {**metadata, "ownerReferences": [reference | {"controller": True}]}
    container = {key: spec["containers"][0][key] for key in ("name", "image")}
    running = {"imageID": "", "ready": True, "restartCount": 0, "state": {"running": {}}}
    status = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [container | running],
    }
    _create(lab, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, status)


def _install(lab: Lab) -> Json:
    """Returns the agents' pod template, with the settings that a real agent has published."""
    node = lab.add_node("real")
    lab.install({"admissionPolicy": {"create": False}}, concurrency="10%", canary_soak="30m")
    node.wait_for_reason("NotRequired")
    path = pod_path(node.agent.files.pod)
    published = wait_for(
        "the settings", lambda: records.annotations(lab.api.get(path)).get(records.SETTINGS)
    )
    node.delete()
    template: Json = lab.api.get(lab.daemonset_path)["spec"]["template"]
    template["metadata"].setdefault("annotations", {})[records.SETTINGS] = published
    return template


def _add_node(lab: Lab, number: int, template: Json) -> None:
    lab.add_node_object(f"n{number}", allocatable={"cpu": "8", "memory": "32Gi", "pods": "110"})
    metadata = {**template["metadata"], "name": f"rota-{number}", "namespace": lab.namespace}
    spec = {**template["spec"], "nodeName": f"n{number}"}
    _add_pod(lab, metadata, spec, "DaemonSet", lab.daemonset_name)


def _add_app(lab: Lab, number: int, nodes: range) -> None:
    """Every other one has a budget, and all share one namespace."""
    app = f"app-{number}"
    lab.apps.deployment(app, REPLICAS, wait=False)
    for replica in range(REPLICAS):
        node = nodes[(number * REPLICAS + replica) % len(nodes)]
        pod = lab.apps.pod_manifest(
            f"{app}-h-{replica}", f"n{node}", app, **asking(cpu="100m", memory="256Mi")
        )
        pod["metadata"]["labels"]["pod-template-hash"] = "h"
        _add_pod(lab, pod["metadata"], pod["spec"], "ReplicaSet", f"{app}-h")
    if number % 2:
        counts = {"currentHealthy": REPLICAS, "desiredHealthy": REPLICAS - 1}
        status = {"observedGeneration": 1, "disruptionsAllowed": 1, "expectedPods": REPLICAS}
        path = lab.apps.budget(app, wait=False, maxUnavailable=1)
        lab.api.patch(f"{path}/status", {"status": status | counts})


def _run(argv: list[str], lab: Lab) -> Run:
    """The memory is the program's own high-water mark, without that of its kubectl proxy."""
    screen, peak = lab.folder / "output", 0
    env = {**os.environ, "KUBECONFIG": str(lab.plane.kubeconfig)}
    with screen.open("wb") as file:
        start = time.monotonic()
        with subprocess.Popen(argv, stdout=file, env=env) as process:
            while process.poll() is None:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = next((int(each.split()[1]) for each in lines if "VmHWM" in each), peak)
                time.sleep(0.002)
        took = time.monotonic() - start
    assert process.returncode == 0, argv
    return Run(took, peak / 1024, json.loads(screen.read_text()))


def measure(setup: Setup) -> str:
    full = setup.sizes.fleets[-1]
    sizes, plans, lists = (max(full // 10, REPLICAS), full), [], []
    with setup.rota.lab() as lab, ThreadPoolExecutor(4) as pool:
        template = _install(lab)
        lab.plane.stop_controllers()
        lab.kubelet.pods.stop()
        plugin = lab.folder / "kubectl-rota"
        agent = setup.rota.binary
        plugin.symlink_to(plugin_of(agent))
        for nodes in (range(sizes[0]), range(*sizes)):
            say(f"growing to {nodes.stop} nodes")
            apps = range(*(n * PODS_PER_NODE // REPLICAS for n in (nodes.start, nodes.stop)))
            list(pool.map(lambda number: _add_node(lab, number, template), nodes))
            list(pool.map(_add_app, [lab] * len(apps), apps, [nodes] * len(apps)))
            pairs = [
                (
                    _run([str(plugin), "plan", "--all", "-o", "json"], lab),
                    _run([program("kubectl"), "get", "pods", "-A", "-o", "json"], lab),
                )
                for _ in range(ROUNDS)
            ]
            moved = sum(len(node["pods"]) for node in pairs[0][0].output["nodes"])
            assert moved == nodes.stop * PODS_PER_NODE, moved
            plans.append([plan for plan, _ in pairs])
            lists.append([listing for _, listing in pairs])

    ours, theirs = (
        [median(run.seconds for run in runs) for runs in each] for each in (plans, lists)
    )
    peaks = [max(run.mib for run in runs) for runs in plans]
    growth = sizes[1] / sizes[0]
    return table(
        ["Nodes of 30 pods", *sizes, "Target"],
        [
            "`rota plan --all -o json`",
            *map(seconds, ours),
            target("no slower", ours[1] <= theirs[1]),
        ],
        ["`kubectl get pods -A -o json`", *map(seconds, theirs), ""],
        [
            "Growth of the plan's time",
            "",
            times(ours[1] / ours[0]),
            target(times(growth), ours[1] <= ours[0] * growth),
        ],
        ["Its peak resident memory", *map(mib, peaks), target("64 MiB", peaks[1] < 64)],
    )
