"""The options that every pytest suite shares."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    def path(text):
        return Path(text).resolve()

    parser.addoption("--agent", type=path, default=ROOT / "build/asan/rota", help="agent binary")
    parser.addoption("--chart", type=path, default=ROOT / "charts/rota", help="its chart")
    parser.addoption("--peer-agent", type=path, help="kured's binary, for the mixed-fleet tests")
    parser.addoption("--peer-chart", type=path, help="kured's chart")


@pytest.fixture(scope="session")
def agent(request):
    """The path of the binary under test."""
    return request.config.getoption("--agent")
