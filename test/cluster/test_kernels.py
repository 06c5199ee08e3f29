"""The fleet's word on a kernel: holds, approvals, requests by version, and `rota kernels`."""

import json
import tempfile
from pathlib import Path

import pytest

from cluster.checks import (
    assert_gated,
    assert_never_disturbed,
    assert_reboots_safely,
    assert_rolls_back,
    assert_waits,
    output,
    row,
    start_stuck_drain,
)
from lab import ControlPlane, Lab, records, wait_for

OLD, NEW, NEWER = "6.1.0-9-amd64", "6.1.0-28-amd64", "6.1.0-29-amd64"


def add_nodes(lab, count, kernel=OLD):
    nodes = lab.add_nodes(count)
    for node in nodes:
        node.kernel = node.next_kernel = kernel
        node.report_status()
    return nodes


def kernels(lab, *flags):
    listed = json.loads(output(lab.laptop.rota("kernels", "-o", "json", *flags)))["kernels"]
    return {kernel.pop("kernel"): kernel for kernel in listed}


def age_the_pass(node, hours):
    cycles = node.past_cycles
    cycles[-1]["ended"] = records.timestamp(hours=-hours)
    node.edit_record(records.HISTORY, cycles=cycles)


def test_no_node_reboots_into_a_held_kernel_and_one_with_a_newer_goes(lab):
    *waiters, lucky = nodes = add_nodes(lab, 4)
    lab.install({"dsAnnotations": {records.PAUSED: "yes"}})
    for node in nodes:
        node.install_kernel_package(NEW)
        wait_for("its ticket", lambda node=node: node.ticket.get("kernel") == NEW)
    said = output(lab.laptop.rota("hold", "--kernel=6.1.0-28", "--reason=breaks the NIC"))
    assert "nodes that expect it: 4" in said
    output(lab.laptop.rota("unpause"))
    for node in nodes:
        node.wait_for_reason("Held", NEW, "breaks the NIC", "unhold --kernel=6.1.0-28")
    assert "6.1.0-28 is held: breaks the NIC" in output(lab.laptop.rota("status"))
    assert "breaks the NIC" in output(lab.laptop.rota("plan"), 1)

    lucky.install_kernel_package(NEWER)
    assert_reboots_safely(lucky)
    for node in waiters:
        assert_never_disturbed(lab, node)

    # The waiters hear only of the writes that call them.
    output(lab.laptop.rota("unhold", "--kernel", "6.1.0-28"))
    assert_reboots_safely(*waiters)
    assert records.HELD_KERNELS not in lab.annotations()


def test_a_hold_rolls_back_a_drain_for_its_kernel(lab):
    (node,) = add_nodes(lab, 1)
    lab.install()
    lab.apps.slow_pod("slow", node.name)
    node.install_kernel_package(NEW)
    lab.apps.wait_for_eviction("slow")
    lab.annotate({records.HELD_KERNELS: f"6.0.1, {NEW}"})
    assert_rolls_back(lab, node, "Held", NEW)


def test_a_kernel_that_comes_during_a_requested_drain_is_seen_before_the_reboot(lab):
    (node,) = add_nodes(lab, 1, NEW)
    lab.install({"dsAnnotations": {records.HELD_KERNELS: "6.2.0-1-rt-amd64"}}, period="1h")
    node.label({records.REQUESTED: "true"})
    start_stuck_drain(lab, node)
    node.install_kernel_package("6.2.0-1-rt-amd64")
    lab.delete_pod(lab.api.get(f"/api/v1/namespaces/{lab.apps.namespace}/pods/slow"))
    assert_rolls_back(lab, node, "Held", "6.2.0-1-rt-amd64")


def test_an_unknown_kernel_waits_only_while_a_newer_one_is_held(lab):
    (behind,), (ahead,) = add_nodes(lab, 1), add_nodes(lab, 1, NEWER)
    (other_flavour,) = add_nodes(lab, 1, "5.15.0-1-generic")
    lab.install({"dsAnnotations": {records.HELD_KERNELS: NEW}})
    for node in (behind, ahead, other_flavour):
        node.require_reboot()
    assert_reboots_safely(ahead, other_flavour)
    assert_gated(lab, behind, "Held", "expected kernel is unknown", OLD, NEW)


def test_a_list_of_holds_that_is_not_understood_stops_reboots_and_is_left_alone(lab):
    (node,) = add_nodes(lab, 1)
    lab.install({"dsAnnotations": {records.HELD_KERNELS: f"linux-image-{NEW}"}})
    node.install_kernel_package(NEWER)
    assert_gated(lab, node, "Blocked", f'"linux-image-{NEW}" is no kernel', records.HELD_KERNELS)
    done = lab.laptop.rota("unhold", f"--kernel={NEW}")
    assert done.returncode == 1 and "correct or remove" in done.stderr


def test_an_approval_covers_the_nodes_that_expect_its_kernel_until_it_is_taken_back(lab):
    first, late, other, unknown = add_nodes(lab, 4)
    lab.install(require_approval=True)
    first.install_kernel_package(NEW)
    other.install_kernel_package(NEWER)
    unknown.require_reboot()
    for node in (first, other, unknown):
        node.wait_for_reason("AwaitingApproval")

    output(lab.laptop.rota("approve", f"--kernel={NEW}"))
    assert_reboots_safely(first)
    assert kernels(lab)[NEW]["approval"]
    output(lab.laptop.rota("approve", f"--kernel={NEW}", "--cancel"))
    late.install_kernel_package(NEW)
    for node in (late, other, unknown):
        assert_gated(lab, node, "AwaitingApproval")


