"""The kubelet kills an agent whose health port stops answering."""

import contextlib
import signal
import socket
from pathlib import Path

import pytest

from lab import wait_for
from lab.container import METRICS_PORT

CONNECTIONS_MAX = 128
PER_CLIENT_MAX = 64


def open_descriptors(node):
    return len(list(Path(f"/proc/{node.agent.sandbox.pid}/fd").iterdir()))


@contextlib.contextmanager
def suspended(node):
    """Afterwards the agent finds all that has happened at once."""
    node.agent.sandbox.send(signal.SIGSTOP)
    try:
        yield
    finally:
        node.agent.sandbox.send(signal.SIGCONT)


@pytest.mark.slow
@pytest.mark.parametrize("closed_by", ["the clients", "the agent"])
def test_it_answers_again_after_idle_connections_have_filled_it(lab, closed_by):
    node = lab.add_node()
    lab.install(period="1h")
    node.wait_for_reason("NotRequired")
    node.wait_until_serving()

    def connect(number):
        source = (f"127.0.0.{2 + number // PER_CLIENT_MAX}", 0)
        return socket.create_connection((node._address.host, METRICS_PORT), 30, source)

    with contextlib.ExitStack() as stack:
        with suspended(node):
            idle = [stack.enter_context(connect(number)) for number in range(CONNECTIONS_MAX)]
        wait_for("the agent to accept them", lambda: open_descriptors(node) > CONNECTIONS_MAX)
        if closed_by == "the agent":
            assert [connection.recv(1) for connection in idle] == [b""] * CONNECTIONS_MAX
        with suspended(node):
            stack.close()

    assert node.http("/healthz")[0] == 200
