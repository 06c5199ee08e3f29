"""Rendering the chart, and reading the result as a kubelet would."""

import functools
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]


class Refused(Exception):
    """Helm would not render the values. The text is its message."""


@dataclass
class Release:
    objects: list[Json]

    def all(self, kind: str) -> list[Json]:
        return [item for item in self.objects if item["kind"] == kind]

    def one(self, kind: str) -> Json:
        (item,) = self.all(kind)
        return item

    @property
    def pod(self) -> Json:
        return self.one("DaemonSet")["spec"]["template"]["spec"]

    @property
    def container(self) -> Json:
        (container,) = self.pod["containers"]
        return container

    @property
    def env(self) -> dict[str, str]:
        return {item["name"]: item.get("value", "from-the-pod") for item in self.container["env"]}

    @property
    def args(self) -> list[str]:
        """The command line after the kubelet has expanded $(NAME) and $$."""

        def expand(match: re.Match[str]) -> str:
            return "$" if match[0] == "$$" else self.env.get(match[1], match[0])

        return [re.sub(r"\$\$|\$\(([^)]*)\)", expand, arg) for arg in self.container["args"]]

    def flag(self, name: str) -> list[str]:
        prefix = f"--{name}="
        return [arg.removeprefix(prefix) for arg in self.args if arg.startswith(prefix)]


def helm(program: str, *args: str | Path, values: Json | str | None = None) -> str:
    return _helm(program, args, values if isinstance(values, str) else yaml.safe_dump(values or {}))


@functools.cache
def _helm(program: str, args: tuple[str | Path, ...], text: str) -> str:
    done = subprocess.run(
        [program, *args, "--values=-"], input=text, text=True, capture_output=True, check=False
    )
    if done.returncode:
        raise Refused(done.stderr + done.stdout)
    return done.stdout


def umbrella(folder: Path, chart: Path, alias: str = "") -> Path:
    """Makes a chart, named after its folder, that depends on `chart`."""
    about = yaml.safe_load((chart / "Chart.yaml").read_text())
    shutil.copytree(chart, folder / "charts" / about["name"])
    dependency = {"name": about["name"], "version": about["version"], "alias": alias}
    own = {"apiVersion": "v2", "name": folder.name, "version": "1.0.0"}
    (folder / "Chart.yaml").write_text(yaml.safe_dump({**own, "dependencies": [dependency]}))
    return folder


def parse(manifest: str) -> Release:
    return Release([item for item in yaml.load_all(manifest, yaml.CSafeLoader) if item])
