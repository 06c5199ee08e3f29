"""The agent's side of a trial boot. The boot loader is played; test/vm has real ones."""

import json

import pytest

from cluster.checks import (
    assert_gated,
    assert_reboots_safely,
    assert_rolls_back,
    assert_waits,
    output,
    row,
)
from lab import records, stays, wait_for

OLD, NEW = "6.1.0-27-amd64", "6.1.0-28-amd64"


def add_node(lab):
    node = lab.add_node()
    node.kernel = node.bus.jobs.kernel = node.loader.newest = OLD
    node.report_status()
    return node


def trial_state(node):
    return node.history.get("trial", {}).get("state")


def wait_until_reverted(lab, node, cause):
    wait_for("the way back", lambda: node.past_cycles[-1:] and node.events("Reverted"))
    wait_for("the slot to be free", lambda: node.name not in lab.holders())
    last = node.past_cycles[-1]
    assert (last["verdict"], last["revertedFrom"]) == ("reverted", NEW) and cause in last["cause"]
    assert node.kernel == OLD and not node.cordoned and not node.taints
    assert lab.annotations()[records.HELD_KERNELS].startswith(f"{NEW}: ")
    assert node.loader.pinned == OLD and not node.loader.has_timer


def test_a_kernel_that_panics_is_held_and_not_tried_again_until_an_operator_says_so(lab, receiver):
    node, other = add_node(lab), add_node(lab)
    lab.install(trial_boot=True, notify_url=f"generic+{receiver.url}", notify_level="warnings")
    node.loader.panics = True
    node.install_kernel_package(NEW)
    wait_until_reverted(lab, node, "reset before the agent had started")

    wait_for("the notification", lambda: receiver.texts(NEW, OLD, "is held", "takes pods", "reset"))
    assert len(receiver.deliveries) == 1
    assert row(output(lab.laptop.rota("history")), node.name).split()[4] == "reverted"
    assert row(output(lab.laptop.rota("kernels")), NEW).split()[1:5] == ["0", "0", "0", "1"]
    assert node.metric("rota_verdict", verdict="reverted") == 1
    assert node.metric("rota_verdict", verdict="passed") == 0
    other.install_kernel_package(NEW)
    assert_gated(lab, other, "Held", NEW, node.name)

    node.require_reboot()
    assert f'resume NODE": {node.name}' in output(lab.laptop.rota("unhold", f"--kernel={NEW}"))
    assert_reboots_safely(other)
    node.wait_for_reason("Held", "has gone back from", f"resume {node.name}")
    node.loader.panics = False
    output(lab.laptop.rota("resume", node.name))
    node.wait_until_done(reboots=2)
    assert node.kernel == NEW and node.verdict == "passed"


def test_a_kernel_that_passes_leaves_nothing_and_a_plain_reboot_has_no_trial(lab):
    node = add_node(lab)
    lab.install(trial_boot=True)
    node.install_kernel_package(NEW)
    assert_reboots_safely(node)
    wait_for("the end of the trial", lambda: trial_state(node) == "passed")
    assert node.kernel == NEW and node.loader.is_untouched
    wait_for("the jobs' units to go", lambda: not node.bus.jobs.units)

    node.require_reboot()
    node.wait_until_done(reboots=2)
    assert node.bus.jobs.started.count("arm") == 1


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before its verdict", "on probation"])
def test_a_node_that_fails_is_drained_again_whatever_stops_other_reboots(lab, when):
    node = add_node(lab)
    lab.apps.daemonset("cni", nodes=1)
    node.update_breaks = {"cni"} if when == "before its verdict" else set()
    lab.install(
        trial_boot=True,
        daemonset_ready_timeout="3s",
        max_failed_nodes=0,
        require_approval=True,
        freeze=["01-01..12-31"],
    )
    node.wait_for_reason("NotRequired")
    node.loader.newest = NEW
    output(lab.laptop.rota("approve", node.name))
    asked = lab.laptop.rota("request", node.name, "--now", "--wait=40s")
    if when == "on probation":
        output(asked)
        wait_for("the end of the trial", lambda: trial_state(node) == "passed")
        node.update_breaks = {"cni"}
        node.set_app_ready("cni", False)
    else:
        output(asked, 1)

    wait_until_reverted(lab, node, "/cni-")
    assert [cycle["verdict"] for cycle in node.past_cycles] == ["failed", "reverted"]
    assert len(node.requests) == 2 and all(request.was_safe for request in node.requests)
    assert "haltedAt" in lab.annotations()[records.FAILED_NODES]
    assert json.loads(records.annotations(node.requests[1].node)[records.CYCLE_RECORD])["v"] == 3


@pytest.mark.slow
def test_a_pause_keeps_a_failed_node_from_going_back_and_an_operator_may_accept_it(lab):
    node = add_node(lab)
    lab.apps.daemonset("cni", nodes=1)
    node.update_breaks = {"cni"}
    lab.install(trial_boot=True, daemonset_ready_timeout="2s")
    node.comes_back = False
    node.install_kernel_package(NEW)
    node.wait_until_down()
    lab.annotate({records.PAUSED: "yes"})
    node.boot()
    node.wait_for_reason("Paused", f"going back from kernel {NEW} to {OLD}")
    assert node.loader.pinned == OLD and not node.loader.has_timer

    output(lab.laptop.rota("resume", node.name))
    wait_for("the end of the trial", lambda: trial_state(node) is None)
    assert node.loader.is_untouched and node.reboots == 1


