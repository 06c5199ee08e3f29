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
    source = "${source:Package} ${source:Upstream-Version}"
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
