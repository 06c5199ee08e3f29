"""A small archive of packages that a test builds, for apt and dnf, served on loopback."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from lab.servers import run
from lab.web import Exchange, WebServer
from vm.machines import MIRROR_ADDRESS

APT_SOURCE = f"deb [trusted=yes] http://{MIRROR_ADDRESS}/apt ./"
DNF_REPOSITORY = f"[lab]\nname=lab\nbaseurl=http://{MIRROR_ADDRESS}/dnf\ngpgcheck=0"

_SPEC = """
Name: {name}
Version: {version}
Release: 1
Summary: For a test
License: none
BuildArch: noarch
{fields}
%description
For a test.
%install
mkdir -p %{{buildroot}}/etc
echo {version} >%{{buildroot}}/etc/{name}.rpm.conf
%files
%config(noreplace) /etc/{name}.rpm.conf
"""


class Archive:
    """It has one version of each package. What is added shows once it is published."""

    def __init__(self, folder: Path) -> None:
        self.is_down = False
        self._folder = folder
        self._debs: dict[str, Path] = {}
        for part in ("apt", "dnf"):
            (folder / part).mkdir()
        self._server = WebServer(self._serve)
        self.port = self._server.port

    def close(self) -> None:
        self._server.close()

    def _serve(self, exchange: Exchange) -> None:
        file = self._folder / exchange.path.lstrip("/").replace("%2b", "+").replace("%7e", "~")
        if self.is_down or not file.is_file():
            exchange.reply(503 if self.is_down else 404)
        else:
            exchange.reply(200, file.read_bytes())

    def add_deb(
        self,
        name: str,
        version: str,
        postinst: str = "",
        files: Mapping[str, str] = {},
        **fields: str,
    ) -> None:
        """Each has the configuration file /etc/NAME.conf, which holds its version."""
        head = {"Package": name, "Version": version, "Architecture": "all", "Maintainer": "rota"}
        control = {**head, **fields, "Description": "For a test"}
        script = f"#!/bin/sh\nset -e\necho {version} >>/var/lib/{name}.runs\n{postinst}\n"
        content = {
            "DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items()),
            "DEBIAN/conffiles": f"/etc/{name}.conf\n",
            "DEBIAN/postinst": script,
            f"etc/{name}.conf": f"{version}\n",
            **files,
        }
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            for path, text in content.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_text(text)
            (root / "DEBIAN/postinst").chmod(0o755)
            built = Path(scratch, f"{name}_{version}_all.deb")
            run("dpkg-deb", "--root-owner-group", "--build", root, built)
            self.add_built_deb(built)

    def add_built_deb(self, file: Path) -> None:
        self._debs[file.name.partition("_")[0]] = Path(shutil.copy(file, self._folder / "apt"))

    def withdraw_deb(self, name: str) -> None:
        del self._debs[name]

    def publish_debs(self) -> None:
        def entry(file: Path) -> str:
            data = file.read_bytes()
            fields = run("dpkg-deb", "--field", file).rstrip("\n")
            digest = hashlib.sha256(data).hexdigest()
            return f"{fields}\nFilename: {file.name}\nSize: {len(data)}\nSHA256: {digest}\n"

        index = "\n".join(map(entry, self._debs.values())).encode()
        (self._folder / "apt/Packages").write_bytes(index)
        (self._folder / "apt/Release").write_text(
            "Date: Wed, 01 Jan 2020 00:00:00 UTC\n"
            f"SHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
        )

    def add_rpm(self, name: str, version: str, fields: str = "") -> None:
        with tempfile.TemporaryDirectory() as scratch:
            spec = Path(scratch, "package.spec")
            spec.write_text(_SPEC.format(name=name, version=version, fields=fields))
            run(
                "rpmbuild",
                "-bb",
                "--nodeps",
                f"--define=_topdir {scratch}",
                f"--define=_dbpath {scratch}/db",
                spec,
            )
            shutil.copy(next(Path(scratch).rglob("*.rpm")), self._folder / "dnf")

    def publish_rpms(self) -> None:
        run("createrepo_c", self._folder / "dnf")
