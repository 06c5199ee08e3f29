"""Starting and stopping the real servers of the lab, on loopback addresses of their own."""

import os
import random
import shutil
import socket
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from .waiting import wait_for


def require_isolation() -> None:
    """Goes by the word of tools/isolate.sh, since finding out would mean looking at the machine."""
    if not os.environ.get("ROTA_ISOLATED"):
        raise OSError("start this through ./dev, which keeps it away from the machine")


def program(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise FileNotFoundError(f"{name} is not on PATH; `./dev pytest` sets up what tests need")
    return found


def run(*argv: str | Path, stdin: str | None = None) -> str:
    """Runs a program to its end and returns what it printed."""
    command = [program(str(argv[0])), *map(str, argv[1:])]
    done = subprocess.run(command, input=stdin, text=True, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(
            f"{' '.join(command)} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


class LoopbackAddress:
    """An address in 127/8 that no other lab uses.

    A server that restarts finds its port free there, which no ephemeral port can promise.
    """

    _CLAIM_PORT = 19999

    def __init__(self) -> None:
        self._claim = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        for _ in range(100):
            self.host = "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
            try:
                self._claim.bind((self.host, self._CLAIM_PORT))
            except OSError:
                continue
            return
        raise OSError(f"no loopback address has UDP port {self._CLAIM_PORT} free")

    def release(self) -> None:
        self._claim.close()


class Server:
    """A long-running program. It dies with the thread that started it, so none is left behind."""

    def __init__(self, argv: Sequence[str], log: Path) -> None:
        self._argv = [program(argv[0]), *argv[1:]]
        self._process: subprocess.Popen[bytes] | None = None
        self.log = log

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [program("setpriv"), "--pdeathsig=KILL", *self._argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until(self, ready: Callable[[], object]) -> None:
        def probe() -> object:
            if not self.running:
                raise RuntimeError(f"{self._argv[0]} exited:\n{self.log.read_text()[-3000:]}")
            try:
                return ready()
            except OSError:
                return False

        wait_for(f"{self._argv[0]} to answer", probe, timeout=240)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
