"""The image and the packages of the release build in build/."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from lab.servers import run

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"

pytestmark = pytest.mark.xdist_group("packaging")


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def configuration_of(archive):
    with tarfile.open(archive) as tar:

        def blob(entry):
            return json.load(tar.extractfile("blobs/" + entry["digest"].replace(":", "/")))

        (manifest,) = json.load(tar.extractfile("index.json"))["manifests"]
        return blob(blob(manifest)["config"])


@pytest.fixture(scope="module")
def libraries(image_root):
    """Every shared library but the loader."""
    return sorted(image_root.glob("usr/**/lib*.so*"))


@pytest.fixture(scope="module")
def downloads():
    """From each package's name to the folder into which ./dev has downloaded it."""
    folders = map(Path, os.environ["ROTA_IMAGE_PACKAGES"].splitlines())
    return {folder.name.partition("_")[0]: folder for folder in folders}


@pytest.fixture(scope="module")
def private_apt(downloads):
    return downloads["libc6"].parent / "apt"


def versions_in(image_root):
    listing = output("dpkg-query", f"--admindir={image_root}/var/lib/dpkg", "--show")
    return {
        name.partition(":")[0]: version for name, version in map(str.split, listing.splitlines())
    }


def test_the_image_has_the_archives_current_versions(image_root, private_apt):
    versions = versions_in(image_root)
    assert {"libc6", "libsystemd0", "base-files", "tzdata", "ca-certificates"} <= set(versions)
    # These two are built from source, and only their headers have one name in every release.
    rebuilt = {"libcurl4": "libcurl4-openssl-dev", "libmicrohttpd12": "libmicrohttpd-dev"}
    for name, version in versions.items():
        show = ["show", "--no-all-versions", rebuilt.get(name, name)]
        record = output("apt-cache", "-c", private_apt / "apt.conf", *show)
        (candidate,) = re.findall(r"^Version: (.*)", record, re.MULTILINE)
        assert version == (re.sub(r"\+b\d+$", "", candidate) if name in rebuilt else candidate), (
            name
        )


def test_the_images_files_are_those_of_the_packages(image_root, downloads, tmp_path):
    for name in versions_in(image_root).keys() & downloads.keys():
        output("dpkg-deb", "--extract", downloads[name] / "package.deb", tmp_path / name)

    def contents(root):
        files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
        return {str(path.relative_to(root)): path.read_bytes() for path in files}

    packaged, image = set(contents(tmp_path).values()), contents(image_root)
    others = {path for path, data in image.items() if data not in packaged}
    rebuilt = r".*/(libcurl|libmicrohttpd)[^/]*(/copyright)?|var/lib/dpkg/.*"
    bundle = "etc/ssl/certs/ca-certificates.crt"
    assert {path for path in others if not re.fullmatch(rebuilt, path)} == {
        "usr/bin/rota",
        "etc/nsswitch.conf",
        bundle,
    }
    authorities = tmp_path.glob("ca-certificates/usr/share/ca-certificates/mozilla/*.crt")
    expected = b"".join(path.read_bytes() + b"\n" for path in authorities)
    assert sorted(image[bundle].split()) == sorted(expected.split())


@pytest.fixture
def copy_of_index(downloads, private_apt, tmp_path, monkeypatch):
    """A full cache whose index was updated just now, and whose archive cannot be reached."""
    folder = tmp_path / "rota/packages/apt"
    shutil.copytree(private_apt / "lists", folder / "lists")
    (folder / "updated").touch()
    for download in downloads.values():
        (folder.parent / download.name).symlink_to(download)
    settings = 'Acquire { Retries "0"; http::Proxy "http://127.0.0.1:1"; };'
    (tmp_path / "apt.conf").write_text(settings)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("ROTA_IMAGE_PACKAGES")
    return folder


def test_no_image_is_built_if_the_index_cannot_be_updated(copy_of_index, tmp_path):
    with pytest.raises(RuntimeError, match="the current packages are unknown"):
        run(ROOT / "packaging/image.sh", BUILD / "rota", tmp_path / "image.tar")
    assert not (tmp_path / "image.tar").exists()


