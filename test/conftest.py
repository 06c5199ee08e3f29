"""The options and the builds that every pytest suite shares."""

from pathlib import Path

import pytest

from lab.servers import require_isolation, run

ROOT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    def path(text):
        return Path(text).resolve()

    parser.addoption(
        "--agent",
        type=path,
        default=ROOT / "build/asan/rota",
        help="agent binary; the cluster tests also take an unpacked image, such as build/image",
    )
    parser.addoption("--chart", type=path, default=ROOT / "charts/rota", help="its chart")
    parser.addoption("--peer-agent", type=path, help="kured's binary, for the mixed-fleet tests")
    parser.addoption("--peer-chart", type=path, help="kured's chart")
    parser.addoption(
        "--part",
        choices=["quick", "slow"],
        help="only that of `./dev test`, or of `./dev test-slow`",
    )
    parser.addoption(
        "--build-guests", action="store_true", help="build the guests that the named tests need"
    )


def pytest_configure(config):
    if not config.getoption("--collect-only"):
        try:
            require_isolation()
        except OSError as error:
            raise pytest.UsageError(error) from None


def quick_ones(items):
    """A case on a control plane takes seconds, and Helm 3 repeats each case of Helm 4."""
    quick, with_lab = set(), set()
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        repeats = item.function in with_lab or parameters.get("program") == "helm3"
        if "plane" in item.fixturenames:
            with_lab.add(item.function)
        if not repeats and not item.get_closest_marker("slow"):
            quick.add(item)
    return quick


def pytest_collection_modifyitems(config, items):
    if part := config.getoption("--part"):
        quick = quick_ones(items)
        items[:] = [item for item in items if (item in quick) == (part == "quick")]
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.fixture(scope="session")
def agent(request):
    """The path of the binary under test."""
    return request.config.getoption("--agent")


@pytest.fixture(scope="session")
def image_archive(tmp_path_factory):
    """The image of the release build, whatever the binary under test."""
    archive = tmp_path_factory.mktemp("image") / "rota.tar"
    run(ROOT / "packaging/image.sh", ROOT / "build/rota", archive)
    return archive


@pytest.fixture(scope="session")
def image_root(image_archive):
    root = image_archive.parent / "root"
    run(ROOT / "packaging/unpack.sh", image_archive, root)
    return root