@pytest.mark.slow
def test_a_node_that_fails_its_verify_hook_goes_back_without_taking_pods(lab, receiver):
    node = add_node(lab)
    receiver.answer = lambda _: (500 if node.kernel == NEW else 200, b"no GPU")
    lab.install(trial_boot=True, verify_hook=receiver.url, verify_timeout="2s")
    node.install_kernel_package(NEW)
    wait_until_reverted(lab, node, "verify")
    assert lab.timeline.cordons(node.name) == 1 and len(node.past_cycles) == 1
    assert [request.was_safe for request in node.requests] == [True, True]


@pytest.mark.slow
def test_a_node_that_fails_its_verify_hook_and_cannot_go_back_gives_up_its_slot(lab, receiver):
    node = add_node(lab)
    receiver.answer_with(500)
    node.loader.refusals["pin"] = f"kernel {OLD} is gone"
    lab.install(trial_boot=True, verify_hook=receiver.url, verify_timeout="2s")
    node.install_kernel_package(NEW)
    node.wait_for_reason("Unhealthy", "stays cordoned", "cannot go back")
    wait_for("the slot to be free", lambda: not lab.holders())
    assert node.cordoned and node.reboots == 1


@pytest.mark.slow
def test_a_node_whose_old_kernel_has_gone_says_that_it_cannot_go_back(lab):
    node = add_node(lab)
    lab.apps.daemonset("cni", nodes=1)
    node.update_breaks = {"cni"}
    node.loader.refusals["pin"] = f"kernel {OLD} is gone"
    lab.install(trial_boot=True, daemonset_ready_timeout="2s")
    node.install_kernel_package(NEW)
    node.wait_for_reason("Unhealthy", f"cannot go back: kernel {OLD} is gone")
    wait_for("the Event", lambda: node.events("CannotRevert"))
    assert node.reboots == 1 and node.loader.is_untouched
    assert lab.annotations()[records.HELD_KERNELS].startswith(NEW)


@pytest.mark.slow
@pytest.mark.parametrize("outages", [1, 2])
def test_an_api_server_that_was_away_costs_a_boot_and_holds_nothing_unless_it_is_again(
    lab, outages
):
    node = add_node(lab)
    lab.install(trial_boot=True, require_approval=True)
    node.label({records.APPROVED: "true"})
    node.comes_back = False
    node.install_kernel_package(NEW)
    for _ in range(outages):
        wait_for("the trial", lambda: node.loader.once and not node.is_up)
        assert records.HELD_KERNELS not in lab.annotations()
        node.loader.boot()
        node.loader.outcome = "api-server"
        node.boot()
    if outages == 2:
        wait_for("the hold", lambda: trial_state(node) == "reverted")
        assert "in a second trial too" in node.history["trial"]["cause"]
        return
    wait_for("the second trial", lambda: node.loader.once and not node.is_up)
    node.boot()
    node.wait_until_done(reboots=2)
    assert [cycle["verdict"] for cycle in node.past_cycles] == ["reverted", "passed"]
    assert records.HELD_KERNELS not in lab.annotations()
    assert row(output(lab.laptop.rota("kernels")), NEW).split()[3:5] == ["1", "0"]


def test_a_cycle_that_is_called_off_leaves_the_boot_loader_as_it_was(lab):
    node = add_node(lab)
    jobs = node.bus.jobs
    jobs.stuck_steps = {"arm"}
    lab.install(trial_boot=True)
    node.install_kernel_package(NEW)
    wait_for("the job", lambda: "arm" in jobs.started)

    # The job outlives the agent, and no other step starts beside it.
    node.kill_agent()
    node.label({records.HOLD: "true"})
    node.wait_for_reason("Held")
    stays("one job", lambda: jobs.started.count("arm") == 1 and "clear" not in jobs.started)
    jobs.stuck_steps = set()
    wait_for("the end of the trial", lambda: trial_state(node) is None)
    assert node.loader.is_untouched and not node.requests and not node.cordoned


def test_a_boot_loader_that_cannot_be_set_up_rolls_the_cycle_back(lab):
    node = add_node(lab)
    node.loader.refusals["arm"] = "the disk is full"
    lab.install(trial_boot=True)
    node.install_kernel_package(NEW)
    assert_rolls_back(lab, node, "BackingOff", "the disk is full")


@pytest.mark.parametrize("fault", ["the loader", "the bus"])
def test_a_host_that_can_do_no_trial_says_so_at_start_and_does_not_reboot(lab, fault):
    node = add_node(lab)
    cause = "cannot write grubenv on lvm" if fault == "the loader" else "starts no host job"
    node.loader.refusals["inspect"] = cause
    if fault == "the bus":
        node.bus.jobs.denial = "org.freedesktop.DBus.Error.AccessDenied"
    lab.install(trial_boot=True)
    node.wait_for_reason("CheckFailed", "--trial-boot cannot work", cause)
    assert cause in output(node.rota("doctor"), 1)
    assert node.metric("rota_check_failed", check="trial-boot") == 1
    node.install_kernel_package(NEW)
    assert_waits(lab, node, "Blocked", cause)


def test_the_timer_stops_with_the_agent_and_starts_with_the_next(lab):
    node = add_node(lab)
    lab.install(trial_boot=True, canary_soak="1h")
    node.install_kernel_package(NEW)
    node.wait_for_reason("Cooling", "soaks")
    assert node.loader.timer_runs
    node.stop_agent()
    assert not node.loader.timer_runs
    node.start_agent()
    wait_for("the timer", lambda: node.loader.timer_runs)

    output(lab.laptop.rota("pause", "uninstalling", "--wait=40s"))
    assert node.loader.is_untouched


def test_without_the_flag_no_job_runs_on_the_host(lab):
    node = add_node(lab)
    lab.install()
    node.install_kernel_package(NEW)
    assert_reboots_safely(node)
    assert node.bus.jobs.started == []
