"""Figures as Markdown, and their place in the manual."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from lab.servers import run


def table(*rows: Sequence[object]) -> str:
    """The first row is the heading."""
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.{1 if value >= 10 else 2}f} s"


def mib(value: float) -> str:
    return f"{value:.1f} MiB"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 2}f}x"


def target(text: str, met: bool | None) -> str:
    """`met` is None where it takes a peer to tell."""
    return text + {True: ": met", False: ": **missed**", None: ""}[met]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {model[1] if model else 'a CPU'} "
        f"with {memory:.0f} GiB, shared by the agents and by "
        f"{run('kube-apiserver', '--version').strip()}.\n"
    )


def update(page: Path, section: str, text: str) -> None:
    """Replaces what stands between the section's two marks."""
    begin, end = f"<!-- bench:{section} -->\n", "<!-- /bench -->"
    before, found, rest = page.read_text().partition(begin)
    if not found or end not in rest:
        raise ValueError(f"{page} has no place for the section {section}")
    page.write_text(before + begin + text + rest[rest.index(end) :])
