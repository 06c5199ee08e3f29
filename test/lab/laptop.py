"""An operator's machine: kubectl, its login, and the plugin."""

import base64
import contextlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .control_plane import ControlPlane
from .sandbox import Mount, Plan, Sandbox
from .servers import program

_PLUGIN_NAMES = ("kubectl-rota", "kubectl_complete-rota")


def _libraries_of(name: str) -> list[str]:
    """None if it is linked statically, in which case ldd fails."""
    listing = subprocess.run(["ldd", program(name)], capture_output=True, text=True).stdout
    return re.findall(r"/\S+", listing)


def plugin_of(agent: Path) -> Path:
    """The one that was built with this agent. An image has none, but its agent can act as one."""
    if agent.is_dir():
        return agent / "usr/bin/rota"
    plugin = agent.parent / "plugin/kubectl-rota"
    return plugin if plugin.exists() else agent


class Laptop:
    def __init__(self, folder: Path, plane: ControlPlane, agent: Path) -> None:
        self._root = folder / "root"
        self._screen = folder / "screen"
        self.home = folder / "home"
        for made in (self._root, self.home / ".kube"):
            made.mkdir(parents=True)
        self.kubeconfig = self.home / ".kube/config"
        self.kubeconfig.write_text(plane.kubeconfig.read_text())
        self._mounts = [
            Mount(program("kubectl"), "/usr/bin/kubectl"),
            Mount(str(plane.ca), str(plane.ca)),
        ]
        self._plugin = [Mount(str(plugin_of(agent)), f"/usr/bin/{name}") for name in _PLUGIN_NAMES]
        self._has_libraries = True

    def use_contexts(self, **planes: ControlPlane) -> None:
        """Gives kubectl a context for each, and no current one."""
        config: dict[str, list[object]] = {"clusters": [], "users": [], "contexts": []}
        for name, plane in planes.items():
            own = json.loads(plane.kubeconfig.read_text())
            cluster = {
                "server": own["clusters"][0]["cluster"]["server"],
                "certificate-authority-data": base64.b64encode(plane.ca.read_bytes()).decode(),
            }
            config["clusters"].append({"name": name, "cluster": cluster})
            config["users"].append({**own["users"][0], "name": name})
            config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        self.kubeconfig.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))

    def install_plugin(self, folder: Path) -> None:
        """Takes the plugin from that folder, which is put on PATH, in place of the agent."""
        self._plugin = [Mount(str(folder), "/opt/plugin")]

    def remove_libraries(self) -> None:
        """Leaves kubectl, sh and readlink, and only the libraries that those load."""
        self._has_libraries = False
        self._mounts += [Mount(program(name), f"/bin/{name}") for name in ("sh", "readlink")]
        needed = {path for name in ("kubectl", "sh", "readlink") for path in _libraries_of(name)}
        self._mounts += [Mount(path, path) for path in sorted(needed)]

    def spawn(self, *args: str, output: IO[bytes] | int = subprocess.PIPE) -> Sandbox:
        """Starts `kubectl rota ARGS`."""
        return Sandbox(self._plan(["kubectl", "rota", *args]), output, output)

    def sh(self, script: str) -> subprocess.CompletedProcess[str]:
        plan = self._plan(["sh", "-c", script])
        plan.mounts.append(Mount(program("sh"), "/bin/sh"))
        return Sandbox(plan, subprocess.PIPE, subprocess.PIPE).finish()

    def _plan(self, argv: list[str]) -> Plan:
        path = "/usr/bin:/bin:/opt/plugin"
        env = {"PATH": path, "HOME": "/home", "TMPDIR": "/home", "TERM": "xterm"}
        plan = Plan(argv, env, root=str(self._root), capabilities=[])
        if self._has_libraries:
            plan.add_basics()
        else:
            plan.add_runtime_files()
        plan.mounts += [*self._mounts, *self._plugin, Mount(str(self.home), "/home", writable=True)]
        plan.links["/run"] = "home"
        return plan

    def rota(self, *args: str) -> subprocess.CompletedProcess[str]:
        return self.spawn(*args).finish()

    @contextlib.contextmanager
    def watching(self, *args: str) -> Iterator[Path]:
        """Runs `kubectl rota ARGS` meanwhile, and gives the file that takes its output."""
        with self._screen.open("wb") as file:
            view = self.spawn(*args, output=file)
        try:
            yield self._screen
        finally:
            view.kill()
