"""Each runbook is followed in the lab, with the commands that are on its page.

lab/runbook.py says how a page is written. When one is stale, the failure shows what was printed.
"""

from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from cluster.checks import (
    assert_all_pass,
    assert_never_disturbed,
    assert_reboots_safely,
    counted,
    install_idle,
    unpause,
    wait_for_verdict,
)
from lab import records, runbook, wait_for
from lab.availability import Availability
from lab.reader import Reader
from lab.workloads import Workloads, apart_from

RUNBOOKS = Path(__file__).resolve().parents[2] / "docs/runbooks"
OLD, NEW, NEWER = "6.1.0-27-amd64", "6.1.0-28-amd64", "6.1.0-29-amd64"
PAUSED = {"dsAnnotations": {records.PAUSED: "yes"}}

# For each page, the headings at which a test begins. None is the top.
beginnings = defaultdict(list)


def follows(page, heading=None):
    """The test has to take every step from that heading to where the page's next test begins."""
    beginnings[page].append(heading)

    def decorate(story):
        def test(lab):
            steps = runbook.read(RUNBOOKS / page)
            cuts = [steps.index(runbook.Heading(each)) for each in beginnings[page] if each]
            start = steps.index(runbook.Heading(heading)) if heading else 0
            end = min((cut for cut in cuts if cut > start), default=len(steps))
            reader = Reader(lab, steps[start:end])
            story(lab, reader)
            reader.finish()

        return test

    return decorate


def test_every_runbook_is_followed_from_its_top():
    followed = {page for page, headings in beginnings.items() if None in headings}
    assert followed == {page.name for page in RUNBOOKS.iterdir()}


def add_workers(lab, count):
    nodes = [lab.add_node(f"worker-{len(lab.nodes) + 1}") for _ in range(count)]
    for node in nodes:
        node.kernel = node.next_kernel = OLD
        node.report_status()
    return nodes


def give_kernel(nodes, kernel):
    """One after another, which is then their order in the queue."""
    for node in nodes:
        node.install_kernel_package(kernel)
        wait_for("its ticket", lambda node=node: node.ticket.get("kernel") == kernel)


def start_rollout(lab, nodes, **configuration):
    install_idle(lab, PAUSED, **configuration)
    give_kernel(nodes, NEW)
    unpause(lab)


def closed_window():
    return f"{datetime.now(UTC) + timedelta(days=3):%a} 02:00-08:00".lower()


def break_the_network(lab, nodes):
    Workloads(lab.api, lab.namespace).daemonset("cni", nodes=len(lab.nodes))
    for node in nodes:
        node.update_breaks = {"cni"}


# The first rollout.


@pytest.mark.slow
@follows("first-rollout.md")
def test_the_first_rollout(lab, reader):
    (first,) = add_workers(lab, 1)
    lab.apps.deployment("wiki", 1)
    others = add_workers(lab, 1)
    lab.apps.deployment("web", 2, **apart_from("web"))
    others += add_workers(lab, 1)
    lab.add_image(lab.chart, lab.agent, "registry.example/rota")
    reader.stand_ins["sat 02:00-08:00"] = closed_window()
    reader.install_helm()

    reader.save("rota-values.yaml")
    reader.run("helm upgrade --install")
    reader.run("rollout status")
    reader.look("rota status")
    reader.look_in_pod(first, "doctor")
    reader.look("plan --all")
    reader.look("plan --all --concurrency=2")
    assert_never_disturbed(lab, first)

    reader.save("rota-values.yaml")
    reader.run("helm upgrade")
    reader.run("rollout status")
    reader.run("request worker-1")
    assert_all_pass(lab, first)
    reader.look("history")
    for node in others:
        assert_never_disturbed(lab, node)

    reader.run("rota pause")
    assert records.PAUSED in lab.annotations()
    reader.run("rota unpause")
    assert records.PAUSED not in lab.annotations()


