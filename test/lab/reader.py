"""Someone who follows a runbook on the lab's laptop, one command after another."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Callable, Sequence

from .cluster import Lab
from .node import Node
from .runbook import Command, File, Step, shows
from .servers import program
from .waiting import wait_for

Answer = tuple[int, str]  # The exit status, and all that was printed.


class Reader:
    """Each method takes the page's next command. `words` only say which one the test expects."""

    def __init__(self, lab: Lab, steps: Sequence[Step]) -> None:
        self._lab = lab
        self._left = [step for step in steps if isinstance(step, File | Command)]
        # What the page says, and what that is in this lab.
        self.stand_ins = {"kube-system": lab.namespace, "shop": lab.apps.namespace}

    def install_helm(self) -> None:
        """With the chart where a clone has it."""
        shutil.copy(program("helm"), self._lab.laptop.home / "helm")
        shutil.copytree(self._lab.chart, self._lab.laptop.home / "charts/rota")

    def save(self, name: str) -> str:
        """Saves the page's next file, and returns its text."""
        file = self._left.pop(0)
        assert isinstance(file, File) and file.name == name, f"the page has {file} next"
        text = self._for_lab(file.text)
        (self._lab.laptop.home / name).write_text(text)
        return text

    def run(self, words: str, status: int = 0) -> None:
        command = self._take(words)
        self._check(command, status, self._in_shell(command))

    def look(self, words: str, status: int = 0) -> None:
        """For a command that only reads: it is repeated while the cluster settles."""
        command = self._take(words)
        self._repeat(command, status, lambda: self._in_shell(command))

    def look_in_pod(self, node: Node, words: str, status: int = 0) -> None:
        """The played kubelet serves no `kubectl exec`, so this starts the command in the pod."""
        command = self._take(words)
        outside, _, inside = command.text.partition(" -- rota ")
        assert outside == "kubectl exec --namespace kube-system ds/rota", command.text

        def in_pod() -> Answer:
            done = node.rota(*shlex.split(inside))
            return done.returncode, self._for_page(done.stdout + done.stderr)

        self._repeat(command, status, in_pod)

    def finish(self) -> None:
        assert not self._left, f"the test has left these out: {self._left}"

    def _take(self, words: str) -> Command:
        assert self._left, f"the page has no command left for {words!r}"
        command = self._left.pop(0)
        assert isinstance(command, Command) and words in command.text, f"{command} comes next"
        return command

    def _in_shell(self, command: Command) -> Answer:
        script = f"cd; PATH=$PATH:$HOME; exec 2>&1\n{self._for_lab(command.text)}"
        done = self._lab.laptop.sh(script)
        return done.returncode, self._for_page(done.stdout)

    def _repeat(self, command: Command, status: int, ask: Callable[[], Answer]) -> None:
        answers = []

        def as_shown() -> bool:
            answers.append(ask())
            return answers[-1][0] == status and shows(command.shown, answers[-1][1])

        with contextlib.suppress(AssertionError):  # The check below tells more.
            wait_for(command.text, as_shown)
        self._check(command, status, answers[-1])

    def _check(self, command: Command, status: int, answer: Answer) -> None:
        code, printed = answer
        assert code == status and shows(command.shown, printed), (
            f"$ {command.text}\nshould exit {status} and print:\n{command.shown}\n"
            f"but it exited {code} and printed:\n{printed}"
        )

    def _for_lab(self, text: str) -> str:
        for on_page, in_lab in self.stand_ins.items():
            text = text.replace(on_page, in_lab)
        return text

    def _for_page(self, text: str) -> str:
        for on_page, in_lab in self.stand_ins.items():
            text = re.sub(rf"(?<![\w-]){re.escape(in_lab)}(?![\w-])", on_page, text)
        return text
