"""Each test gets a control plane of its own, and guests that have the image but no release."""

import contextlib
import platform
import tempfile
from pathlib import Path

import pytest

from lab import ControlPlane
from lab.servers import run
from vm.fleet import Fleet
from vm.machines import API_ADDRESS, Guest, build_guest, guest_image

PACKAGING = Path(__file__).resolve().parents[2] / "packaging"


def kind_of_guest(test):
    marker = test.get_closest_marker("guest")
    return marker.args[0] if marker else "debian-12"


def pytest_collection_finish(session):
    """Building takes a network, which the tests do not have."""
    if session.config.getoption("--build-guests") and platform.machine() == "x86_64":
        for kind in sorted({kind_of_guest(test) for test in session.items}):
            build_guest(kind)


@pytest.fixture(scope="session")
def artifacts(request, agent, tmp_path_factory):
    """The image and the chart, as a user would get them."""
    if platform.machine() != "x86_64":
        pytest.skip("the guest is built for x86-64")
    folder = tmp_path_factory.mktemp("artifacts")
    run(PACKAGING / "image.sh", agent, folder / "image.tar")
    run("helm", "package", request.config.getoption("--chart"), "--destination", folder)
    return folder / "image.tar", next(folder.glob("*.tgz"))


@pytest.fixture
def start_fleet(artifacts, request):
    image, chart = artifacts
    files = {
        "var/lib/images/rota.tar": image.read_bytes(),
        "usr/share/rota/50-rota.rules": (PACKAGING / "50-rota.rules").read_bytes(),
    }
    with contextlib.ExitStack() as stack:

        def start(count, mirror_port=0):
            disk = guest_image(kind_of_guest(request.node))
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rota-")))
            to_kubelets = [
                "--kubelet-preferred-address-types=ExternalIP",
                f"--kubelet-client-certificate={folder}/pki/server.crt",
                f"--kubelet-client-key={folder}/pki/server.key",
            ]
            plane = stack.enter_context(ControlPlane(folder, [API_ADDRESS], to_kubelets))
            guests = [Guest(f"vm{i + 1}", plane, disk, files, mirror_port) for i in range(count)]
            for guest in guests:
                stack.enter_context(guest)
            fleet = stack.enter_context(Fleet(plane, guests, chart))
            for guest in guests:
                guest.join()
            return fleet

        yield start
