"""The plugin needs nothing of Linux or glibc. macOS cannot run here, so musl stands in for it."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.laptop import plugin_of
from lab.servers import run

ROOT = Path(__file__).resolve().parents[2]
PLATFORM = ROOT / "lib/base/platform.c"
# musl hides these with the GNU functions, and macOS has them.
ALSO_ON_MACOS = """#include <stddef.h>
char *strcasestr(const char *, const char *);
void *memmem(const void *, size_t, const void *, size_t);
extern char **environ;
"""
ONLY_ON_LINUX = ("sys/epoll.h", "sys/eventfd.h", "sys/prctl.h", "sys/signalfd.h", "malloc.h")


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """How a build without the agent compiles each file, where only the three libraries exist."""
    folder = tmp_path_factory.mktemp("plugin")
    for name in ("libcjson", "libcurl", "libpcre2-8"):
        place = run("pkg-config", "--variable=pcfiledir", name).strip()
        (folder / f"{name}.pc").symlink_to(f"{place}/{name}.pc")
    only_those = f"PKG_CONFIG_LIBDIR={folder}"
    run("env", only_those, "cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DROTA_AGENT=OFF")
    return json.loads((folder / "compile_commands.json").read_text())


@pytest.fixture(scope="module")
def compile_with_musl(tmp_path_factory):
    libraries, traps = tmp_path_factory.mktemp("libraries"), tmp_path_factory.mktemp("traps")
    machine = run("gcc", "-print-multiarch").strip()
    for path in (f"{machine}/curl", "cjson", "pcre2.h"):
        (libraries / Path(path).name).symlink_to(f"/usr/include/{path}")
    (traps / "sys").mkdir()
    for name in ONLY_ON_LINUX:
        (traps / name).write_text("#error macOS has no such header\n")
    (traps / "macos.h").write_text(ALSO_ON_MACOS)
    folders = (
        f"/usr/include/{machine.replace('gnu', 'musl')}",
        run("gcc", "-print-file-name=include").strip(),
        libraries,
    )
    musl = ["-nostdinc", *(f"-isystem{folder}" for folder in folders)]
    bsd = ["-U_GNU_SOURCE", "-D_BSD_SOURCE", f"-isystem{traps}", f"-include{traps}/macos.h"]

    def compile_with_musl(entry):
        """Returns the compiler's complaints."""
        words = [word for word in shlex.split(entry["command"]) if "/usr/include" not in word]
        words = [word for word in words if word != "-isystem"]
        strict = [] if Path(entry["file"]) == PLATFORM else bsd
        command = [*words, "-fsyntax-only", *strict, *musl]
        return subprocess.run(
            command, cwd=entry["directory"], capture_output=True, text=True
        ).stderr

    return compile_with_musl


@pytest.mark.xdist_group("musl")
def test_its_sources_compile_without_the_gnu_extensions(commands, compile_with_musl):
    assert str(ROOT / "agent/plugin.c") in {entry["file"] for entry in commands}
    with ThreadPoolExecutor(2) as pool:
        assert not "".join(pool.map(compile_with_musl, commands))


@pytest.mark.xdist_group("musl")
def test_its_sources_name_no_file_of_linux(commands):
    for entry in commands:
        text = Path(entry["file"]).read_text()
        assert '"/proc' not in text and '"/sys' not in text, entry["file"]


@pytest.mark.parametrize("source", ["#include <sys/prctl.h>", "void *found = strchrnul;"])
@pytest.mark.xdist_group("musl")
def test_the_check_finds_what_macos_lacks(compile_with_musl, tmp_path, source):
    (tmp_path / "a.c").write_text(f"#include <string.h>\n{source}\n")
    entry = {"command": "gcc -D_GNU_SOURCE a.c", "file": "a.c", "directory": tmp_path}
    assert "error" in compile_with_musl(entry)


@pytest.mark.parametrize("build", ["build", "build/asan"])
def test_the_plugin_under_test_links_only_three_libraries(build):
    lines = run("readelf", "--dynamic", plugin_of(ROOT / build / "rota")).splitlines()
    needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
    runtime = {"libc", "libm", "libasan", "libubsan", "libgcc_s"}
    assert needed - runtime == {"libcurl", "libcjson", "libpcre2-8"}
