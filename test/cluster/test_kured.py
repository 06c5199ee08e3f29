"""rota beside the real kured, whose binary and chart are given as --peer-agent and --peer-chart."""

import json

import pytest

from lab import stays, wait_for
from lab.records import entries

# kured's privileges and permissions, under rota's chart. Its signal method is not for the lab:
# it sends the signal to PID 1 with no check of whose that is.
MIXED = {"rbac": {"allowKured": True}, "containerSecurityContext": {"privileged": True}}
TTL_NANOSECONDS = 200 * 86400 * 10**9
# kured sleeps for 30 to 90 s at each start, and a cycle has two starts.
KURED_PATIENCE = 300

pytestmark = pytest.mark.slow


@pytest.fixture
def kured(request):
    return request.config.getoption("--peer-agent") or pytest.skip("needs --peer-agent")


@pytest.fixture
def kured_chart(request, lab, kured):
    chart = request.config.getoption("--peer-chart") or pytest.skip("needs --peer-chart")
    lab.add_image(chart, kured)
    lab.daemonset_name = "kured"
    return chart


def add_kured_node(lab, kured, **options):
    node = lab.add_node(**options)
    node.binary = kured
    lab.expects_exits = True  # kured exits on errors that rota would retry.
    return node


def wait_for_kured(node):
    wait_for("kured to wake", lambda: node.log_lines("Reboot not required"), KURED_PATIENCE)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_mixed_fleet_shares_one_lock(lab, kured, concurrency):
    nodes = [add_kured_node(lab, kured), lab.add_node(), add_kured_node(lab, kured), lab.add_node()]
    for node in nodes:
        lab.apps.pod(f"app-{node.name}", node.name, annotations={"lab/stop-seconds": "3"})
        node.require_reboot()
    lab.install(MIXED, reboot_method="command", concurrency=concurrency)

    for node in nodes:
        node.wait_until_done(timeout=2 * KURED_PATIENCE)
    assert all(request.was_safe for node in nodes for request in node.requests)
    assert lab.timeline.most_cordoned() == lab.timeline.most_holders() == concurrency
    assert not any(node.cordoned for node in nodes)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_kured_reads_a_lock_with_a_ttl_of_200_days(lab, kured, concurrency):
    ours = lab.add_nodes(concurrency, needs_reboot=True)
    theirs = add_kured_node(lab, kured)
    for node in ours:
        lab.apps.slow_pod(node.name, node.name)
    lab.install(MIXED, reboot_method="command", lock_ttl="4800h", concurrency=concurrency)
    for node in ours:
        node.wait_for_cordon()
    assert [json.dumps(e["TTL"]) for e in entries(lab.lock())] == [str(TTL_NANOSECONDS)] * len(ours)

    wait_for_kured(theirs)
    theirs.require_reboot()
    theirs.wait_for_log("Lock already held")
    assert not theirs.cordoned
    for node in ours:
        lab.apps.remove_pod(node.name)
    theirs.wait_until_done(timeout=KURED_PATIENCE)
    assert not theirs.log_lines("unmarshal")


def install_kured(lab, chart):
    values = lab.values_file(pre_reboot_node_labels=["s=going"], post_reboot_node_labels=["s=done"])
    lab.helm("install", "kured", chart, "-f", values)


def upgrade(lab, values_option):
    # All at once, or the update might wait for the pod of a node that is down.
    settings = "--set=nameOverride=kured,maxUnavailable=100%"
    lab.helm("upgrade", "kured", lab.chart, values_option, settings)


@pytest.mark.parametrize("values_option", ["--reset-then-reuse-values", "--reuse-values"])
def test_an_upgrade_finishes_the_cycle_that_kured_began(lab, kured_chart, values_option):
    down, waiting = lab.add_nodes(2)
    down.comes_back = False
    install_kured(lab, kured_chart)
    wait_for_kured(down)
    down.require_reboot()
    down.wait_until_down()
    before = lab.api.get(lab.daemonset_path)["metadata"]["uid"], lab.lock()

    upgrade(lab, values_option)
    assert (lab.api.get(lab.daemonset_path)["metadata"]["uid"], lab.lock()) == before
    waiting.wait_for_reason("NotRequired")
    waiting.require_reboot()
    waiting.wait_for_reason("WaitingForLock")
    stays("the second node waits", lambda: not waiting.cordoned)

    down.boot()
    for node in (down, waiting):
        node.wait_until_done()
        assert (node.cordoned, node.labels["s"]) == (False, "done")
    assert lab.timeline.most_cordoned() == 1


def test_an_upgrade_in_mid_drain_reboots_the_node_once(lab, kured_chart):
    node = lab.add_node()
    lab.apps.slow_pod("app", node.name)
    install_kured(lab, kured_chart)
    wait_for_kured(node)
    node.require_reboot()
    lab.apps.wait_for_eviction("app")

    upgrade(lab, "--reset-then-reuse-values")
    node.wait_for_reason("Draining")
    lab.apps.remove_pod("app")
    node.wait_until_done()
    assert node.requests[0].was_safe
    assert (node.cordoned, node.labels["s"]) == (False, "done")


def test_the_way_back(lab, kured_chart):
    node = lab.add_node()
    install_kured(lab, kured_chart)
    upgrade(lab, "--reset-then-reuse-values")
    node.wait_for_reason("NotRequired")

    lab.helm("rollback", "kured")
    assert not lab.api.items("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies")
    wait_for(
        "kured to run again",
        lambda: node.agent.files.pod["spec"]["containers"][0]["image"].count("kured"),
    )
    node.require_reboot()
    node.wait_until_done(timeout=KURED_PATIENCE)
    assert (node.cordoned, node.labels["s"]) == (False, "done")
