"""Finds the faults in how the files of agent/ and lib/ depend on each other.

x.c and x.h count as one module. A module depends on those that it includes, and on those whose
symbols its object file uses. The second kind shows a circle that a shared header would hide.
"""

import graphlib
import itertools
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

TOPS = ("agent", "lib")
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVE = re.compile(r"^\s*#(?:[^\n]*\\\n)*[^\n]*", re.MULTILINE)
_INNERMOST_BRACES = re.compile(r"\{[^{}]*\}")
_INNERMOST_PARENTHESES = re.compile(r"\([^()]*\)")


def module_of(path):
    return str(Path(path).with_suffix(""))


def _without(pattern, text):
    while pattern.search(text):
        text = pattern.sub(" ", text)
    return text


class Layout:
    """`object_of` gives the object file of a .c file, whose path is relative to `root`."""

    def __init__(self, root, object_of):
        found = (path for top in TOPS for path in (root / top).rglob("*.[ch]"))
        self._texts = {str(path.relative_to(root)): path.read_text() for path in sorted(found)}
        self._definers = {}  # From each global symbol to its .c file.
        self._needs = defaultdict(dict)  # From module to module to the reason.

        used = {}
        for path in self._texts:
            self._add_includes(path)
            if path.endswith(".c"):
                used[path] = self._read_symbols(path, object_of(path))
        for path, symbols in used.items():
            for symbol in symbols:
                if definer := self._definers.get(symbol):
                    self._add(path, definer, f"{path} uses {symbol} of {definer}")

    def _add(self, user, used, reason):
        if module_of(user) != module_of(used):
            self._needs[module_of(user)].setdefault(module_of(used), reason)

    def _add_includes(self, path):
        for name in _INCLUDE.findall(self._texts[path]):
            places = (
                os.path.normpath(f"{base}/{name}") for base in (Path(path).parent, *TOPS, ".")
            )
            if header := next((place for place in places if place in self._texts), None):
                self._add(path, header, f"{path} includes {header}")

    def _read_symbols(self, path, object_file):
        """Notes what the file defines, and returns what it uses."""
        command = ["nm", "--portability", "--extern-only", object_file]
        listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        kinds = dict(line.split()[:2] for line in listing.splitlines())
        self._definers |= {symbol: path for symbol, kind in kinds.items() if kind != "U"}
        return [symbol for symbol, kind in kinds.items() if kind == "U"]

    def circles(self):
        """Each as the reasons for its steps. Of circles that share a step, one is given."""
        needs = {module: dict(used) for module, used in self._needs.items()}
        found = []
        while True:
            try:
                graphlib.TopologicalSorter(needs).prepare()
                return found
            except graphlib.CycleError as error:
                modules = error.args[1][::-1]
                steps = itertools.pairwise(modules)
                found.append(sorted(needs[user].pop(used) for user, used in steps))

    def uses_of_agent_by_lib(self):
        return [
            reason
            for user, used in self._needs.items()
            for module, reason in used.items()
            if user.startswith("lib/") and module.startswith("agent/")
        ]

    def foreign_declarations(self):
        """From each header to the symbols that it declares and a file of another stem defines."""
        found = defaultdict(list)
        for path, text in self._texts.items():
            if not path.endswith(".h"):
                continue
            code = _DIRECTIVE.sub("", _COMMENT_OR_STRING.sub(" ", text))
            # What is left are the names that it declares, and their types.
            code = _without(_INNERMOST_PARENTHESES, _without(_INNERMOST_BRACES, code))
            for name in dict.fromkeys(re.findall(r"\w+", code)):
                if module_of(self._definers.get(name, path)) != module_of(path):
                    found[path].append(name)
        return dict(found)
