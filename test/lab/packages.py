"""A stand-in for the host's script of updates. The guests run the real one."""

import dataclasses
import hashlib
import time
from collections.abc import Callable, Iterable

_PAGE_SIZE = 3500


def _text_of(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in sorted(lines))


def digest_of(*lines: str) -> str:
    return hashlib.sha256(_text_of(lines).encode()).hexdigest()[:12]


@dataclasses.dataclass
class Install:
    cycle: str
    lines: list[str]
    ends_at: float
    outcome: str = ""


class Packages:
    def __init__(self) -> None:
        # What a test may change at any time.
        self.published: set[str] = set()  # Each is "name=version".
        self.problem = ""  # With which every check fails.
        self.hangs = False
        self.install_seconds = 0.0
        self.outcome = "installed"  # Or "failed: CAUSE", or "untouched: CAUSE".
        self.has_effect = True
        self.timers = ""  # That install by themselves.
        self.on_begin: Callable[[], None] = lambda: None
        self.on_installed: Callable[[], None] = lambda: None

        # What happened.
        self.installed: set[str] = set()
        self.installs: list[Install] = []
        self.checks: list[float] = []  # When the mirror was asked.
        self._listed: set[str] = set()

    def _page(self, offset: str) -> str:
        lines = self._listed - self.installed
        text = _text_of(lines).replace("\n", "|")
        return f"{digest_of(*lines)} {len(text)} {text[int(offset) :][:_PAGE_SIZE]}."

    def _install(self, step: str, cycle: str, digest: str) -> str:
        if not self.installs or self.installs[-1].cycle != cycle:
            lines = sorted(self._listed - self.installed)
            self.installs.append(Install(cycle, lines, time.time() + self.install_seconds))
            if step == "find" or digest != digest_of(*lines):
                self.installs[-1].outcome = "untouched: it could not begin"
            else:
                self.on_begin()
        install = self.installs[-1]
        if not install.outcome and not self.hangs and time.time() >= install.ends_at:
            install.outcome = self.outcome
            if install.outcome == "installed" and self.has_effect:
                self.installed |= set(install.lines)
                self.on_installed()
        return install.outcome

    def run(self, step: str, _manager: str, *words: str) -> tuple[int, str] | None:
        """Gives the exit status and the last line, or None while the job runs."""
        if step in ("install", "find"):
            outcome = self._install(step, *words[:2])
            return (0, outcome) if outcome else None
        if step == "inspect":
            return 0, f"[{self.timers}]"
        if step == "page":
            return 0, self._page(words[0])
        if step == "check":
            self.checks.append(time.time())
        if self.problem:
            return 1, self.problem
        if step == "verify":
            return 0, " ".join(set(self.installs[-1].lines) - self.installed) or "patched"
        if step == "check":
            self._listed = set(self.published)
        return 0, self._page("0")
