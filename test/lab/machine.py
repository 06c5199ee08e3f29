"""The machine under a Node: it boots, obeys reboots, and runs containers for the kubelet."""

import contextlib
import dataclasses
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from . import records
from .api import FAULTS, Json
from .container import Container, PodFiles, Runtime
from .host import Host
from .node_object import NodeObject, of_daemonset
from .proxy import Proxy
from .servers import LoopbackAddress
from .waiting import PATIENCE_SECONDS, wait_for

if TYPE_CHECKING:
    from .cluster import Lab


@dataclasses.dataclass
class RebootRequest:
    """How the cluster stood when the host was asked to reboot, or to install."""

    method: str  # logind, systemd, signal, command or install
    at: float
    node: Json
    pods: list[str]  # Those that a drain has to remove.
    holders: list[str]

    @property
    def was_safe(self) -> bool:
        holds = self.node["metadata"]["name"] in self.holders
        return holds and records.is_cordoned(self.node) and not self.pods


class Machine(NodeObject):
    def __init__(self, lab: "Lab", name: str, folder: Path, proxy_host: str | None) -> None:
        super().__init__(lab.api, name)
        # What a test may change at any time.
        self.obeys_reboot = True
        self.comes_back = True
        self.sentinel_survives = False
        self.shutdown_seconds = 0.3  # From the request to SIGTERM, as under systemd.
        self.boot_seconds = 0.0
        self.unready_apps: set[str] = set()  # Pods with these `app` labels are not Ready.
        self.stale_apps: set[str] = set()  # And these keep the status they have.
        self.update_breaks: set[str] = set()  # These are not Ready from the next boot on.
        self.next_kernel = ""  # From the next boot on. Otherwise each boot has the next of 6.1.
        self.offers: dict[str, str] = {}  # Beside the usual room, or in its place.
        self.binary: Path | None = None  # Runs in place of the image's, with the same arguments.

        # What happened.
        self.requests: list[RebootRequest] = []
        self.installs: list[RebootRequest] = []
        self.reboots = 0
        self.booted_at = ""
        self.kernel = ""
        self.crashes: dict[str, tuple[int, str]] = {}  # Of each `app`: how many, and the last.
        self.agent_starts: list[float] = []
        self.agent_exits: list[int] = []  # Those that the lab did not cause.
        self.is_up = False

        self.host = Host(folder, self._on_reboot_request)
        self.bus = self.host.bus
        self.loader = self.bus.jobs.loader
        self.packages = self.bus.jobs.packages
        self.packages.on_begin = lambda: self.installs.append(self._standing("install"))
        self.sentinel = self.host.run / "reboot-required"
        self.log_file = folder / "agent.log"
        self.log_file.touch()
        self._lab = lab
        self._proxy = Proxy(lab.api, lab.plane.authority, proxy_host) if proxy_host else None
        self._address = LoopbackAddress()
        self._second_address = LoopbackAddress()
        self._lock = threading.RLock()
        self._files: dict[str, PodFiles] = {}
        self._containers: dict[str, Container] = {}
        self._agent_wanted = True
        self._ready = True
        self._reports_boot = True
        self._reported: Json = {}
        self._shutdown: threading.Timer | None = None
        self._closed = False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self.shut_down()
            finally:
                self.host.close()
                self._address.release()
                self._second_address.release()
                if self._proxy:
                    self._proxy.close()

    # Waiting.

    def wait_until_down(self) -> None:
        wait_for(f"{self.name} to go down", lambda: not self.is_up)

    def wait_until_done(self, reboots: int = 1, timeout: float = PATIENCE_SECONDS) -> None:
        """Until the node has rebooted so often, has no cycle record, and holds no slot."""
        wait_for(
            f"{self.name} to be done after {reboots} reboot(s)",
            lambda: (
                self.reboots >= reboots
                and not self.in_cycle
                and self.name not in self._lab.holders()
            ),
            timeout,
        )
        assert self.reboots == reboots, f"{self.name} rebooted {self.reboots} times"

    def wait_until_updated(self, installs: int = 1, reboots: int = 0) -> None:
        wait_for(
            f"{self.name} to install {installs} time(s)", lambda: len(self.installs) >= installs
        )
        self.wait_until_done(reboots)
        assert len(self.installs) == installs and all(each.was_safe for each in self.installs)

    # The host.

    def require_reboot(self) -> None:
        self.sentinel.touch()

    def install_kernel_package(self, release: str) -> None:
        """The next boot brings it, and the sentinel names it."""
        self.loader.newest = release
        with Path(f"{self.sentinel}.pkgs").open("a") as packages:
            packages.write(f"linux-image-{release}\n")
        self.require_reboot()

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
            self.booted_at = records.timestamp()
            picked = self.bus.jobs.boot()
            self.kernel = self.bus.jobs.kernel = picked or self.next_kernel or f"6.1.{self.reboots}"
            if picked and picked != self.loader.newest:
                self.unready_apps = self.unready_apps - self.update_breaks
            else:
                self.unready_apps = self.unready_apps | self.update_breaks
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

    def _standing(self, method: str) -> RebootRequest:
        return RebootRequest(method, time.time(), self.get(), self.pods(), self._lab.holders())

    def _on_reboot_request(self, method: str) -> None:
        self.requests.append(self._standing(method))
        if self.obeys_reboot and not self._shutdown:
            self._shutdown = threading.Timer(self.shutdown_seconds, self._obey)
            self._shutdown.daemon = True
            self._shutdown.start()

    def _obey(self) -> None:
        comes_back = self.comes_back
        with self._lock:
            if self._closed:
                return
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

    def offer(self, **resources: str) -> None:
        self.offers |= resources
        self.report_status()

    def set_app_ready(self, app: str, ready: bool) -> None:
        self.unready_apps = self.unready_apps - {app} if ready else self.unready_apps | {app}
        self._lab.kubelet.visit(self)

    def crash_app(self, app: str) -> None:
        """Its containers restart, and are Ready again before anybody has seen otherwise."""
        self.crashes[app] = self.crashes.get(app, (0, ""))[0] + 1, records.timestamp()
        self._lab.kubelet.visit(self)

    def report_status(self) -> None:
        with self._lock:
            room = {"cpu": "64", "memory": "256Gi", "pods": "2000", **self.offers}
            boot = {"bootID": self.host.boot_id, "kernelVersion": self.kernel}
            status = {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": str(self._ready), "reason": "Played"}],
                "nodeInfo": boot if self._reports_boot else {},
            }
            if status != self._reported:
                self.patch_status(status)
                self._reported = status

    # Containers, for the kubelet.

    def run_container(self, pod: Json) -> str | None:
        """Keeps the pod's program running. Returns the pod's phase if that has ended for good."""
        binary = self._lab.binary_for(pod)
        uid = pod["metadata"]["uid"]
        is_agent = of_daemonset(pod)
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
            self._files[uid].fill_env(pod)
            self._containers[uid] = Container(
                self._files[uid],
                self.host,
                self._runtime(binary, pod),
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

    def _runtime(self, binary: Path, pod: Json) -> Runtime:
        is_agent = of_daemonset(pod)
        server = self._proxy.server if self._proxy and is_agent else self._api
        env = {"KUBERNETES_SERVICE_HOST": server.host, "KUBERNETES_SERVICE_PORT": str(server.port)}
        if not is_agent:
            return Runtime(binary, env, self._address.host, self.host.folder / "job.log")
        return Runtime(self.binary or binary, env, self._address_for(pod), self.log_file)

    def _address_for(self, pod: Json) -> str:
        """Real pods have a network each, so the agents of two DaemonSets never share a port."""
        taken = any(
            other.exit_code is None
            and other.address == self._address.host
            and other.files.pod["metadata"].get("generateName") != pod["metadata"]["generateName"]
            and of_daemonset(other.files.pod)
            for other in self._containers.values()
        )
        return (self._second_address if taken else self._address).host
