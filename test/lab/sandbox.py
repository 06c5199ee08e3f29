"""The only way in which the lab starts a node's PID 1, an agent, or a command in a pod."""

import contextlib
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import IO, NamedTuple

from . import confine
from .servers import require_isolation
from .waiting import PATIENCE_SECONDS

SANITIZER_REPORT = re.compile(r"(\w+Sanitizer|\S+ runtime error:)(.*\n){1,60}")


class Mount(NamedTuple):
    source: str
    target: str
    writable: bool = False


@dataclasses.dataclass
class Plan:
    """A program, and the namespaces it gets: new ones, but for those it `shares` with `beside`."""

    argv: list[str]
    env: dict[str, str]
    root: str = ""  # An empty folder, on which the new root is put together.
    mounts: list[Mount] = dataclasses.field(default_factory=list)
    links: dict[str, str] = dataclasses.field(default_factory=dict)
    beside: int | None = None
    shares: list[str] = dataclasses.field(default_factory=list)
    capabilities: list[int] | None = None  # None keeps all.
    extra_uptime: int = 0  # Seconds beyond the machine's.

    def borrow(self, *paths: str) -> None:
        """Shows those of the machine's files that exist, read-only and in the same place."""
        for path in paths:
            if os.path.islink(path) and os.path.isdir(path):
                self.links[path] = os.readlink(path)
            elif os.path.exists(path):
                self.mounts.append(Mount(path, path))

    def add_image(self, root: Path) -> None:
        """Shows an unpacked image. Its top folders are made anew, to take other mounts too."""
        for top in root.iterdir():
            if top.is_symlink():
                self.links[f"/{top.name}"] = os.readlink(top)
            else:
                self.mounts += [Mount(str(p), f"/{p.relative_to(root)}") for p in top.iterdir()]

    def add_basics(self, boot_id: Path | None = None) -> None:
        """The machine's libraries and data, and what a container runtime adds."""
        self.borrow("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share", "/etc/ld.so.cache")
        self.borrow("/etc/ssl/certs", "/etc/passwd", "/etc/group")
        self.add_runtime_files(boot_id)

    def add_runtime_files(self, boot_id: Path | None = None) -> None:
        self.borrow("/etc/hosts")
        self.mounts += [Mount(path, path, True) for path in ("/dev/null", "/dev/urandom")]
        if boot_id:
            self.mounts.append(Mount(str(boot_id), "/proc/sys/kernel/random/boot_id"))
        self.links["/var/run"] = "../run"


class SandboxError(Exception):
    pass


class Sandbox:
    def __init__(
        self, plan: Plan, stdout: IO[bytes] | int, stderr: IO[bytes] | int = subprocess.STDOUT
    ) -> None:
        require_isolation()
        reading, writing = os.pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", confine.__file__, str(writing)],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[writing],
            start_new_session=True,
        )
        os.close(writing)
        assert self.process.stdin
        self._lifeline = self.process.stdin
        self._lifeline.write(json.dumps(dataclasses.asdict(plan)).encode() + b"\n")
        self._lifeline.flush()
        with open(reading) as pipe:
            report = pipe.read()
        if not report.strip().isdigit():
            self.kill()
            raise SandboxError(f"{plan.argv[0]} was not started: {report}")
        self.pid = int(report)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def send(self, number: signal.Signals) -> None:
        # Its supervisor reaps it only to exit, so while that runs the ID names no other process.
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self, timeout: float | None = None) -> int:
        code = self.process.wait(timeout)
        self._lifeline.close()
        return code

    def kill(self) -> None:
        self._lifeline.close()
        self.process.wait()

    def finish(self) -> subprocess.CompletedProcess[str]:
        """Waits for a program that writes to two pipes, and returns what it wrote."""
        self.process.stdin = None  # Or communicate() would cut the lifeline.
        try:
            out, err = (
                text.decode() for text in self.process.communicate(timeout=PATIENCE_SECONDS)
            )
        finally:
            self.kill()
        assert not SANITIZER_REPORT.search(err), err
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, out, err)
