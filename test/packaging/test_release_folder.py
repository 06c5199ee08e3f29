"""What `./dev release` puts into its folder, and what push.sh refuses to publish."""

import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
import yaml

from lab.servers import run

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
VERSION = yaml.safe_load((ROOT / "charts/rota/Chart.yaml").read_text())["version"]
# Nothing listens there, so a push that should have been refused goes nowhere.
REGISTRY = "127.0.0.1:1/team"
IMAGE = f"{REGISTRY}/rota:{VERSION}"
URL = "https://downloads.example/v1"

pytestmark = pytest.mark.xdist_group("packaging")


@pytest.fixture(scope="module")
def architecture():
    return run("dpkg", "--print-architecture").strip()


def copy_project(project):
    """All that release.sh reads, and so no LICENSE."""
    for name in ("packaging", "charts", "deploy"):
        shutil.copytree(ROOT / name, project / name)
    return project


def release(project, folder):
    """Returns the warnings."""
    command = [project / "packaging/release.sh", BUILD, REGISTRY, folder, URL]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def folder_and_warnings(tmp_path_factory):
    """The folder already holds plugins from other machines, and one of an earlier release."""
    folder = tmp_path_factory.mktemp("release")
    for platform in ("linux-s390x", "darwin-amd64", "darwin-arm64"):
        (folder / f"kubectl-rota-{VERSION}-{platform}.tar.gz").write_text(f"for {platform}")
    (folder / "kubectl-rota-0.0.1-linux-s390x.tar.gz").write_text("an earlier release's")
    return folder, release(copy_project(tmp_path_factory.mktemp("project")), folder)


@pytest.fixture(scope="module")
def folder(folder_and_warnings):
    return folder_and_warnings[0]


@pytest.fixture(scope="module")
def plugin(folder, architecture):
    return folder / f"kubectl-rota-{VERSION}-linux-{architecture}.tar.gz"


@pytest.fixture(scope="module")
def image(folder, architecture):
    return folder / f"rota-{VERSION}-image-{architecture}.tar"


@pytest.fixture(scope="module")
def sbom(image):
    return image.with_suffix(".spdx.json")


def images_in(manifests):
    daemonsets = (item for item in yaml.safe_load_all(manifests) if item["kind"] == "DaemonSet")
    return [item["spec"]["template"]["spec"]["containers"][0]["image"] for item in daemonsets]


def test_the_chart_and_the_manifest_name_the_image(folder, image):
    with tarfile.open(image) as tar:
        (entry,) = json.load(tar.extractfile("index.json"))["manifests"]
    assert entry["annotations"]["org.opencontainers.image.ref.name"] == IMAGE
    assert images_in(run("helm", "template", folder / f"rota-{VERSION}.tgz")) == [IMAGE]
    assert images_in((folder / f"rota-{VERSION}.yaml").read_text()) == [IMAGE]


def test_the_checksums_cover_every_file_of_this_version(folder):
    sums = folder / f"rota-{VERSION}.sha256"
    lines = subprocess.check_output(["sha256sum", "--check", sums], cwd=folder, text=True)
    files = set(folder.glob(f"*-{VERSION}*")) - {sums}
    assert set(lines.splitlines()) == {f"{path.name}: OK" for path in files}


