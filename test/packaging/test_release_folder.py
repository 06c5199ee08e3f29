"""What `./dev release` puts into its folder, and what push.sh refuses to publish."""

import hashlib
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

from lab.servers import run

ROOT = Path(__file__).resolve().parents[2]
AGENT = ROOT / "build/rota"
VERSION = yaml.safe_load((ROOT / "charts/rota/Chart.yaml").read_text())["version"]
# Nothing listens there, so a push that should have been refused goes nowhere.
REGISTRY = "127.0.0.1:1/team"
IMAGE = f"{REGISTRY}/rota:{VERSION}"
URL = "https://downloads.example/v1"

pytestmark = pytest.mark.xdist_group("packaging")


@pytest.fixture(scope="module")
def architecture():
    return run("dpkg", "--print-architecture").strip()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It already holds a plugin from another machine, and one of an earlier release."""
    folder = tmp_path_factory.mktemp("release")
    (folder / f"kubectl-rota-{VERSION}-linux-s390x.tar.gz").write_text("another machine's")
    (folder / "kubectl-rota-0.0.1-linux-s390x.tar.gz").write_text("an earlier release's")
    run(ROOT / "packaging/release.sh", AGENT, REGISTRY, folder, URL)
    return folder


def images_in(manifests):
    daemonsets = (item for item in yaml.safe_load_all(manifests) if item["kind"] == "DaemonSet")
    return [item["spec"]["template"]["spec"]["containers"][0]["image"] for item in daemonsets]


def test_the_chart_and_the_manifest_name_the_image(folder, architecture):
    with tarfile.open(folder / f"rota-{VERSION}-image-{architecture}.tar") as tar:
        (entry,) = json.load(tar.extractfile("index.json"))["manifests"]
    assert entry["annotations"]["org.opencontainers.image.ref.name"] == IMAGE
    assert images_in(run("helm", "template", folder / f"rota-{VERSION}.tgz")) == [IMAGE]
    assert images_in((folder / f"rota-{VERSION}.yaml").read_text()) == [IMAGE]


def test_the_checksums_cover_every_file_of_this_version(folder):
    sums = folder / f"rota-{VERSION}.sha256"
    lines = subprocess.check_output(["sha256sum", "--check", sums], cwd=folder, text=True)
    files = set(folder.glob(f"*-{VERSION}*")) - {sums}
    assert set(lines.splitlines()) == {f"{path.name}: OK" for path in files}


def test_the_krew_manifest_has_each_architectures_archive(folder, architecture):
    spec = yaml.safe_load((folder / f"rota-{VERSION}-krew.yaml").read_text())["spec"]
    assert spec["version"] == f"v{VERSION}"
    labels = [platform["selector"]["matchLabels"] for platform in spec["platforms"]]
    assert labels == [{"os": "linux", "arch": name} for name in (architecture, "s390x")]
    for platform, label in zip(spec["platforms"], labels, strict=True):
        archive = folder / f"kubectl-rota-{VERSION}-linux-{label['arch']}.tar.gz"
        assert platform["uri"] == f"{URL}/{archive.name}"
        assert platform["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()
        assert platform["bin"] == "kubectl-rota"


def test_the_plugins_archive_has_its_licences_and_no_link_for_krew_to_refuse(folder, architecture):
    with tarfile.open(folder / f"kubectl-rota-{VERSION}-linux-{architecture}.tar.gz") as tar:
        assert all(member.isreg() or member.isdir() for member in tar)
        assert "licences/libcurl4/copyright" in tar.getnames()
        for name in ("kubectl-rota", "kubectl_complete-rota"):
            assert tar.getmember(name).mode == 0o755


@pytest.mark.parametrize("registry", ["", "https://registry.example", "Team", "a|b", "a/rota:1"])
def test_a_malformed_registry_is_refused(registry, tmp_path):
    with pytest.raises(RuntimeError, match="the registry must be"):
        run(ROOT / "packaging/release.sh", AGENT, registry, tmp_path / "release")
    assert not (tmp_path / "release").exists()


def test_a_tag_of_another_version_is_not_pushed(folder):
    with pytest.raises(RuntimeError, match="holds no release"):
        run(ROOT / "packaging/push.sh", REGISTRY, folder, "0.0.1")


def test_a_release_for_another_registry_is_not_pushed(folder):
    with pytest.raises(RuntimeError, match="was not built as") as refusal:
        run(ROOT / "packaging/push.sh", "127.0.0.1:1/other", folder, VERSION)
    assert str(refusal.value).endswith(f"other/rota:{VERSION}\n")


def test_a_changed_file_is_not_pushed(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / f"rota-{VERSION}.yaml").write_text("changed")
    with pytest.raises(RuntimeError, match=r"did NOT match\n$"):
        run(ROOT / "packaging/push.sh", REGISTRY, copy, VERSION)
