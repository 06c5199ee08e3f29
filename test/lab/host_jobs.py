"""A stand-in for systemd's transient units, and for the boot loader that rota's jobs set up.

It runs no script, but does what the words of a job ask for. The guests run the real ones.
"""

import dataclasses
import re
from typing import Any

from jeepney import HeaderFields, new_error, new_method_return

from .packages import Packages

_UNIT_PATH = "/org/freedesktop/systemd1/unit/"
_REFUSES = 3


@dataclasses.dataclass
class BootLoader:
    # What a test may change at any time.
    newest: str = ""  # The loader's first entry. Empty if the lab's machine picks the kernel.
    panics: bool = False  # On that kernel.
    refusals: dict[str, str] = dataclasses.field(default_factory=dict)  # By step.

    pinned: str = ""
    once: str = ""
    outcome: str = ""
    has_timer: bool = False
    timer_runs: bool = False

    @property
    def is_untouched(self) -> bool:
        return not (self.pinned or self.once or self.has_timer)

    def boot(self) -> str:
        trial, self.once = self.once, ""
        self.timer_runs = bool(trial) and not self.panics
        return trial if self.timer_runs else self.pinned or self.newest

    def run(self, step: str, *words: str) -> tuple[int, str]:
        """Gives the exit status and the last line."""
        if step in ("pin", "clear"):
            self.has_timer = self.timer_runs = False
        if step in self.refusals:
            return _REFUSES, self.refusals[step]
        if step == "inspect":
            return 0, self.newest
        if step == "arm":
            self.once, self.outcome, self.has_timer = words[0], "reset", True
        else:
            self.outcome = self.outcome if step == "pin" and not self.once else ""
            self.pinned, self.once = words[0] if step == "pin" else "", ""
        return 0, self.outcome or "untried"


class HostJobs:
    def __init__(self) -> None:
        self.loader = BootLoader()
        self.packages = Packages()
        self.kernel = ""  # The one that runs.
        self.stuck_steps: set[str] = set()  # These run until a test takes them out of here.
        self.denial: str | None = None  # The D-Bus error with which a job is refused.
        self.started: list[str] = []  # The step of each job so far.
        self.units: dict[str, list[str]] = {}
        self._results: dict[str, tuple[int, str]] = {}

    def boot(self) -> str:
        self.units.clear()
        self._results.clear()
        return self.loader.boot()

    def answer(self, call: Any) -> Any:
        """None if the call is about something else."""
        path, member = (call.header.fields[key] for key in (HeaderFields.path, HeaderFields.member))
        if member == "StartTransientUnit":
            return self._start(call)
        if member.endswith("Unit") and call.body[0].endswith(".timer"):
            self.loader.timer_runs = self.loader.has_timer and member != "StopUnit"
            return new_method_return(call)
        if member in ("StopUnit", "ResetFailedUnit"):
            self.units.pop(call.body[0], None)
            self._results.pop(call.body[0], None)
            return new_method_return(call)
        if member in ("Get", "GetAll") and path.startswith(_UNIT_PATH):
            escaped = path.removeprefix(_UNIT_PATH)
            name = re.sub("_(..)", lambda match: chr(int(match[1], 16)), escaped)
            if member == "Get":
                return new_method_return(call, "v", (self._properties(name)[call.body[1]],))
            return new_method_return(call, "a{sv}", (self._properties(name),))
        return None

    def _start(self, call: Any) -> Any:
        name, _, properties, _ = call.body
        if self.denial or name in self.units:
            error = self.denial or "org.freedesktop.systemd1.UnitExists"
            return new_error(call, error, "s", ("Refused by the stand-in",))
        ((_, argv, _),) = dict(properties)["ExecStartEx"][1]
        self.units[name] = argv[4:]
        self.started.append(argv[4])
        if name.startswith("rota-update-"):
            self._properties(name)
        return new_method_return(call, "o", ("/org/freedesktop/systemd1/job/1",))

    def _properties(self, name: str) -> dict[str, tuple[str, object]]:
        if name not in self.units:
            return {"LoadState": ("s", "not-found"), "ActiveState": ("s", "inactive")}
        words = self.units[name]
        of_update = name.startswith("rota-update-")
        if of_update and name not in self._results and (result := self.packages.run(*words)):
            self._results[name] = result
        if words[0] in self.stuck_steps or (of_update and name not in self._results):
            return {"LoadState": ("s", "loaded"), "ActiveState": ("s", "activating")}
        if name not in self._results:
            self._results[name] = self.loader.run(*words)
            if words[0] == "arm" and self.loader.once:
                self.loader.pinned = self.kernel
        status, text = self._results[name]
        return {
            "LoadState": ("s", "loaded"),
            "Wants": ("as", []),
            "ActiveState": ("s", "failed" if status else "active"),
            "ExecMainStatus": ("i", status),
            "StatusText": ("s", text),
        }
