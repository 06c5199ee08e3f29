"""A newcomer's way: clone the last commit, build it, install it, and use what was installed."""

import os
import shutil
from pathlib import Path

import pytest

from lab.servers import run

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer")
    clone, prefix = folder / "rota", folder / "prefix"
    run("git", "clone", ROOT.as_uri(), clone)
    run("cmake", "-S", clone, "-B", clone / "build")
    run("cmake", "--build", clone / "build", "--parallel", str(os.cpu_count()))
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)  # What is installed must not need it.
    return prefix


@pytest.fixture
def agent(prefix):
    return prefix / "bin/rota"


def test_the_installed_plugin_has_the_installed_chart_reboot_a_node(lab, prefix):
    node = lab.add_node()
    lab.helm("install", "rota", prefix / "share/rota/charts/rota", "--values", lab.values_file())
    node.wait_for_reason("NotRequired")
    lab.laptop.install_plugin(prefix / "bin")

    status = lab.laptop.rota("status")
    assert node.name in status.stdout and "NotRequired" in status.stdout, status.stderr
    request = lab.laptop.rota("request", node.name)
    assert request.returncode == 0, request.stderr
    node.wait_until_done()
    assert [each.was_safe for each in node.requests] == [True]
