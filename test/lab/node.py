"""One node of the lab: a machine, and what a test does with the agent on it."""

import contextlib
import http.client
import subprocess
from pathlib import Path

from .api import FAULTS
from .container import METRICS_PORT, Container
from .machine import Machine
from .node_object import of_daemonset
from .proxy import Proxy
from .sandbox import Sandbox
from .waiting import wait_for


class Node(Machine):
    def _running_agent(self) -> Container | None:
        running = (c for c in list(self._containers.values()) if c.exit_code is None)
        return next((c for c in running if of_daemonset(c.files.pod)), None)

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

    def wait_for_log(self, *parts: str) -> str:
        return wait_for(f"{self.name} to log {list(parts)}", lambda: self.log_lines(*parts))[0]

    def spawn(self, *args: str) -> Sandbox:
        """Starts `rota ARGS` in the agent's pod, with its output on pipes."""
        return self.agent.spawn(["/usr/bin/rota", *args], subprocess.PIPE, subprocess.PIPE)

    def rota(self, *args: str) -> subprocess.CompletedProcess[str]:
        """Runs `rota ARGS` in the agent's pod, to its end."""
        return self.spawn(*args).finish()

    @property
    def metrics_address(self) -> str:
        return f"{self._address.host}:{METRICS_PORT}"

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
