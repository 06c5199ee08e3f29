"""A node's system bus: a real, private dbus-daemon, with stand-ins for logind and systemd on it."""

import contextlib
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jeepney import HeaderFields, MessageType, new_error, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from .host_jobs import HostJobs
from .servers import Server

LOGIND = "org.freedesktop.login1"
SYSTEMD = "org.freedesktop.systemd1"
_LOGIND_MANAGER = ("/org/freedesktop/login1", f"{LOGIND}.Manager")
_SYSTEMD_MANAGER = ("/org/freedesktop/systemd1", f"{SYSTEMD}.Manager")

_CONFIG = """<busconfig>
  <listen>unix:path={socket}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/> <allow own="*"/>
    <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>
</busconfig>
"""


class Inhibitor(NamedTuple):
    what: str = "shutdown"
    who: str = "apt"
    why: str = "Installing updates"
    mode: str = "block"
    uid: int = 0
    pid: int = 4242


class Bus:
    """Tests steer the stand-ins through the public attributes, at any time."""

    def __init__(self, path: Path, folder: Path, on_reboot: Callable[[str], None]) -> None:
        self.can_reboot = "yes"
        self.inhibitors: list[Inhibitor] = []
        self.refusal: str | None = None  # The D-Bus error with which a reboot is refused.
        self.answers_reboot = True
        self.refused = 0
        self.jobs = HostJobs()
        self.properties: dict[str, tuple[str, object]] = {
            "ScheduledShutdown": ("(st)", ("", 0)),
            "PreparingForShutdown": ("b", False),
            "SystemState": ("s", "running"),
        }
        self._on_reboot = on_reboot

        path.parent.mkdir(parents=True, exist_ok=True)
        config = folder / "bus.conf"
        config.write_text(_CONFIG.format(socket=path))
        self._daemon = Server(
            ["dbus-daemon", "--nofork", "--nosyslog", f"--config-file={config}"], folder / "bus.log"
        )
        self._daemon.start()

        def connect() -> bool:
            self._connection = open_dbus_connection(f"unix:path={path}")
            return True

        self._daemon.wait_until(connect)
        for name in (LOGIND, SYSTEMD):
            self._connection.send_and_get_reply(message_bus.RequestName(name))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def remove_logind(self) -> None:
        """Leaves systemd alone on the bus, as on a host where logind is masked."""
        self._connection.send(message_bus.ReleaseName(LOGIND))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.sock.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._connection.close()
        self._daemon.stop()

    def _serve(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                call = self._connection.receive()
                if call.header.message_type == MessageType.method_call and (
                    reply := self._answer(call)
                ):
                    self._connection.send(reply)

    def _answer(self, call: Any) -> Any:
        fields = call.header.fields
        target = fields[HeaderFields.path], fields.get(HeaderFields.interface)
        method = fields[HeaderFields.member], fields.get(HeaderFields.signature, "")
        if target == _LOGIND_MANAGER:
            if method == ("CanReboot", ""):
                return new_method_return(call, "s", (self.can_reboot,))
            if method == ("ListInhibitors", ""):
                return new_method_return(call, "a(ssssuu)", (list(self.inhibitors),))
            if method in (("Reboot", "b"), ("RebootWithFlags", "t")):
                return self._reboot(call, "logind", new_method_return(call))
        starts_unit = target == _SYSTEMD_MANAGER and method == ("StartUnit", "ss")
        if starts_unit and call.body[0] == "reboot.target":
            job = new_method_return(call, "o", ("/org/freedesktop/systemd1/job/1",))
            return self._reboot(call, "systemd", job)
        if reply := self.jobs.answer(call):
            return reply
        if (target[1], method) == ("org.freedesktop.DBus.Properties", ("Get", "ss")):
            return new_method_return(call, "v", (self.properties[call.body[1]],))
        if (target[1], method[0]) == ("org.freedesktop.DBus.Peer", "Ping"):
            return new_method_return(call)
        unknown = f"the lab has no stand-in for {target} {method}"
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod", "s", (unknown,))

    def _reboot(self, call: Any, method: str, acceptance: Any) -> Any:
        if self.refusal:
            self.refused += 1
            return new_error(call, self.refusal, "s", ("Refused by the stand-in",))
        self._on_reboot(method)
        return acceptance if self.answers_reboot else None
