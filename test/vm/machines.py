"""QEMU guests that join a lab control plane as real nodes."""

import base64
import contextlib
import hashlib
import io
import json
import os
import random
import socket
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lab.api import NODES, Json
from lab.control_plane import ControlPlane
from lab.servers import LoopbackAddress, Server, program, run
from lab.waiting import wait_for

HERE = Path(__file__).resolve().parent
OVMF = "/usr/share/OVMF"

# The address of the `kubernetes` Service. QEMU answers there, so no kube-proxy is needed.
API_ADDRESS = "10.96.0.1"
# Where a guest finds the archive of a test that serves one.
MIRROR_ADDRESS = "10.96.0.80"

# A boot takes a minute under emulation, and several on a busy machine.
PATIENCE_SECONDS = 900


def guest_image(kind: str) -> Path:
    """The folder of a guest's disk and boot loader. Each recipe and kubelet has its own."""
    recipe = [HERE / "build-guest.sh", *sorted((HERE / "guest").rglob("*"))]
    digest = hashlib.sha256(run("kubelet", "--version").encode())
    for file in filter(Path.is_file, recipe):
        digest.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rota"
    return cache / f"guest-{kind}-{digest.hexdigest()[:12]}"


def build_guest(kind: str) -> None:
    folder = guest_image(kind)
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        built = Path(scratch, "guest")
        built.mkdir()
        subprocess.run([HERE / "build-guest.sh", kind, built], check=True)
        built.rename(folder)