def test_no_image_is_built_without_security_updates(copy_of_index, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_ALLOW_OLD_INDEX", "yes")
    for index in copy_of_index.glob("lists/*-security_*"):
        index.unlink()
    with pytest.raises(RuntimeError, match="no index of security updates"):
        run(ROOT / "packaging/image.sh", BUILD / "rota", tmp_path / "image.tar")


def test_a_missing_library_is_not_taken_from_the_machine(downloads, tmp_path, monkeypatch):
    others = [str(folder) for name, folder in downloads.items() if name != "libcjson1"]
    monkeypatch.setenv("ROTA_IMAGE_PACKAGES", "\n".join(others))
    with pytest.raises(RuntimeError, match=r"needs libcjson\.so\.1, which is in none"):
        run(ROOT / "packaging/stage.sh", BUILD / "rota", tmp_path / "root")


def test_a_program_that_needs_a_symbol_which_the_image_lacks_is_refused(tmp_path):
    library, program = tmp_path / "newer.so", tmp_path / "program"
    as_cjson = ["-shared", "-Wl,-soname,libcjson.so.1", "-o", library]
    output("gcc", *as_cjson, "-xc", "-", input="void cJSON_Newer(void) {}")
    source = "void cJSON_Newer(void); int main(void) { cJSON_Newer(); }"
    output("gcc", "-o", program, "-xc", "-", "-xnone", library, input=source)
    with pytest.raises(RuntimeError, match="undefined symbol: cJSON_Newer"):
        run(ROOT / "packaging/stage.sh", program, tmp_path / "root")


def test_the_image_is_small(image_archive, libraries):
    assert image_archive.stat().st_size <= 7_000_000
    names = [path.name.partition(".so")[0] for path in libraries]
    assert len(names) <= 16, names
    assert [name for name in names if re.search("ssl|tls|nss", name)] == ["libssl"]


def test_the_image_is_reproducible(image_archive, tmp_path):
    output(ROOT / "packaging/image.sh", BUILD / "rota", tmp_path / "again.tar")
    assert (tmp_path / "again.tar").read_bytes() == image_archive.read_bytes()


@pytest.mark.parametrize("name", ["rota", "kured"])
def test_the_agent_runs_on_the_images_own_files(image_root, name):
    inside = ["unshare", "--map-root-user", f"--root={image_root}", f"/usr/bin/{name}"]
    window = ["--start-time=9:00", "--end-time=10:00", "--at=2031-07-01T13:30:00Z"]
    assert output(*inside, "schedule", "--time-zone=America/New_York", *window).startswith("open")


def test_the_image_holds_one_program_and_the_public_authorities(image_archive, image_root):
    assert configuration_of(image_archive)["config"]["Entrypoint"] == ["/usr/bin/rota"]
    assert sorted(path.name for path in image_root.glob("**/*bin/*")) == ["kured", "rota"]
    assert (image_root / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERT") > 100


def test_the_images_libcurl_speaks_only_what_rota_does(libraries, tmp_path):
    (library,) = (path for path in libraries if path.name.startswith("libcurl"))
    program = """
        #include <curl/curl.h>
        int main(void) {
            curl_version_info_data *info = curl_version_info(CURLVERSION_NOW);
            for (const char *const *name = info->protocols; *name; name++)
                puts(*name);
            int needed = CURL_VERSION_HTTP2 | CURL_VERSION_ASYNCHDNS | CURL_VERSION_IPV6 |
                         CURL_VERSION_UNIX_SOCKETS | CURL_VERSION_HTTPS_PROXY;
            return (info->features & needed) != needed;
        }"""
    output("gcc", "-o", tmp_path / "ask", "-xc", "-", "-lcurl", input=program)
    protocols = output(tmp_path / "ask", env={"LD_PRELOAD": library})
    assert protocols.split() == ["http", "https", "smtp", "smtps"]


def test_every_library_has_a_package_record_and_a_licence(image_root, libraries):
    def query(fields, *arguments):
        return output("dpkg-query", "-Wf", fields + "\n", *arguments).splitlines()

    in_image = f"--admindir={image_root}/var/lib/dpkg"
    source = "${source:Package}"
    for library in libraries:
        owner = output("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}")
        (expected,) = query(source, owner.partition(": ")[0])
        assert expected in query(source, in_image), library
    packages = query("${Package}", in_image)
    assert {"tzdata", "ca-certificates"} <= set(packages)
    for package in packages:
        assert (image_root / "usr/share/doc" / package / "copyright").stat().st_size
    assert "VERSION_ID=" in (image_root / "etc/os-release").read_text()


@pytest.mark.parametrize("name", ["rota", "libcurl.so.4", "libmicrohttpd.so.12"])
def test_what_is_compiled_for_the_image_is_hardened(image_root, name):
    (path,) = image_root.glob(f"usr/**/{name}")
    elf = output("readelf", "-W", "-h", "-l", "-d", "--dyn-syms", path)
    for sign in (
        r"Type: +DYN",
        r"Flags:.* NOW",
        "GNU_RELRO",
        r"GNU_STACK.* RW ",
        "__stack_chk_fail",
        r"__\w+_chk@",
    ):
        assert re.search(sign, elf), sign


def check_installation(prefix):
    version = output(BUILD / "rota", "--version")
    for name in ("rota", "kubectl-rota"):
        assert output(prefix / "bin" / name, "--version", cwd="/") == version
    assert (prefix / "bin/kubectl_complete-rota").readlink() == Path("kubectl-rota")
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
