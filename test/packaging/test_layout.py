"""The files of agent/ and lib/ depend on each other in one direction only."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tools.layout import Layout

ROOT = Path(__file__).resolve().parents[2]
# Each of these lists one kind of thing that a folder has many of. They cannot hide a circle, since
# circles are looked for among the symbols too.
TABLES = {"agent/cli/verbs/commands.h", "lib/notify/services/table.h"}
# Each program links one of the files that define it.
INTERFACES = {"lib/base/loop.h"}


@pytest.fixture(scope="module")
def project():
    objects = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        objects[Path(entry["file"])] = Path(entry["directory"], words[words.index("-o") + 1])
    return Layout(ROOT, lambda path: objects[ROOT / path])


def test_no_files_depend_on_each_other_in_a_circle(project):
    circles = project.circles()
    assert not circles, "\n\n".join("\n".join(circle) for circle in circles)


def test_lib_never_uses_agent(project):
    assert not project.uses_of_agent_by_lib()


def test_a_header_declares_only_what_its_own_file_defines(project):
    foreign = project.foreign_declarations()
    lines = [
        f"{header}: {', '.join(foreign[header])}"
        for header in sorted(foreign.keys() - TABLES - INTERFACES)
    ]
    assert not lines, "\n".join(lines)


@pytest.fixture
def layout_of(tmp_path):
    """Compiles a made-up tree."""

    def compile_file(path):
        command = ["gcc", "-c", "-Iagent", "-Ilib", path, "-o", f"{path}.o"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / f"{path}.o"

    def build(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text + "\n")
        return Layout(tmp_path, compile_file)

    return build


def module(path, *includes):
    name = path.rpartition("/")[2]
    lines = [f'#include "{header}"' for header in (f"{name}.h", *includes)]
    return {
        f"{path}.h": f"void {name}(void);",
        f"{path}.c": "\n".join([*lines, f"void {name}(void) {{}}"]),
    }


def test_a_tree_without_faults_passes(layout_of):
    layout = layout_of(
        module("agent/x/a", "x/b.h", "x/c.h")
        | module("agent/x/b", "base/d.h")
        | module("lib/base/d", "stdio.h")
        | {
            "agent/x/c.h": """#include "base/d.h"
                /* Not a(). */
                #define CALL \\
                    a()
                typedef struct { int a; } C;
                static inline void c(int b) { if (b) { d(); } }"""
        }
    )
    assert not layout.circles()
    assert not layout.uses_of_agent_by_lib()
    assert not layout.foreign_declarations()


def test_a_circle_of_includes_is_found(layout_of):
    layout = layout_of(
        module("agent/x/a", "b.h") | module("agent/x/b", "y/c.h") | module("agent/y/c", "../x/a.h")
    )
    assert layout.circles() == [
        [
            "agent/x/a.c includes agent/x/b.h",
            "agent/x/b.c includes agent/y/c.h",
            "agent/y/c.c includes agent/x/a.h",
        ]
    ]


def test_a_circle_behind_a_shared_header_is_found(layout_of):
    layout = layout_of(
        {
            "agent/all.h": "typedef void Fn(void);\nFn a;\nvoid b(void);\nextern int count;",
            "agent/a.c": '#include "all.h"\nint count;\nvoid a(void) { b(); }',
            "agent/b.c": '#include "all.h"\nvoid b(void) { count++; }',
        }
    )
    assert layout.circles() == [
        ["agent/a.c uses b of agent/b.c", "agent/b.c uses count of agent/a.c"]
    ]
    assert layout.foreign_declarations() == {"agent/all.h": ["a", "b", "count"]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('#include "x/a.h"', "lib/b.c includes agent/x/a.h"),
        ("#include <x/a.h>", "lib/b.c includes agent/x/a.h"),
        ('#include "../agent/x/a.h"', "lib/b.c includes agent/x/a.h"),
        ("void a(void);\nvoid b(void) { a(); }", "lib/b.c uses a of agent/x/a.c"),
    ],
)
def test_a_use_of_agent_by_lib_is_found(layout_of, text, reason):
    assert layout_of(module("agent/x/a") | {"lib/b.c": text}).uses_of_agent_by_lib() == [reason]
