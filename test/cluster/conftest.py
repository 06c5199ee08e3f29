"""Each pytest worker has one control plane, and each test a fresh lab on it."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from lab import ControlPlane, Lab
from lab.availability import Availability
from lab.prometheus import Prometheus
from lab.receiver import Receiver

pytest.register_assert_rewrite("cluster.checks")


@pytest.fixture(scope="session")
def plane():
    with tempfile.TemporaryDirectory(prefix="rota-") as folder, ControlPlane(Path(folder)) as plane:
        yield plane


@pytest.fixture
def lab(plane, agent, request):
    lab = Lab(plane, agent, request.config.getoption("--chart"))
    yield lab
    if not plane.api_server.running:
        plane.start_api_server()
    try:
        lab.stop()
        problems = lab.problems()
    finally:
        lab.remove()
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
def prometheus(tmp_path):
    with closing(Prometheus(tmp_path / "prometheus")) as prometheus:
        yield prometheus


@pytest.fixture
def availability(lab):
    with closing(Availability(lab.api, lab.apps.namespace)) as availability:
        yield availability


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and "lab" in item.funcargs:
        report.sections.append(("the agents' logs", item.funcargs["lab"].describe()))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
