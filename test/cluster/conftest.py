"""Each pytest worker has one control plane, and each test a fresh lab on it.

    def test_a_budget_holds_the_drain_until_it_is_lifted(lab):
        node = lab.add_node(needs_reboot=True)
        lab.apps.guarded_pod("db", node.name)
        lab.install(drain_timeout="0")  # The chart's configuration.drainTimeout.

        node.wait_for_reason("Draining", "db")
        lab.apps.remove_budget("db")
        assert_reboots_safely(node)

Add nodes before the install. The period is one second unless the test sets it. Wait on conditions
with `wait_for`. To show that something does not happen, first wait until the agent says why not,
then use `stays`. Mark a test `slow` if it takes over about five seconds by itself. Of a test with
parameters, `./dev test` runs the first case, so put the most telling one first.

To see the cluster at a reboot request    node.requests
To miss no passing state                  lab.timeline
To have nodes wait in a known order       line_up() and unpause(); then lab.reboot_order()
To count what agents asked                lab.audit
To keep a node down, or ignore a request  node.go_down_for_reboot(), node.obeys_reboot
To have an update break a pod             node.update_breaks, lab.apps.static_pod()
To play another tool that takes a node    lab.other_tools
To hold an inhibitor or remove logind     node.bus
To put a command or kernel on the host    node.host.add_command(), node.host.install_kernel()
To play a boot loader, or a host job      node.loader, node.bus.jobs
To make a request hang, fail or be late   lab.add_node(proxy=True), node.proxy.inject(), lab.faults
To set the API server's clock apart       node.proxy.clock_offset
To skip minutes of waiting                node.edit_record(), to age a stored time
To run a subcommand or the plugin         node.rota("doctor"), lab.laptop.rota("status")
To run another agent or chart             --agent and --chart, lab.add_image(), node.binary
"""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from lab import ControlPlane, Lab, other_tools
from lab.alertmanager import Alertmanager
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
def alertmanager(tmp_path):
    with closing(Alertmanager(tmp_path / "alertmanager")) as alertmanager:
        yield alertmanager


@pytest.fixture
def availability(lab):
    with closing(Availability(lab.api, lab.apps.namespace)) as availability:
        yield availability


@pytest.fixture
def medik8s(lab):
    other_tools.install_medik8s(lab)
    yield
    for node in lab.nodes.values():
        node.stop_agent()
    other_tools.remove_medik8s(lab)


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and "lab" in item.funcargs:
        report.sections.append(("the agents' logs", item.funcargs["lab"].describe()))
