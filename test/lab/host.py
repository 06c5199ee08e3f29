"""The machine under a Node: its own PID 1, root folder, /run, system bus and boot ID."""

import os
import shutil
import subprocess
import threading
import uuid
from collections.abc import Callable
from pathlib import Path

from .bus import Bus
from .sandbox import Mount, Plan, Sandbox

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# PID 1 prints how it was asked to reboot. 39 is systemd's signal; the systemctl below sends USR1.
_INIT = """
trap 'echo signal' 39
trap 'echo command' USR1
echo up
while :; do sleep 86400 & wait; done
"""
_SYSTEMCTL = '[ "$*" = reboot ] && kill -USR1 1'
_UTILITIES = ("sh", "true", "false", "test", "sleep", "cat", "rm", "touch", "env")


class Host:
    def __init__(self, folder: Path, on_reboot: Callable[[str], None]) -> None:
        self.folder = folder
        self.run = folder / "run"  # The host's /run, which a reboot empties.
        self.disk = folder / "disk"  # The host's /var/lib, which it does not.
        self.modules = folder / "modules"  # Its /lib/modules.
        self.kernels = folder / "boot"  # Its /boot.
        self.scratch_root = folder / "root"
        self._bin = folder / "bin"
        self._on_reboot = on_reboot
        self._init: Sandbox | None = None
        self.boot_id = ""
        self.extra_uptime = 0  # Seconds that its containers see beyond the machine's uptime.
        for made in (self.run, self.disk, self.modules, self.kernels, self.scratch_root, self._bin):
            made.mkdir(parents=True)
        for name in _UTILITIES:
            shutil.copy(shutil.which(name, path="/usr/bin:/bin") or name, self._bin)
        self.add_command("systemctl", _SYSTEMCTL)
        self.bus = Bus(self.run / "dbus/system_bus_socket", folder, on_reboot)

    @property
    def pid(self) -> int:
        """Of the host's PID 1, as the lab sees it."""
        assert self._init
        return self._init.pid

    @property
    def boot_id_file(self) -> Path:
        return self.folder / "boot_id"

    def add_command(self, name: str, script: str) -> None:
        """Installs a shell script on the host. Pods see it only from PID 1's mount namespace."""
        draft = self._bin / f".{name}"
        draft.write_text(f"#!/bin/sh\n{script}\n")
        draft.chmod(0o755)
        draft.replace(self._bin / name)

    def remove_command(self, name: str) -> None:
        (self._bin / name).unlink()

    def install_kernel(self, release: str) -> None:
        """Leaves the files that Debian's package does, but empty."""
        (self.modules / release).mkdir(exist_ok=True)
        (self.modules / release / "modules.dep").touch()
        for name in ("initrd.img", "vmlinuz"):
            (self.kernels / f"{name}-{release}").touch()

    def locate(self, path: str) -> Path:
        """Where a path on the host is on the machine. It is always inside the host's folder."""
        path = os.path.normpath(path) + "/"
        for prefix, folder in (
            ("/run/", self.run),
            ("/var/run/", self.run),
            ("/var/lib/", self.disk),
            ("/lib/modules/", self.modules),
            ("/boot/", self.kernels),
        ):
            if path.startswith(prefix):
                return folder / path.removeprefix(prefix)
        raise ValueError(f"a lab host has no {path} to offer")

    def boot(self) -> None:
        self.boot_id = str(uuid.uuid4())
        self.boot_id_file.write_text(self.boot_id + "\n")
        plan = Plan(["sh", "-c", _INIT], {"PATH": PATH}, root=str(self.scratch_root))
        plan.add_basics(self.boot_id_file)
        plan.links["/bin"] = "usr/bin"
        plan.links["/var/run"] = "/run"  # As on real hosts, where it misleads a reader in a pod.
        # The machine's /usr/lib is borrowed, so /lib/modules cannot be inside it.
        del plan.links["/lib"]
        for name in set(os.listdir("/usr/lib")) - {"modules"}:
            plan.links[f"/lib/{name}"] = f"/usr/lib/{name}"
        plan.mounts += [
            Mount(str(self.modules), "/lib/modules"),
            Mount(str(self.kernels), "/boot"),
            Mount(str(self._bin), "/usr/bin"),
            Mount(str(self.run), "/run", writable=True),
            Mount(str(self.disk), "/var/lib", writable=True),
        ]
        self._init = Sandbox(plan, subprocess.PIPE)
        output = self._init.process.stdout
        assert output
        if (greeting := output.readline()) != b"up\n":
            raise RuntimeError(f"the node's PID 1 did not start: {greeting!r}")

        def listen() -> None:
            with output:
                for line in output:
                    if line in (b"signal\n", b"command\n"):
                        self._on_reboot(line.decode().strip())

        threading.Thread(target=listen, daemon=True).start()

    def power_off(self) -> None:
        if self._init:
            self._init.kill()
        for entry in self.run.iterdir():
            if not entry.is_dir():
                entry.unlink()
            elif entry.name != "dbus":
                shutil.rmtree(entry)

    def close(self) -> None:
        self.power_off()
        self.bus.close()
