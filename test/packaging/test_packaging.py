"""The image and the packages of the release build in build/."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"

pytestmark = pytest.mark.xdist_group("packaging")


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "rota.tar"
    output(ROOT / "packaging/image.sh", BUILD / "rota", path)
    return path


@pytest.fixture(scope="module")
def bundle(archive):
    layout = archive.parent / "layout"
    with tarfile.open(archive) as tar:
        tar.extractall(layout)
    (manifest,) = json.loads((layout / "index.json").read_text())["manifests"]
    name = manifest["annotations"]["org.opencontainers.image.ref.name"]
    output("umoci", "unpack", "--rootless", f"--image={layout}:{name}", archive.parent / "bundle")
    return archive.parent / "bundle"


def test_the_image_is_small_and_reproducible(archive, tmp_path):
    assert archive.stat().st_size <= 12_000_000
    output(ROOT / "packaging/image.sh", BUILD / "rota", tmp_path / "again.tar")
    assert (tmp_path / "again.tar").read_bytes() == archive.read_bytes()


@pytest.mark.parametrize("name", ["rota", "kured"])
def test_the_agent_runs_on_the_images_own_files(bundle, name):
    inside = ["unshare", "--map-root-user", f"--root={bundle}/rootfs", f"/usr/bin/{name}"]
    window = ["--start-time=9:00", "--end-time=10:00", "--at=2031-07-01T13:30:00Z"]
    assert output(*inside, "schedule", "--time-zone=America/New_York", *window).startswith("open")


def test_the_image_holds_one_program_and_says_what_else(bundle):
    root = bundle / "rootfs"
    assert json.loads((bundle / "config.json").read_text())["process"]["args"] == ["/usr/bin/rota"]
    assert sorted(path.name for path in root.glob("**/*bin/*")) == ["kured", "rota"]
    assert (root / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERT") > 100
    packages = output("dpkg-query", f"--admindir={root}/var/lib/dpkg", "-Wf", "${Package}\n")
    for wanted in ("libc6", "libcurl4", "libssl3", "libsystemd0", "tzdata", "ca-certificates"):
        assert re.search(f"^{wanted}", packages, re.MULTILINE)


def test_the_agent_is_hardened(bundle):
    elf = output("readelf", "-W", "-l", "-d", "--dyn-syms", bundle / "rootfs/usr/bin/rota")
    for sign in (
        r"Flags:.* NOW.* PIE",
        "GNU_RELRO",
        r"GNU_STACK.* RW ",
        "__stack_chk_fail",
        "printf_chk",
    ):
        assert re.search(sign, elf), sign


def check_installation(prefix):
    version = output(BUILD / "rota", "--version")
    for name in ("rota", "kubectl-rota"):
        assert output(prefix / "bin" / name, "--version", cwd="/") == version
    assert "kind: DaemonSet" in output("helm", "template", prefix / "share/rota/charts/rota")


def test_cmake_install(tmp_path):
    output("cmake", "--install", BUILD, "--prefix", tmp_path)
    check_installation(tmp_path)


def test_the_debian_package(tmp_path):
    output("cpack", "-G", "DEB", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("*.deb")
    assert "libcurl4" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installation(tmp_path / "root/usr")
