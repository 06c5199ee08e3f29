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
        "--build-guests", action="store_true", help="build the guests that the named tests need"
    )


def pytest_configure(config):
    if not config.getoption("--collect-only"):
        try:
            require_isolation()
        except OSError as error:
            raise pytest.UsageError(error) from None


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
