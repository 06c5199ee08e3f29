"""Reads a runbook: its commands, what it shows them to print, and the files that it gives.

    ```console    Each line that starts with "$ " is a command, and what follows is its output.
                  "..." stands for any lines, or at the end of a line for the rest of it.
    ```yaml       A file for the reader to save. Its first line is a comment with its name.
    ```sh         Commands that the lab cannot run. The first line must be ON_THE_NODE.

Any other block is refused, so that no command on a page escapes the tests.
"""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

ON_THE_NODE = "# On the node:"

_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]*)|^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
_VARYING = {
    "TIME": r"(\b[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| [A-Z]{3,4}\b)?",
    "DURATION": r"\b(\d+(\.\d+)?(ms|[smhd]))+\b",
    "-HASH": r"(-[bcdfghjklmnpqrstvwxz24-9]{5,10})+\b",  # Kubernetes' alphabet for names.
    " ": r"[ \t]+",
}


@dataclasses.dataclass
class Heading:
    text: str


@dataclasses.dataclass
class File:
    name: str
    text: str


@dataclasses.dataclass
class Command:
    text: str
    shown: str


Step = Heading | File | Command


def _steps_of_block(language: str, text: str) -> Iterator[Step]:
    if language == "console" and text.startswith("$ "):
        parts = _COMMAND.split(text)[1:]
        yield from map(Command, parts[::2], parts[1::2])
    elif language == "yaml" and (name := re.match(r"# ([\w-]+\.yaml)\n", text)):
        yield File(name[1], text)
    elif language != "sh" or not text.startswith(ON_THE_NODE):
        raise ValueError(f"no test would run this block:\n{text}")


def read(page: Path) -> list[Step]:
    text = page.read_text()
    if re.search(r"^([ >]+```|~~~)", text, re.MULTILINE):
        raise ValueError("no test would run a block that is indented, quoted or fenced with ~~~")
    steps: list[Step] = []
    for heading, language, block in _HEADING_OR_BLOCK.findall(text):
        steps += [Heading(heading)] if heading else _steps_of_block(language, block)
    return steps


def _steady_lines(text: str) -> list[str]:
    for stand_in, pattern in _VARYING.items():
        text = re.sub(pattern, stand_in, text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def _pattern(line: str) -> str:
    if line == "...":
        return r"(.*\n)*"
    if line.endswith("..."):
        return re.escape(line.removesuffix("...").rstrip()) + r".*\n"
    return re.escape(line) + r"\n"


def shows(shown: str, printed: str) -> bool:
    """Whether the two are the same but for times, durations, hashes and white space."""
    pattern = "".join(map(_pattern, _steady_lines(shown)))
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _steady_lines(printed))))
