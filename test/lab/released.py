"""The agent and the chart of the last release, built from git history."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

COMMIT = "583777406b83026167bc57003d2ba0a00bd7c375"

_REPOSITORY = Path(__file__).resolve().parents[2]


class Release(NamedTuple):
    agent: Path
    chart: Path


def why_unavailable() -> str | None:
    if not shutil.which("git"):
        return f"git is needed to build the released commit {COMMIT[:7]}"
    look = ["git", "-C", str(_REPOSITORY), "cat-file", "-e", f"{COMMIT}^{{tree}}"]
    if subprocess.run(look, capture_output=True).returncode != 0:
        return f"this clone lacks the released commit {COMMIT[:7]}; try git fetch --unshallow"
    return None


def _run(*argv: str | Path) -> None:
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"cannot build {COMMIT[:7]}: {argv[0]} failed:\n{done.stdout[-4000:]}")


def _build_into(folder: Path) -> None:
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix="building-") as name:
        scratch = Path(name)
        source, build, result = scratch / "source", scratch / "build", scratch / "result"
        source.mkdir()
        result.mkdir()
        _run("git", "-C", _REPOSITORY, "archive", "-o", scratch / "source.tar", COMMIT)
        _run("tar", "-xf", scratch / "source.tar", "-C", source)
        _run("cmake", "-S", source, "-B", build, "-G", "Ninja")
        _run("cmake", "--build", build, "--target", "rota")
        (build / "rota").rename(result / "rota")
        (source / "charts").rename(result / "charts")
        result.rename(folder)


def build() -> Release:
    """Builds once for all callers, which may be several processes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rota" / "released"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / COMMIT
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _build_into(folder)
    return Release(folder / "rota", folder / "charts" / "rota")
