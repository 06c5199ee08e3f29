"""One node of the lab: its Node object, its host, and the agent that runs there."""

import contextlib
import dataclasses
import http.client
import json
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import records
from .api import FAULTS, NODES, STRATEGIC, Json
from .container import Container, PodFiles, Runtime
from .host import Host
from .proxy import Proxy
from .sandbox import Sandbox
from .servers import LoopbackAddress
from .waiting import PATIENCE_SECONDS, wait_for

if TYPE_CHECKING:
    from .cluster import Lab

METRICS_PORT = 18080


@dataclasses.dataclass
class RebootRequest:
    """How the cluster stood when the host was asked to reboot."""

    method: str  # logind, systemd, signal or command
    at: float
    node: Json
    pods: list[str]  # Those of no DaemonSet.
    holders: list[str]

    @property
    def was_safe(self) -> bool:
        holds = self.node["metadata"]["name"] in self.holders
        return holds and records.is_cordoned(self.node) and not self.pods


def _of_daemonset(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


class Node:
    def __init__(self, lab: "Lab", name: str, folder: Path, proxy_host: str | None) -> None:
        # What a test may change at any time.
        self.obeys_reboot = True
        self.comes_back = True
        self.sentinel_survives = False
        self.shutdown_seconds = 0.3  # From the request to SIGTERM, as under systemd.
        self.boot_seconds = 0.0
        self.unready_apps: set[str] = set()  # Pods with these `app` labels are not Ready.
        self.stale_apps: set[str] = set()  # And these keep the status they have.
        self.binary: Path | None = None  # Runs in place of the image's, with the same arguments.

        # What happened.
        self.requests: list[RebootRequest] = []
        self.reboots = 0
        self.agent_starts: list[float] = []
        self.agent_exits: list[int] = []  # Those that the lab did not cause.
        self.is_up = False

        self.name = name
        self.path = f"{NODES}/{name}"
        self.host = Host(folder, self._on_reboot_request)
        self.bus = self.host.bus
        self.sentinel = self.host.run / "reboot-required"
        self.log_file = folder / "agent.log"
        self.log_file.touch()
        self._lab = lab
        self._api = lab.api
        self._proxy = Proxy(lab.api, lab.plane.authority, proxy_host) if proxy_host else None
        self._address = LoopbackAddress()
        self._lock = threading.RLock()
        self._files: dict[str, PodFiles] = {}
        self._containers: dict[str, Container] = {}
        self._agent_wanted = True
        self._ready = True
        self._reports_boot = True
        self._reported: Json = {}
        self._shutdown: threading.Timer | None = None
        self._closed = False

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    # The Node object. Every reading is fresh from the API server.

    def get(self) -> Json:
        return self._api.get(self.path)

    @property
    def cordoned(self) -> bool:
        return records.is_cordoned(self.get())

    @property
    def marked(self) -> bool:
        return records.is_marked(self.get())

    @property
    def labels(self) -> dict[str, str]:
        return records.labels(self.get())

    @property
    def annotations(self) -> dict[str, str]:
        return records.annotations(self.get())

    @property
    def taints(self) -> list[Json]:
        """Without those that Kubernetes derives from the cordon and the conditions."""
        taints = self.get()["spec"].get("taints", [])
        return [taint for taint in taints if not taint["key"].startswith("node.kubernetes.io/")]

    @property
    def mark(self) -> Json:
        return dict(json.loads(self.annotations.get(records.UNDO, "{}")))

    @property
    def history(self) -> Json:
        return dict(json.loads(self.annotations.get(records.HISTORY, "{}")))

    @property
    def condition(self) -> Json:
        return records.condition(self.get())

    @property
    def reason(self) -> str | None:
        return self.condition.get("reason")

    def patch(self, patch: Json) -> None:
        self._api.patch(self.path, patch)

    def patch_status(self, status: Json) -> None:
        self._api.patch(f"{self.path}/status", {"status": status}, STRATEGIC)

    def label(self, labels: Mapping[str, str | None]) -> None:
        self.patch({"metadata": {"labels": labels}})

    def annotate(self, annotations: Mapping[str, str | None]) -> None:
        self.patch({"metadata": {"annotations": annotations}})

    def edit_record(self, annotation: str, **fields: object) -> None:
        """Changes fields of a stored record, which is how a test skips minutes of waiting."""
        record = json.loads(self.annotations.get(annotation, '{"v":1}'))
        self.annotate({annotation: json.dumps(record | fields, separators=(",", ":"))})

    def cordon(self, cordoned: bool = True) -> None:
        self.patch({"spec": {"unschedulable": cordoned}})

    def pods(self) -> list[str]:
        """The names of the pods here that belong to no DaemonSet."""
        pods = self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self.name}")
        return sorted(pod["metadata"]["name"] for pod in pods if not _of_daemonset(pod))

    def events(self, reason: str | None = None) -> list[Json]:
        events = self._api.items("/apis/events.k8s.io/v1/namespaces/default/events")
        ours = [
            event
            for event in events
            if event["regarding"]["name"] == self.name
            and event.get("eventTime")  # Kubernetes' own controllers leave it out.
            and reason in (None, event["reason"])
        ]
        return sorted(ours, key=lambda event: event["eventTime"])

    # Waiting.

    def wait_for_reason(self, reason: str, *details: str, timeout: float = PATIENCE_SECONDS) -> str:
        """Returns the condition's message, once it has the reason and every one of the details."""

        def message() -> list[str]:
            found = self.condition
            text = found.get("message", "")
            matches = found.get("reason") == reason and all(part in text for part in details)
            return [text] if matches else []

        return wait_for(f"{self.name} to say {reason} {list(details)}", message, timeout)[0]

    def wait_for_log(self, *parts: str) -> str:
        return wait_for(f"{self.name} to log {list(parts)}", lambda: self.log_lines(*parts))[0]

    def wait_for_cordon(self) -> None:
        wait_for(f"{self.name} to be cordoned", lambda: self.cordoned)

    def wait_until_down(self) -> None:
        wait_for(f"{self.name} to go down", lambda: not self.is_up)

    def wait_until_done(self, reboots: int = 1, timeout: float = PATIENCE_SECONDS) -> None:
        """Until the node has rebooted so often, has no mark, and holds no slot."""
        wait_for(
            f"{self.name} to be done after {reboots} reboot(s)",
            lambda: (
                self.reboots >= reboots and not self.marked and self.name not in self._lab.holders()
            ),
            timeout,
        )
        assert self.reboots == reboots, f"{self.name} rebooted {self.reboots} times"

    # The host.

    def require_reboot(self) -> None:
        self.sentinel.touch()

    def go_down_for_reboot(self) -> None:
        """Has the agent take the node through its commit. It stays down until `boot`."""
        self.comes_back = False
        self.require_reboot()
        self.wait_until_down()
        self.comes_back = True

    def shut_down(self) -> None:
        """The Node stays Ready, as it does through a quick reboot."""
        with self._lock:
            for container in self._containers.values():
                container.stop()
            self._containers.clear()
            self.host.power_off()
            self.is_up = False

    def boot(self) -> None:
        with self._lock:
            if self._closed:
                return
            self.reboots += bool(self.host.boot_id)
            self.host.boot()
            if self.sentinel_survives:
                self.require_reboot()
            self._shutdown = None
            self.is_up = True
            with contextlib.suppress(*FAULTS):  # The kubelet will try again.
                self.report_status()
        self._lab.kubelet.visit(self)

    def reboot(self) -> None:
        self.shut_down()
        self.boot()

    def delete(self) -> None:
        """Retires the machine and deletes its Node, as a cloud's autoscaler does."""
        self.shut_down()
        self._api.delete(self.path)
        for pod in self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self.name}"):
            self._lab.delete_pod(pod)

    def _on_reboot_request(self, method: str) -> None:
        request = RebootRequest(method, time.time(), self.get(), self.pods(), self._lab.holders())
        self.requests.append(request)
        if self.obeys_reboot and not self._shutdown:
            self._shutdown = threading.Timer(self.shutdown_seconds, self._obey)
            self._shutdown.daemon = True
            self._shutdown.start()

    def _obey(self) -> None:
        comes_back = self.comes_back
        self.shut_down()
        if comes_back:
            time.sleep(self.boot_seconds)
            self.boot()

    # What the kubelet says.

    def set_ready(self, ready: bool) -> None:
        self._ready = ready
        self.report_status()

    def set_reports_boot(self, reports: bool) -> None:
        """While false, the Node goes on showing the boot ID that it shows now."""
        self._reports_boot = reports
        self.report_status()

    def set_app_ready(self, app: str, ready: bool) -> None:
        self.unready_apps = self.unready_apps - {app} if ready else self.unready_apps | {app}
        self._lab.kubelet.visit(self)

    def report_status(self) -> None:
        with self._lock:
            room = {"cpu": "64", "memory": "256Gi", "pods": "2000"}
            status = {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": str(self._ready), "reason": "Played"}],
                "nodeInfo": {"bootID": self.host.boot_id} if self._reports_boot else {},
            }
            if status != self._reported:
                self.patch_status(status)
                self._reported = status

    # Containers, for the kubelet.

    def run_container(self, pod: Json) -> str | None:
        """Keeps the pod's program running. Returns the pod's phase if that has ended for good."""
        binary = self._lab.binary_for(pod)
        uid = pod["metadata"]["uid"]
        is_agent = _of_daemonset(pod)
        with self._lock:
            if not binary or not self.is_up or (is_agent and not self._agent_wanted):
                return None
            if container := self._containers.get(uid):
                if (code := container.exit_code) is None:
                    return None
                policy = pod["spec"]["restartPolicy"]
                if policy == "Never" or (policy == "OnFailure" and code == 0):
                    return "Failed" if code else "Succeeded"
                if is_agent and not container.ended_by_lab:
                    self.agent_exits.append(code)
            if uid not in self._files:
                self._files[uid] = PodFiles(self._api, pod, self.host, self._lab.plane.ca)
            self._containers[uid] = Container(
                self._files[uid],
                self.host,
                self._runtime(binary, is_agent),
                on_exit=lambda: self._lab.kubelet.visit(self, delay=0.2),
            )
            if is_agent:
                self.agent_starts.append(time.time())
        return None

    def remove_container(self, pod: Json) -> None:
        if pod["metadata"]["uid"] in self._containers:
            with self._lock:
                if container := self._containers.pop(pod["metadata"]["uid"], None):
                    container.stop()

    def _runtime(self, binary: Path, is_agent: bool) -> Runtime:
        server = self._proxy.server if self._proxy and is_agent else self._api
        env = {"KUBERNETES_SERVICE_HOST": server.host, "KUBERNETES_SERVICE_PORT": str(server.port)}
        if not is_agent:
            return Runtime(binary, env, [], self.host.folder / "job.log")
        # Pods share the machine's network, so each agent is told an address of its own.
        args = [f"--metrics-host={self._address.host}", f"--metrics-port={METRICS_PORT}"]
        return Runtime(self.binary or binary, env, args, self.log_file)

    # The agent.

    def _running_agent(self) -> Container | None:
        running = (c for c in list(self._containers.values()) if c.exit_code is None)
        return next((c for c in running if _of_daemonset(c.files.pod)), None)

    @property
    def agent(self) -> Container:
        return wait_for(f"the agent of {self.name} to run", self._running_agent)

    @property
    def proxy(self) -> Proxy:
        assert self._proxy, "the node was added without a proxy"
        return self._proxy

    def token(self) -> str:
        return self.agent.files.token

    def kill_agent(self) -> None:
        """SIGKILL. The kubelet starts it again."""
        with self._lock:
            if agent := self._running_agent():
                agent.kill()

    def stop_agent(self) -> None:
        """Ends it, and keeps it from running until `start_agent`."""
        with self._lock:
            self._agent_wanted = False
            if agent := self._running_agent():
                agent.stop()

    def restart_agent(self) -> None:
        """Returns once the new process has read the cluster."""
        self.stop_agent()
        self.start_agent()
        self.wait_until_serving()

    def wait_until_serving(self) -> None:
        wait_for(f"the agent of {self.name} to be ready", lambda: self.http("/readyz")[0] == 200)

    def start_agent(self) -> None:
        self._agent_wanted = True
        self._lab.kubelet.visit(self)

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def log_lines(self, *parts: str) -> list[str]:
        return [line for line in self.log.splitlines() if all(part in line for part in parts)]

    def spawn(self, *args: str) -> Sandbox:
        """Starts `rota ARGS` in the agent's pod, with its output on pipes."""
        return self.agent.spawn(["/usr/bin/rota", *args], subprocess.PIPE, subprocess.PIPE)

    def rota(self, *args: str) -> subprocess.CompletedProcess[str]:
        """Runs `rota ARGS` in the agent's pod, to its end."""
        return self.spawn(*args).finish()

    def http(self, path: str) -> tuple[int, str]:
        """Asks the agent's own server. The status is 0 if nothing answers."""
        connection = http.client.HTTPConnection(self._address.host, METRICS_PORT, timeout=20)
        with contextlib.closing(connection), contextlib.suppress(*FAULTS):
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        return 0, ""

    def metric(self, name: str, **labels: str) -> float | None:
        wanted = [f'{key}="{value}"' for key, value in {"node": self.name, **labels}.items()]
        for line in self.http("/metrics")[1].splitlines():
            if line.startswith(name + "{") and all(label in line for label in wanted):
                return float(line.rpartition(" ")[2])
        return None

    def memory_mib(self, field: str) -> float:
        """A field of the agent's /proc/PID/status, such as VmRSS or RssAnon."""
        lines = Path(f"/proc/{self.agent.sandbox.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self.shut_down()
            finally:
                self.host.close()
                self._address.release()
                if self._proxy:
                    self._proxy.close()