class Guest:
    """A node that reaches only the API server and a mirror. Its disk is thrown away at the end."""

    def __init__(
        self,
        name: str,
        plane: ControlPlane,
        image: Path,
        files: Mapping[str, bytes],
        mirror_port: int = 0,
    ):
        self.name = name
        self._mirror_port = mirror_port
        self._plane = plane
        self._address = LoopbackAddress()
        self._folder = plane.folder / name
        self._folder.mkdir()
        self._write_seed(files)
        self._qemu = Server(self._command(image), self._folder / "console.log")

    def __enter__(self) -> "Guest":
        self._qemu.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._qemu.stop()
        self._address.release()

    @property
    def node(self) -> Json:
        return self._plane.api.get(f"{NODES}/{self.name}")

    def join(self) -> None:
        """Waits for the Node, and does a cloud provider's part."""
        api, path = self._plane.api, f"{NODES}/{self.name}"

        def registered() -> Json | None:
            assert self._qemu.running, self.console[-3000:]
            return api.find(path)

        wait_for(f"{self.name} to register", registered, PATIENCE_SECONDS)
        addresses = [{"type": "ExternalIP", "address": self._address.host}]
        api.patch(f"{path}/status", {"status": {"addresses": addresses}})
        self._plane.kubectl(
            "taint", "node", self.name, "node.cloudprovider.kubernetes.io/uninitialized-"
        )
        wait_for(
            f"{self.name} to be Ready",
            lambda: not self.node["spec"].get("taints"),
            PATIENCE_SECONDS,
        )

    def sh(self, script: str) -> str:
        """Runs a script as root in the guest and returns what it printed."""
        with self._guest_agent() as call:
            command = {"path": "/bin/sh", "arg": ["-ec", script], "capture-output": True}
            started = call("guest-exec", command)

            def finished() -> Any:
                status = call("guest-exec-status", started)
                return status["exited"] and status

            status = wait_for(f"`{script}` to end", finished, PATIENCE_SECONDS)
        out, err = (base64.b64decode(status.get(k, "")).decode() for k in ("out-data", "err-data"))
        assert status.get("exitcode") == 0, f"`{script}` failed on {self.name}:\n{out}{err}"
        return out.strip()

    def power_off(self) -> None:
        """As the operator at its console would. QEMU then keeps the machine, switched off."""
        self.sh("systemd-run --on-active=1 systemctl poweroff")
        wait_for(
            f"{self.name} to be off",
            lambda: self._monitor("query-status")["status"] == "shutdown",
            PATIENCE_SECONDS,
        )

    def power_on(self) -> None:
        self._monitor("system_reset")
        wait_for("the reset", lambda: self._monitor("query-status")["status"] != "shutdown")
        self._monitor("cont")

    def cut_power(self) -> None:
        """And switches it on again. What the guest has not written to its disk is lost."""
        self._monitor("system_reset")

    @property
    def console(self) -> str:
        return self._qemu.log.read_text(errors="replace")

    def _monitor(self, command: str) -> Any:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.connect(str(self._folder / "monitor"))
            with channel.makefile() as lines:
                replies = (reply for reply in map(json.loads, lines) if "event" not in reply)
                next(replies)  # The greeting.
                for each in ("qmp_capabilities", command):
                    channel.sendall(json.dumps({"execute": each}).encode())
                    answer = next(replies)["return"]
                return answer

    def boot_id(self) -> str:
        return self.sh("cat /proc/sys/kernel/random/boot_id")

    @contextlib.contextmanager
    def _guest_agent(self) -> Iterator[Any]:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(PATIENCE_SECONDS)
            channel.connect(str(self._folder / "agent"))
            with channel.makefile() as replies:

                def call(command: str, arguments: Json) -> Any:
                    request = {"execute": command, "arguments": arguments}
                    request["id"] = random.getrandbits(48)
                    channel.sendall(json.dumps(request).encode() + b"\n")
                    while (reply := json.loads(replies.readline())).get("id") != request["id"]:
                        pass  # An answer to an earlier connection.
                    assert "return" in reply, reply
                    return reply["return"]

                yield call

    def _write_seed(self, files: Mapping[str, bytes]) -> None:
        kubeconfig = json.loads(self._plane.kubeconfig.read_text())
        kubeconfig["clusters"][0]["cluster"] = {
            "server": f"https://{API_ADDRESS}",
            "certificate-authority-data": base64.b64encode(self._plane.ca.read_bytes()).decode(),
        }
        own = {
            "etc/hostname": f"{self.name}\n".encode(),
            "etc/kubernetes/clients.crt": self._plane.ca.read_bytes(),
            "etc/kubernetes/kubeconfig": json.dumps(kubeconfig).encode(),
        }
        with tarfile.open(self._folder / "seed.tar", "w") as seed:
            for name, content in {**own, **files}.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                seed.addfile(entry, io.BytesIO(content))

    @staticmethod
    def _firmware(image: Path) -> list[str]:
        if (image / "grub").exists():
            return ["-kernel", f"{image}/grub"]
        if "systemd-boot" not in image.name:
            return []
        return [
            *("-drive", f"file={OVMF}/OVMF_CODE_4M.fd,format=raw,if=pflash,readonly=on"),
            *("-drive", f"file={OVMF}/OVMF_VARS_4M.fd,format=raw,if=pflash,snapshot=on"),
        ]

    def _command(self, image: Path) -> list[str]:
        relay = f"{program('busybox')} nc {self._plane.host} {self._plane.port}"
        network = (
            "user,id=net,restrict=on,ipv6=off,net=10.96.0.0/24,"
            f"guestfwd=tcp:{API_ADDRESS}:443-cmd:{relay},"
            f"hostfwd=tcp:{self._address.host}:10250-10.96.0.15:10250"
        )
        if self._mirror_port:
            to_mirror = f"{program('busybox')} nc 127.0.0.1 {self._mirror_port}"
            network += f",guestfwd=tcp:{MIRROR_ADDRESS}:80-cmd:{to_mirror}"
        return [
            *("qemu-system-x86_64", "-accel", "tcg,tb-size=256", "-m", "1G", "-nodefaults"),
            *("-display", "none", "-serial", "stdio", *self._firmware(image)),
            *("-drive", f"file={image}/disk.raw,format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={self._folder}/seed.tar,format=raw,if=virtio,readonly=on"),
            *("-no-shutdown", "-qmp", f"unix:{self._folder}/monitor,server=on,wait=off"),
            *("-netdev", network, "-device", "virtio-net-pci,netdev=net"),
            *("-device", "virtio-rng-pci", "-device", "virtio-serial-pci"),
            *("-chardev", f"socket,id=agent,path={self._folder}/agent,server=on,wait=off"),
            *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
        ]
