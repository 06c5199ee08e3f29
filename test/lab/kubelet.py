"""The played kubelet of every node: it reports status, runs agents and finishes deletions.

Only pods of an image that the lab knows become processes. The others just say that they run, and
these annotations steer them:

    lab/phase          Succeeded or Failed, in place of Running
    lab/start-seconds  how long the pod takes to turn Ready
    lab/never-ready    it runs, and never turns Ready
    lab/stop-seconds   how long the pod takes to stop; "never" leaves it terminating
"""

import heapq
import threading
import time
import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import records
from .api import FAULTS, STRATEGIC, Api, Informer, Json

if TYPE_CHECKING:
    from .machine import Machine

_WORKERS = 4
_RETRY_SECONDS = 0.2


def pod_path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _status(pod: Json, phase: str, ready: bool, node: "Machine") -> Json:
    crashes, crashed_at = node.crashes.get(records.labels(pod).get("app", ""), (0, ""))
    truth = "True" if ready else "False"
    container = pod["spec"]["containers"][0]
    created = pod["metadata"]["creationTimestamp"]
    ended = {"terminated": {"exitCode": int(phase == "Failed")}}
    return {
        "phase": phase,
        "conditions": [
            {"type": kind, "status": truth, "lastTransitionTime": records.timestamp()}
            for kind in ("Ready", "ContainersReady")
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "containerID": f"lab://{node.host.boot_id}{crashes or ''}",
                "ready": ready,
                "restartCount": crashes,
                "state": {"running": {"startedAt": max(node.booted_at, crashed_at, created)}}
                if phase == "Running"
                else ended,
            }
        ],
    }


def _summary(status: Json) -> object:
    containers = [found.get("containerID") for found in status.get("containerStatuses", [])]
    return status["phase"], records.condition({"status": status}, "Ready").get("status"), containers


class Kubelet:
    def __init__(self, api: Api, nodes: Mapping[str, "Machine"]) -> None:
        self.failures: list[str] = []
        self._api = api
        self._nodes = nodes
        self._due: list[tuple[float, str]] = []
        self._busy: set[str] = set()
        self._starting_since: dict[str, float] = {}
        self._stopping_since: dict[str, float] = {}
        self._stopped = False
        self._wakeup = threading.Condition()
        self.pods = Informer(api, "/api/v1/pods", self._on_change)
        self._workers = [threading.Thread(target=self._work, daemon=True) for _ in range(_WORKERS)]
        for worker in self._workers:
            worker.start()

    def stop(self) -> None:
        self.pods.stop()
        with self._wakeup:
            self._stopped = True
            self._wakeup.notify_all()
        for worker in self._workers:
            worker.join()

    def visit(self, node: "Machine", delay: float = 0) -> None:
        """Looks at the node and at each of its pods again."""
        self._schedule(node.name, delay)
        for pod in self.pods.objects():
            if pod["spec"].get("nodeName") == node.name:
                self._schedule(pod["metadata"]["uid"], delay)

    def _on_change(self, pod: Json, deleted: bool) -> None:
        if not deleted:
            self._schedule(pod["metadata"]["uid"])
        elif node := self._nodes.get(pod["spec"].get("nodeName")):
            node.remove_container(pod)

    def _schedule(self, key: str, delay: float = 0) -> None:
        with self._wakeup:
            heapq.heappush(self._due, (time.monotonic() + delay, key))
            self._wakeup.notify()

    def _take(self) -> str | None:
        with self._wakeup:
            while not self._stopped:
                remaining = self._due[0][0] - time.monotonic() if self._due else None
                if remaining is None or remaining > 0:
                    self._wakeup.wait(remaining)
                elif (key := heapq.heappop(self._due)[1]) in self._busy:
                    self._schedule(key, 0.01)
                else:
                    self._busy.add(key)
                    return key
        return None

    def _work(self) -> None:
        while key := self._take():
            try:
                if node := self._nodes.get(key):
                    node.report_status()
                elif pod := self.pods.get(key):
                    self._sync(pod)
            except FAULTS:
                self._schedule(key, _RETRY_SECONDS)
            except Exception:
                self.failures.append(traceback.format_exc())
            self._busy.discard(key)

    def _sync(self, pod: Json) -> None:
        node = self._nodes.get(pod["spec"].get("nodeName"))
        if not node or not node.is_up:
            return
        if "deletionTimestamp" in pod["metadata"]:
            self._finish_deletion(node, pod)
            return
        app = records.labels(pod).get("app")
        if pod["status"]["phase"] in ("Succeeded", "Failed") or app in node.stale_apps:
            return
        phase = node.run_container(pod) or records.annotations(pod).get("lab/phase", "Running")
        ready = phase == "Running" and app not in node.unready_apps and self._has_started(pod)
        ready = ready and "lab/never-ready" not in records.annotations(pod)
        status = _status(pod, phase, ready, node)
        if _summary(status) != _summary(pod["status"]):
            patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
            self._api.patch(pod_path(pod) + "/status", patch, STRATEGIC)

    def _has_waited(self, uid: str, since: dict[str, float], seconds: float) -> bool:
        remaining = since.setdefault(uid, time.monotonic()) + seconds - time.monotonic()
        if remaining > 0:
            self._schedule(uid, remaining)
        return remaining <= 0

    def _has_started(self, pod: Json) -> bool:
        seconds = float(records.annotations(pod).get("lab/start-seconds", "0"))
        return self._has_waited(pod["metadata"]["uid"], self._starting_since, seconds)

    def _finish_deletion(self, node: "Machine", pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        seconds = records.annotations(pod).get("lab/stop-seconds", "0")
        if seconds == "never" or pod["metadata"].get("deletionGracePeriodSeconds") == 0:
            return
        if not self._has_waited(uid, self._stopping_since, float(seconds)):
            return
        node.remove_container(pod)
        self._api.delete(pod_path(pod), gracePeriodSeconds=0, preconditions={"uid": uid})