@pytest.mark.slow
def test_a_halt_holds_the_kernel_and_resume_leaves_that(lab):
    broken, spared = add_nodes(lab, 2)
    lab.apps.daemonset("cni", nodes=2)
    broken.update_breaks = {"cni"}
    lab.install(daemonset_ready_timeout="2s", max_failed_nodes=0)
    broken.install_kernel_package(NEW)
    broken.wait_for_reason("Unhealthy")
    spared.install_kernel_package(NEW)
    spared.wait_for_reason("Halted")

    said = output(lab.laptop.rota("resume"))
    assert f"kernel {NEW} is still held" in said and f"unhold --kernel={NEW}" in said
    assert_waits(lab, spared, "Held", NEW, broken.name)
    assert row(output(lab.laptop.rota("kernels")), NEW).split()[1:5] == ["1", "1", "0", "1"]
    output(lab.laptop.rota("unhold", f"--kernel={NEW}"))
    assert_reboots_safely(spared)


@pytest.mark.slow
def test_a_halt_holds_the_kernel_of_a_node_that_was_deleted_while_it_was_down(lab):
    lost, spared = add_nodes(lab, 2)
    lab.install(max_failed_nodes=0)
    lost.comes_back = False
    lost.install_kernel_package(NEW)
    lost.wait_until_down()
    lost.delete()
    spared.install_kernel_package(NEW)
    spared.wait_for_reason("Halted", timeout=120)
    assert lab.annotations()[records.HELD_KERNELS].startswith(f"{NEW}: ")


@pytest.mark.slow
def test_a_request_asks_only_the_nodes_below_a_version_and_names_those_that_stay_there(lab):
    (patched, unpatched), (current,) = add_nodes(lab, 2), add_nodes(lab, 1, "6.1.0-28-cloud-amd64")
    patched.next_kernel = NEW
    lab.install()

    def below():
        status = lab.laptop.rota("status", f"--kernel-below={NEW}", "-o", "json")
        return [node["name"] for node in json.loads(output(status))["nodes"]]

    assert below() == [patched.name, unpatched.name]
    done = lab.laptop.rota("request", f"--kernel-below={NEW}", "--wait=50s")
    assert done.returncode == 1
    assert done.stderr.rstrip().endswith(f"or have not passed: {unpatched.name}")
    assert f"it still runs {OLD}, which is below {NEW}" in done.stdout
    assert below() == [unpatched.name]
    assert_never_disturbed(lab, current)

    unpatched.next_kernel = NEW
    output(lab.laptop.rota("request", "--kernel-below=6.1.0-28", "--wait=50s"))
    assert "no node runs" in output(lab.laptop.rota("request", "--kernel-below=6.1.0-28"))


def test_a_kernel_has_been_good_only_while_nothing_speaks_against_it(lab):
    first, waiter = add_nodes(lab, 2)
    lab.install()
    first.install_kernel_package(NEW)
    assert_reboots_safely(first)
    waiter.label({records.HOLD: "true"})
    waiter.install_kernel_package(NEW)
    wait_for("its ticket", lambda: waiter.ticket)

    def good():
        return output(lab.laptop.rota("kernels", "--passed-for=24h", "-o", "name")).split()

    counts = {"running": 1, "expected": 1, "passed": 1, "failed": 0}
    listed = kernels(lab)
    assert list(listed) == [NEW, OLD] and counts.items() <= listed[NEW].items()
    assert good() == []
    age_the_pass(first, hours=25)
    assert good() == [NEW]
    lab.annotate({records.HELD_KERNELS: NEW})
    assert good() == []
    lab.annotate({records.HELD_KERNELS: f"{NEW}: until={records.timestamp(seconds=-5)}"})
    assert good() == [NEW]
    first.set_ready(False)
    assert good() == []


@pytest.mark.parametrize(
    "words, cause",
    [
        (["hold", f"--kernel=linux-image-{NEW}"], 'as "uname -r" prints it'),
        (["hold", f"--kernel={NEW},{NEWER}"], "one kernel at a time"),
        (["hold", f"--kernel={NEW}", "worker-1"], "give no nodes"),
        (["hold", f"--kernel={NEW}", "--reason=a\n6.2.0"], "one line"),
        (["request", "--kernel-below=latest"], "is not like"),
    ],
)
def test_what_is_no_kernel_is_refused(lab, words, cause):
    done = lab.laptop.rota(*words)
    assert done.returncode != 0 and cause in done.stderr


@pytest.mark.slow
def test_the_manuals_pipeline_lets_production_take_what_staging_has_passed(lab, agent, request):
    manual = (request.config.rootpath / "docs/kernels.md").read_text()
    (pipeline,) = (part for part in manual.split("```")[1::2] if "--context=staging" in part)

    (tried,) = add_nodes(lab, 1)
    lab.install()
    tried.install_kernel_package(NEW)
    assert_reboots_safely(tried)
    age_the_pass(tried, hours=25)

    chart = request.config.getoption("--chart")
    with (
        tempfile.TemporaryDirectory(prefix="rota-") as folder,
        ControlPlane(Path(folder)) as plane,
        Lab(plane, agent, chart) as production,
    ):
        same, newer = add_nodes(production, 2)
        production.install(require_approval=True)
        same.install_kernel_package(NEW)
        newer.install_kernel_package(NEWER)
        same.wait_for_reason("AwaitingApproval")

        lab.laptop.use_contexts(staging=lab.plane, production=plane)
        output(lab.laptop.sh(pipeline.removeprefix("sh")))
        assert_reboots_safely(same)
        assert_gated(production, newer, "AwaitingApproval")
    assert records.APPROVED_KERNELS not in lab.annotations()