def test_the_krew_manifest_has_each_platforms_archive(folder, architecture):
    spec = yaml.safe_load((folder / f"rota-{VERSION}-krew.yaml").read_text())["spec"]
    assert spec["version"] == f"v{VERSION}"
    labels = [platform["selector"]["matchLabels"] for platform in spec["platforms"]]
    assert labels == [
        *({"os": "linux", "arch": name} for name in (architecture, "s390x")),
        *({"os": "darwin", "arch": name} for name in ("amd64", "arm64")),
    ]
    for platform, label in zip(spec["platforms"], labels, strict=True):
        archive = folder / f"kubectl-rota-{VERSION}-{label['os']}-{label['arch']}.tar.gz"
        assert platform["uri"] == f"{URL}/{archive.name}"
        assert platform["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()
        assert platform["bin"] == "kubectl-rota"


def test_the_plugins_archive_has_its_licences_and_no_link_for_krew_to_refuse(plugin):
    with tarfile.open(plugin) as tar:
        assert all(member.isreg() or member.isdir() for member in tar)
        assert "licences/libcurl4/copyright" in tar.getnames()
        for name in ("kubectl-rota", "kubectl_complete-rota"):
            assert tar.getmember(name).mode == 0o755


def test_the_plugins_archive_runs_and_has_none_of_the_agents_libraries(plugin, tmp_path):
    run("tar", "-C", tmp_path, "-xf", plugin)
    run(ROOT / "packaging/try-plugin.sh", tmp_path)
    names = {path.name.partition(".so")[0] for path in tmp_path.glob("libexec/lib*")}
    assert "libcurl" in names and not names & {"libsystemd", "libcap", "libmicrohttpd"}


def test_without_a_licence_the_release_says_that_krew_needs_one(folder_and_warnings, plugin):
    assert f"{plugin.name} has no LICENSE, which krew's index needs" in folder_and_warnings[1]
    with tarfile.open(plugin) as tar:
        assert "LICENSE" not in tar.getnames()


def test_the_projects_licence_is_packed_with_the_plugin(plugin, tmp_path):
    project = copy_project(tmp_path / "project")
    (project / "LICENSE").write_text("The owner's terms.")
    assert "LICENSE" not in release(project, tmp_path / "release")
    with tarfile.open(tmp_path / "release" / plugin.name) as tar:
        assert tar.extractfile("LICENSE").read() == b"The owner's terms."


def test_the_sbom_names_rota_and_each_package_of_the_image(sbom, image_root):
    packages = json.loads(sbom.read_text())["packages"]
    fields = "--showformat=${Package} ${Version}\n"
    records = run("dpkg-query", f"--admindir={image_root}/var/lib/dpkg", "--show", fields)
    assert sorted(f"{each['name']} {each['versionInfo']}" for each in packages) == sorted(
        [f"rota {VERSION}", *records.splitlines()]
    )


def test_the_sbom_has_no_path_of_the_building_machine(sbom, folder):
    text = sbom.read_text()
    for path in (ROOT, folder, Path.home(), tempfile.gettempdir()):
        assert f"{path}/" not in text


@pytest.fixture
def pack_changed(image_root, tmp_path):
    def pack(path, text):
        """Returns the image with that file written, or removed if `text` is None."""
        root = shutil.copytree(image_root, tmp_path / "root", symlinks=True)
        if text is None:
            (root / path).unlink()
        else:
            (root / path).write_text(text)
        run(ROOT / "packaging/pack.sh", root, IMAGE, tmp_path / "changed.tar", "/usr/bin/rota")
        return tmp_path / "changed.tar"

    return pack


@pytest.mark.parametrize(
    "path, text, fault",
    [
        ("usr/bin/rota", "changed", "is not in the SBOM with its checksum"),
        ("usr/lib/stray.so", "added", "is not in the SBOM with its checksum"),
        ("etc/debian_version", None, "is not in the image with its checksum"),
    ],
)
def test_the_sbom_does_not_pass_for_another_image(sbom, pack_changed, path, text, fault):
    with pytest.raises(RuntimeError, match=f"{path} {fault}"):
        run(ROOT / "packaging/check-sbom.sh", pack_changed(path, text), sbom)


def test_an_image_with_a_file_of_no_package_gets_no_sbom(pack_changed, tmp_path):
    changed = pack_changed("usr/lib/stray.so", "added")
    with pytest.raises(RuntimeError, match=r"usr/lib/stray\.so belongs to no package"):
        run(ROOT / "packaging/sbom.sh", changed, tmp_path / "sbom.json")
    assert not (tmp_path / "sbom.json").exists()


@pytest.mark.parametrize("registry", ["", "https://registry.example", "Team", "a|b", "a/rota:1"])
def test_a_malformed_registry_is_refused(registry, tmp_path):
    with pytest.raises(RuntimeError, match="the registry must be"):
        run(ROOT / "packaging/release.sh", BUILD, registry, tmp_path / "release")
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