@follows("first-rollout.md", "A node says CheckFailed")
def test_a_check_that_fails(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.install(sentinel_preset="rhel")
    node.wait_for_reason("CheckFailed")
    reader.look("status worker-1")
    assert node.metric("rota_check_failed", check="sentinel") == 1
    node.host.add_command("needs-restarting", "exit 0")
    node.wait_for_reason("NotRequired")


@follows("first-rollout.md", "The API server refuses an agent")
def test_a_right_that_is_missing(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.expects_denials = True
    items = lab.render()
    for role in (item for item in items if item["kind"] == "ClusterRole"):
        role["rules"] = [rule for rule in role["rules"] if "pods/eviction" not in rule["resources"]]
    lab.apply(items)
    node.wait_until_serving()
    reader.look_in_pod(node, "doctor", status=1)


# A rollout has halted.


@pytest.mark.slow
@follows("rollout-halted.md")
def test_a_halt_by_a_bad_kernel(lab, reader):
    *broken, spared = nodes = add_workers(lab, 3)
    break_the_network(lab, nodes)
    start_rollout(lab, nodes, daemonset_ready_timeout="5s")
    spared.wait_for_reason("Halted")

    reader.look("rota status")
    reader.look("get pods")
    reader.look("rota kernels")
    reader.run("rota resume")
    spared.wait_for_reason("Held", NEW)
    assert_never_disturbed(lab, spared)

    for node in nodes:
        node.update_breaks = node.unready_apps = set()
        node.install_kernel_package(NEWER)
    for node in nodes:
        node.wait_until_done(reboots=2 if node in broken else 1)
    reader.look("rota kernels")
    assert [node.kernel for node in nodes] == [NEWER] * 3 and not counted(lab)


@pytest.mark.slow
@follows("rollout-halted.md", "If there is no fixed kernel yet")
def test_going_back_to_the_old_kernel_by_hand(lab, reader):
    (node,) = nodes = add_workers(lab, 1)
    break_the_network(lab, nodes)
    start_rollout(lab, nodes, daemonset_ready_timeout="5s", max_failed_nodes=0)
    wait_for("the halt", lambda: records.HELD_KERNELS in lab.annotations())
    node.wait_until_done()
    assert lab.laptop.rota("resume").returncode == 0

    reader.run("drain worker-1")
    node.loader.newest = OLD
    node.update_breaks = node.unready_apps = set()
    node.reboot()
    reader.run("uncordon worker-1")
    node.wait_until_done(reboots=2)
    node.wait_for_reason("NotRequired")
    assert not counted(lab) and records.HELD_KERNELS in lab.annotations()
    assert node.kernel == OLD and not node.cordoned and not node.taints


@pytest.mark.slow
@follows("rollout-halted.md", "If the kernel is not the cause")
def test_a_halt_with_another_cause(lab, reader):
    broken, spared = nodes = add_workers(lab, 2)
    break_the_network(lab, [broken])
    start_rollout(lab, nodes, daemonset_ready_timeout="5s", max_failed_nodes=0)
    spared.wait_for_reason("Halted")
    broken.set_app_ready("cni", True)
    wait_for_verdict(broken, "recovered")

    reader.look("rota status")
    reader.run("rota resume")
    reader.run("unhold --kernel")
    assert_reboots_safely(spared)
    assert spared.kernel == NEW


@pytest.mark.slow
@follows("rollout-halted.md", "One node is unhealthy")
def test_an_unhealthy_node_is_accepted(lab, reader):
    (node,) = nodes = add_workers(lab, 1)
    break_the_network(lab, nodes)
    start_rollout(lab, nodes, daemonset_ready_timeout="1s")
    node.wait_for_reason("Unhealthy")

    reader.look("status worker-1")
    reader.run("resume worker-1")
    node.wait_for_reason("NotRequired")
    assert node.verdict == "accepted" and not node.taints and not counted(lab)


# A drain is stuck.


@pytest.mark.slow
@follows("drain-stuck.md")
def test_a_budget_with_nothing_to_spare(lab, reader):
    (stuck,) = add_workers(lab, 1)
    db = lab.apps.deployment("db", 1, kind="StatefulSet", **apart_from("db"))
    (other,) = add_workers(lab, 1)
    lab.api.patch(db, {"spec": {"replicas": 2}})
    wait_for("db-1", lambda: lab.apps.ready("db") == 2)
    budget = lab.apps.budget("db", maxUnavailable=1)
    other.set_app_ready("db", False)
    wait_for("the count", lambda: lab.api.get(budget)["status"]["currentHealthy"] == 1)
    start_rollout(lab, [stuck])
    stuck.wait_for_reason("Draining", "budget")

    reader.look("rota status")
    reader.look("get pdb")
    reader.look("get pods")
    reader.run("rota hold")
    stuck.wait_for_reason("Held")
    wait_for("the rollback", lambda: not stuck.cordoned and not lab.holders())
    assert stuck.pods() == ["db-0"] and not stuck.requests

    other.set_app_ready("db", True)
    reader.run("rota unhold")
    assert_reboots_safely(stuck)


@pytest.mark.slow
@follows("drain-stuck.md", "A pod does not terminate")
def test_a_pod_that_does_not_terminate(lab, reader):
    (node,) = nodes = add_workers(lab, 1)
    never_stops = {"lab/stop-seconds": "never"}
    lab.apps.pod("report", node.name, annotations=never_stops, terminationGracePeriodSeconds=1)
    start_rollout(lab, nodes)
    node.wait_for_reason("Draining", "still terminating")

    reader.look("status worker-1")
    reader.run("delete pod")
    assert_reboots_safely(node)


@pytest.mark.slow
@follows("drain-stuck.md", "The node keeps rolling back")
def test_a_budget_that_can_never_be_met(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.apps.deployment("wiki", 1)
    lab.apps.budget("wiki", minAvailable=1)
    add_workers(lab, 1)
    node.install_kernel_package(NEW)
    lab.install(period="1h")  # The back-off lasts as long, so only `resume` can end it.
    node.wait_for_reason("BackingOff", timeout=120)

    reader.look("status worker-1")
    reader.look("plan worker-1", status=1)
    reader.run("scale")
    reader.run("rollout status")
    reader.run("resume worker-1")
    assert_reboots_safely(node)


# A node did not come back.


def lose_a_node(lab, count):
    lost, waiter, *_ = add_workers(lab, count)
    lost.comes_back = False
    install_idle(lab, PAUSED)
    give_kernel([lost, waiter], NEW)
    # Within a second of the lost node's turn, the waiter's need would count as a later rollout.
    wait_for("the need to age", lambda: records.seconds_until(waiter.ticket["since"]) < -2)
    unpause(lab)
    lost.wait_until_down()
    lost.set_ready(False)
    return lost, waiter


@pytest.mark.slow
@follows("node-not-back.md")
def test_a_node_that_boots_late(lab, reader):
    lost, waiter = lose_a_node(lab, 2)
    reader.look("rota status")
    reader.run("rota pause")
    waiter.wait_for_reason("Paused")

    lost.boot()
    lost.set_ready(True)
    assert_all_pass(lab, lost)
    reader.look("history worker-1")
    assert_never_disturbed(lab, waiter)
    reader.run("rota unpause")
    assert_all_pass(lab, waiter)


@pytest.mark.slow
@follows("node-not-back.md", "If the repair will take days")
def test_a_node_that_stays_down(lab, reader):
    lost, waiter = lose_a_node(lab, 4)
    reader.run("restore worker-1")
    reader.run("cordon worker-1")
    assert_reboots_safely(waiter)
    assert lost.cordoned and not lost.in_cycle


@pytest.mark.slow
@follows("node-not-back.md", "If the machine is gone for good")
def test_a_node_that_is_gone(lab, reader):
    lost, waiter = lose_a_node(lab, 2)
    reader.run("delete node")
    lost.delete()  # The lab has no controller that removes its pods.
    waiter.wait_until_done(timeout=120)
    reader.look("rota status")
    reader.run("resume worker-1")
    assert not counted(lab)


@pytest.mark.slow
@follows("node-not-back.md", "It comes back, and reboots again")
def test_a_reboot_loop(lab, reader):
    (node,) = add_workers(lab, 1)
    node.sentinel_survives = True
    node.require_reboot()
    lab.install()
    node.wait_for_reason("RebootLoop")

    reader.look("status worker-1")
    reader.look("history worker-1")
    node.sentinel_survives = False
    reader.run("resume worker-1")
    node.wait_until_done(reboots=4)
    node.wait_for_reason("NotRequired")


# A kernel flaw must be patched today.


@pytest.mark.slow
@follows("patch-today.md")
def test_patching_outside_the_window(lab, reader):
    *behind, patched = add_workers(lab, 3)
    patched.kernel = NEW
    patched.report_status()
    install_idle(lab, window=[closed_window()])

    reader.look("status --kernel-below")
    give_kernel(behind, NEW)
    reader.look("rota kernels")
    reader.look("rota plan")
    reader.run("request --kernel-below")
    reader.look("rota kernels")
    assert_all_pass(lab, *behind)
    assert_never_disturbed(lab, patched)


@pytest.mark.slow
@follows("patch-today.md", "A node stays on its old kernel")
def test_patching_a_node_that_lacks_the_package(lab, reader):
    (node,) = add_workers(lab, 1)
    install_idle(lab)
    reader.run("request --kernel-below", status=1)
    assert node.reboots == 1 and node.kernel == OLD


@follows("patch-today.md", "You want to stop")
def test_taking_an_urgent_request_back(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.apps.slow_pod("slow", node.name)
    install_idle(lab, window=[closed_window()])
    give_kernel([node], NEW)
    assert lab.laptop.rota("request", node.name, "--now").returncode == 0
    lab.apps.wait_for_eviction("slow")

    reader.run("--cancel")
    wait_for("the rollback", lambda: not node.in_cycle and not node.cordoned)
    assert records.REQUESTED not in node.annotations and not node.requests


# Swap a disk.


@pytest.mark.slow
@follows("swap-a-disk.md")
def test_swapping_a_disk(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.apps.deployment("wiki", 1)
    add_workers(lab, 1)
    install_idle(lab)

    reader.look("plan --all worker-1")
    reader.run("drain worker-1")
    assert node.cordoned and not node.pods()
    node.shut_down()
    node.set_ready(False)
    reader.look("rota status")
    node.boot()
    node.set_ready(True)
    reader.run("uncordon worker-1")
    assert node.verdict == "passed" and not node.cordoned and not node.requests
    reader.look("history worker-1")


@follows("swap-a-disk.md", "The node is not drained in time")
def test_a_maintenance_that_is_cancelled(lab, reader):
    (node,) = add_workers(lab, 1)
    lab.apps.slow_pod("report", node.name)
    install_idle(lab)
    reader.stand_ins["--wait=30m"] = "--wait=1s"

    reader.run("drain worker-1", status=1)
    lab.apps.wait_for_eviction("report")
    reader.run("uncordon worker-1")
    wait_for("the rollback", lambda: not node.in_cycle and not node.cordoned)


# Prove that the fleet is patched.


@pytest.mark.slow
@follows("prove-patched.md")
def test_the_proof(lab, reader):
    nodes = add_workers(lab, 2)
    start_rollout(lab, nodes)
    assert_all_pass(lab, *nodes)

    reader.look("rota kernels")
    reader.look("status --kernel-below")
    reader.look("status -o wide")
    reader.look("kubectl wait")
    reader.look("rota history")
    reader.run("> reboots.csv")
    rows = (lab.laptop.home / "reboots.csv").read_text().splitlines()[1:]
    assert len(rows) == 2 and all(OLD in row and NEW in row and "passed" in row for row in rows)


@follows("prove-patched.md", "A node is overdue")
def test_a_forgotten_hold(lab, reader):
    (node,) = nodes = add_workers(lab, 1)
    node.annotate({records.HOLD: "long backup"})
    start_rollout(lab, nodes)
    node.wait_for_reason("Held")

    reader.look("kubectl wait", status=1)
    reader.look("status worker-1")
    reader.run("unhold worker-1")
    assert_reboots_safely(node)


@follows("prove-patched.md", "A node cannot check for updates")
def test_a_mirror_that_is_down(lab, reader):
    (node,) = add_workers(lab, 1)
    node.packages.problem = "apt-get update failed"
    lab.install(update_preset="apt", update_period="1s")
    node.wait_for_reason("CheckFailed")
    reader.look("status worker-1")
    assert node.metric("rota_check_failed", check="updates") == 1


# Stay up through reboots.


@pytest.mark.slow
@follows("stay-up.md")
def test_an_application_stays_up(lab, reader):
    nodes = add_workers(lab, 1)
    manifest = reader.save("wiki.yaml")
    as_it_was = manifest.partition("---")[0].replace("replicas: 2", "replicas: 1")
    lab.plane.kubectl("apply", "--filename=-", stdin=as_it_was)
    wait_for("its pod", lambda: lab.apps.ready("wiki") == 1)
    nodes += add_workers(lab, 1)
    install_idle(lab)
    assert "single replica" in lab.laptop.rota("plan", "--all").stdout

    reader.run("kubectl apply")
    reader.run("rollout status")
    reader.look("get pdb")
    reader.look("plan --all")
    with closing(Availability(lab.api, lab.apps.namespace)) as availability:
        for node in nodes:
            node.install_kernel_package(NEW)
            assert_all_pass(lab, node)
        assert availability.fewest_ready() == {"wiki": 1}
    reader.look("rota history")
