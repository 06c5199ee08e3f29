"""An operator's machine: kubectl, its login, and the agent's binary as the plugin."""

import subprocess
from pathlib import Path
from typing import IO

from .control_plane import ControlPlane
from .sandbox import Mount, Plan, Sandbox
from .servers import program


class Laptop:
    def __init__(self, folder: Path, plane: ControlPlane, agent: Path) -> None:
        self._root = folder / "root"
        self.home = folder / "home"
        for made in (self._root, self.home / ".kube"):
            made.mkdir(parents=True)
        self.kubeconfig = self.home / ".kube/config"
        self.kubeconfig.write_text(plane.kubeconfig.read_text())
        self._mounts = [
            Mount(program("kubectl"), "/usr/bin/kubectl"),
            Mount(str(agent), "/usr/bin/kubectl-rota"),
            Mount(str(plane.ca), str(plane.ca)),
        ]

    def spawn(self, *args: str, output: IO[bytes] | int = subprocess.PIPE) -> Sandbox:
        """Starts `kubectl rota ARGS`."""
        env = {"PATH": "/usr/bin", "HOME": "/home", "TMPDIR": "/home", "TERM": "xterm"}
        plan = Plan(["kubectl", "rota", *args], env, root=str(self._root), capabilities=[])
        plan.add_basics()
        plan.mounts += [*self._mounts, Mount(str(self.home), "/home", writable=True)]
        plan.links["/run"] = "home"
        return Sandbox(plan, output, output)

    def rota(self, *args: str) -> subprocess.CompletedProcess[str]:
        return self.spawn(*args).finish()
