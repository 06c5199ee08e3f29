"""The agent's side of an update. The host's script is played; test/vm runs the real one."""

import json

import pytest

from cluster.checks import (
    Noon,
    assert_gated,
    assert_never_disturbed,
    assert_reboots_safely,
    assert_rolls_back,
    counted,
    output,
    row,
    stored_bytes,
    wait_for_verdict,
)
from lab import records, stays, wait_for
from lab.packages import digest_of

OLD, NEW = "6.1.0-27-amd64", "6.1.0-28-amd64"
TOOL = digest_of("tool=2")
QUICK = {"update_preset": "apt", "update_period": "1s", "canary_soak": "1s"}


def install(lab, **configuration):
    lab.install(**QUICK | configuration)


def reconfigure(lab, node, **configuration):
    """Returns once the node's agent has just these settings."""
    (daemonset,) = (each for each in lab.render(**configuration) if each["kind"] == "DaemonSet")
    starts = node.log.count("with its lock on")
    lab.api.patch(lab.daemonset_path, {"spec": {"template": daemonset["spec"]["template"]}})
    wait_for("the new agent", lambda: node.log.count("with its lock on") > starts)


def publish(nodes, *lines):
    for node in nodes:
        node.packages.published = set(lines)


def add_node_with_kernel(lab):
    """Its update brings the new one, and asks for a reboot."""
    node = lab.add_node()
    node.kernel = node.bus.jobs.kernel = node.loader.newest = OLD
    node.report_status()
    node.packages.on_installed = lambda: node.install_kernel_package(NEW)
    return node


def begin_install_that_hangs(node):
    node.packages.hangs = True
    publish([node], "tool=2")
    wait_for("the install", lambda: node.installs)
    node.wait_for_reason("Installing", "tool=2")


def test_without_the_flags_nothing_is_checked_and_a_record_is_taken_off(lab):
    node = lab.add_node()
    publish([node], "tool=2")
    install(lab, require_approval=True)
    node.wait_for_reason("AwaitingApproval", "the update needs approval")
    reconfigure(lab, node)
    wait_for("the record to go", lambda: not node.update and not node.ticket)
    assert node.wait_for_reason("NotRequired") == "no reboot is needed"
    checks = len(node.packages.checks)
    stays("nothing is checked", lambda: len(node.packages.checks) == checks)
    assert not node.installs


def test_nodes_install_in_turn_with_one_canary_and_no_reboot(lab, receiver):
    nodes = lab.add_nodes(3)
    lab.apps.daemonset("cni", nodes=3)
    install(lab, concurrency=3, verify_hook=f"{receiver.url}/verify", daemonset_ready_timeout="3s")
    for node in nodes:
        node.wait_for_reason("NotRequired", "up to date")
        lab.apps.pod(f"web-{node.name}", node.name)
    assert nodes[0].metric("rota_pending_updates") == 0
    publish(nodes, "tool=2", "lib:i386=1:2.0~rc1+b1")

    for node in nodes:
        node.wait_until_updated()
        assert node.verdict == "passed" and not node.cordoned and not node.requests
        assert node.metric("rota_cycles_total", result="updated") == 1
        assert [event["note"] for event in node.events("Installing")] == [
            f"installing update {node.past_cycles[-1]['update']}: lib:i386=1:2.0~rc1+b1, tool=2"
        ]
    canary, *others = sorted(nodes, key=lambda node: node.installs[0].at)
    assert [node for node in nodes if node.past_cycles[-1].get("canary")] == [canary]
    assert all(
        json.loads(n.installs[0].node["metadata"]["annotations"][records.CYCLE_RECORD])["cycle"]
        > canary.history["health"]["passed"]
        for n in others
    )
    assert {json.loads(each.text)["purpose"] for each in receiver.deliveries} == {"update"}
    assert "lib:i386=1:2.0~rc1+b1, tool=2" in row(output(lab.laptop.rota("history")), canary.name)
    assert "lastReboot" not in canary.history


def test_a_node_with_another_digest_is_a_canary(lab):
    first, second, third = nodes = lab.add_nodes(3)
    install(lab)
    for node, lines in ((first, ["tool=2"]), (second, ["tool=3"]), (third, ["tool=2"])):
        publish([node], *lines)
        node.wait_until_updated()
    assert [bool(node.past_cycles[-1].get("canary")) for node in nodes] == [True, True, False]


def test_an_update_vouches_for_no_reboot(lab):
    updated, other = lab.add_nodes(2)
    install(lab)
    other.label({records.HOLD: "true"})
    other.require_reboot()
    other.wait_for_reason("Held")
    updated.packages.on_installed = updated.require_reboot
    publish([updated], "tool=2")
    updated.wait_until_updated(reboots=1)
    other.label({records.HOLD: None})
    assert_reboots_safely(other)
    assert other.past_cycles[-1]["canary"]


@pytest.mark.parametrize("sentinel", ["asks", "is silent"])
def test_a_kernel_is_booted_under_the_same_cordon_with_a_trial(lab, sentinel):
    node = add_node_with_kernel(lab)
    if sentinel == "is silent":
        node.packages.on_installed = lambda: setattr(node.loader, "newest", NEW)
    install(lab, trial_boot=True)
    publish([node], f"linux-image-{NEW}=6.1.119-1")
    node.wait_until_updated(reboots=1)
    assert node.requests[0].was_safe and lab.timeline.cordons(node.name) == 1
    assert (node.kernel, node.verdict) == (NEW, "passed")
    assert node.bus.jobs.started.count("arm") == 1
    assert row(output(lab.laptop.rota("kernels")), NEW).split()[1:5] == ["1", "0", "1", "0"]


def test_a_kernel_that_fails_its_trial_keeps_its_update_from_the_others(lab):
    node, other = add_node_with_kernel(lab), add_node_with_kernel(lab)
    install(lab, trial_boot=True)
    node.loader.panics = True
    publish([node], f"linux-image-{NEW}=6.1.119-1")
    wait_for("the way back", lambda: node.events("Reverted"))
    publish([other], f"linux-image-{NEW}=6.1.119-1", "tool=2")
    assert_gated(lab, other, "Held", f"the update would bring kernel {NEW}")


def test_a_held_kernel_puts_the_reboot_off_and_that_pass_vouches_for_nothing(lab):
    node, other = add_node_with_kernel(lab), lab.add_node()
    install(lab)
    begin_install_that_hangs(node)
    output(lab.laptop.rota("hold", f"--kernel={NEW}"))
    node.packages.hangs = False
    node.wait_until_updated()
    node.wait_for_reason("Held", f"the reboot would bring kernel {NEW}")
    assert "the reboot is put off: the reboot would bring" in node.past_cycles[-1]["cause"]
    publish([other], "tool=2")
    other.wait_until_updated()
    assert other.past_cycles[-1]["canary"] and not node.requests


def test_a_refused_reboot_still_has_the_update_judged(lab):
    node = lab.add_node()
    lab.apps.daemonset("cni", nodes=1)
    install(lab, daemonset_ready_timeout="2s")
    node.bus.refusal = "org.freedesktop.DBus.Error.AccessDenied"
    node.packages.on_installed = lambda: (node.require_reboot(), node.set_app_ready("cni", False))
    publish([node], "tool=2")
    wait_for_verdict(node, "failed")
    assert node.bus.refused == 1 and TOOL in lab.annotations()[records.HELD_UPDATES]


def test_an_update_that_breaks_pods_reaches_one_node_and_is_held(lab):
    nodes = lab.add_nodes(3)
    lab.apps.daemonset("cni", nodes=3)
    install(lab, concurrency=3, daemonset_ready_timeout="2s")
    for node in nodes:
        node.packages.on_installed = lambda node=node: node.set_app_ready("cni", False)
    publish(nodes, "tool=2")
    canary = lab.wait_for_one("the failure", lambda node: node.reason == "Unhealthy")
    others = [node for node in nodes if node is not canary]
    assert f"Update:  {TOOL} is held" in output(lab.laptop.rota("status"))
    assert f"unhold --update={TOOL}" in output(lab.laptop.rota("resume"))
    for node in others:
        node.wait_for_reason("Held", f"would get update {TOOL}", canary.name)
        assert_never_disturbed(lab, node)

    # An operator downgrades the canary, which must not take the same update again by itself.
    canary.packages.installed = set()
    canary.set_app_ready("cni", True)
    wait_for_verdict(canary, "recovered")
    for node in nodes:
        node.packages.on_installed = lambda: None
    assert canary.name in output(lab.laptop.rota("unhold", f"--update={TOOL.upper()}"))
    for node in others:
        node.wait_until_updated()
    canary.wait_for_reason("Held", "which the node has failed on")
    output(lab.laptop.rota("resume", canary.name))
    canary.wait_until_updated(2)


def test_a_held_update_does_not_hold_a_reboot_up_and_an_urgent_one_installs_nothing(lab):
    node = lab.add_node()
    install(lab)
    output(lab.laptop.rota("hold", f"--update={TOOL}", "--reason=too new"))
    publish([node], "tool=2")
    assert_gated(lab, node, "Held", "too new")
    node.require_reboot()
    assert_reboots_safely(node)

    reconfigure(lab, node, **QUICK, **Noon().closed())
    output(lab.laptop.rota("unhold", f"--update={TOOL}"))
    node.wait_for_reason("OutsideWindow", "tool=2")
    output(lab.laptop.rota("request", node.name, "--now", "--wait=50s"))
    assert node.reboots == 2 and not node.installs


def test_an_approval_is_for_one_node_or_one_digest(lab):
    first, second = nodes = lab.add_nodes(2)
    install(lab, require_approval=True)
    publish(nodes, "tool=2")
    assert_gated(lab, second, "AwaitingApproval", TOOL)
    output(lab.laptop.rota("approve", first.name))
    first.wait_until_updated()
    assert records.APPROVED not in first.labels | first.annotations
    assert "nodes that expect it: 1" in output(lab.laptop.rota("approve", f"--update={TOOL}"))
    second.wait_until_updated()
    publish([second], "tool=3")
    second.wait_for_reason("AwaitingApproval", "tool=3")


@pytest.mark.parametrize("stop", ["pause", "hold", "hold of the update"])
def test_an_operator_stops_the_cycle_before_the_install(lab, stop):
    node = lab.add_node()
    install(lab)
    lab.apps.slow_pod("slow", node.name)
    publish([node], "tool=2")
    lab.apps.wait_for_eviction("slow")
    words = {"pause": [], "hold": [node.name], "hold of the update": [f"--update={TOOL}"]}[stop]
    output(lab.laptop.rota(stop.split()[0], *words))
    assert_rolls_back(lab, node, "Paused" if stop == "pause" else "Held")
    assert not node.installs


def test_nothing_stops_an_install_that_has_begun_and_a_hang_keeps_its_slot(lab):
    node, other = lab.add_nodes(2)
    node.packages.on_installed = node.require_reboot
    install(lab, lock_ttl="8s", stall_after="2s", canary_soak="0")
    begin_install_that_hangs(node)
    publish([other], "tool=2")
    assert (
        "the install has stalled"
        in wait_for("the stall", lambda: node.events("Stalled"))[0]["note"]
    )
    stays("the slot is kept", lambda: lab.holders() == [node.name], seconds=8)

    assert f"have begun their install, and go on: {node.name}" in output(lab.laptop.rota("pause"))
    assert "too late for the install" in output(lab.laptop.rota("hold", node.name), status=1)
    node.cordon(False)
    node.wait_for_cordon()
    node.restart_agent()
    node.wait_for_reason("Installing")
    node.packages.hangs = False
    node.wait_until_updated(reboots=1)
    assert len(node.packages.installs) == 1 and node.bus.jobs.started.count("install") == 1
    assert node.verdict == "passed" and not other.installs


def test_an_install_outlasts_the_bus_and_the_flags(lab):
    node = lab.add_node()
    install(lab)
    begin_install_that_hangs(node)
    node.bus.jobs.denial = "org.freedesktop.DBus.Error.AccessDenied"
    reconfigure(lab, node)
    node.wait_for_reason("Installing", "the job is looked for again")
    assert node.cordoned
    node.bus.jobs.denial, node.packages.hangs = None, False
    node.wait_until_updated()


def test_after_a_power_cut_the_node_stays_cordoned_until_the_job_has_ended(lab):
    node = lab.add_node()
    install(lab)
    begin_install_that_hangs(node)
    node.reboot()
    wait_for("the repair", lambda: node.bus.jobs.started.count("install") == 2)
    stays("it is out", lambda: node.cordoned and lab.holders() == [node.name])
    node.packages.hangs = False
    node.wait_until_updated(reboots=1)
    assert node.verdict == "passed" and not node.requests


def test_a_failed_install_stays_cordoned_and_is_not_rebooted(lab):
    node, other = lab.add_nodes(2)
    install(lab, stall_after="1s")
    node.packages.outcome = "failed: E: the script has failed"
    node.packages.on_begin = node.require_reboot
    publish([node], "tool=2")
    node.wait_for_reason("Unhealthy", "E: the script has failed", f"restore {node.name}")
    node.restart_agent()
    stays("it stays out", lambda: node.cordoned and not node.requests)
    assert counted(lab) == [node.name] and not lab.holders() and len(node.packages.installs) == 1
    assert node.past_cycles[-1]["verdict"] == "failed" and not node.events("Stalled")
    publish([other], "tool=2")
    assert_gated(lab, other, "Halted", "the canary")

    node.sentinel.unlink()
    output(lab.laptop.rota("restore", node.name))
    node.wait_for_reason("Halted", "tool=2")
    assert not node.cordoned and node.verdict == node.past_cycles[-1]["verdict"] == "accepted"


def test_the_time_of_an_install_that_fails_counts_as_installing(lab):
    node = lab.add_node()
    install(lab)
    node.packages.outcome, node.packages.install_seconds = "failed: E: no", 2
    publish([node], "tool=2")
    node.wait_for_reason("Unhealthy")
    assert node.past_cycles[-1]["seconds"]["installing"] >= 2


def test_an_install_that_has_changed_nothing_is_rolled_back(lab):
    node = lab.add_node()
    install(lab, update_period="2s")
    node.packages.outcome = "untouched: the package manager is locked"
    publish([node], "tool=2")
    assert_rolls_back(lab, node, "BackingOff", "the package manager is locked", "tool=2")
    assert not counted(lab)


def test_pods_that_came_while_no_agent_ran_keep_the_install_from_beginning(lab):
    node = lab.add_node()
    install(lab)
    lab.apps.slow_pod("slow", node.name)
    publish([node], "tool=2")
    lab.apps.wait_for_eviction("slow")
    node.stop_agent()
    node.edit_record(records.CYCLE_RECORD, phase="installing", installBegan=records.timestamp())
    node.start_agent()
    assert_rolls_back(lab, node, "BackingOff", "it could not begin")
    assert not node.installs


def test_a_node_that_still_lacks_its_update_fails_until_it_has_it(lab):
    node = lab.add_node()
    install(lab)
    node.packages.has_effect = False
    publish([node], "tool=2")
    wait_for_verdict(node, "failed")
    assert "still finds what was to be installed: tool=2" in node.history["health"]["cause"]
    stays("it has failed", lambda: node.verdict == "failed" and len(node.installs) == 1)
    node.packages.installed = {"tool=2"}
    wait_for_verdict(node, "recovered")


def test_a_check_that_fails_drains_nothing_and_never_says_up_to_date(lab):
    node = lab.add_node()
    install(lab, require_approval=True)
    publish([node], "tool=2")
    node.wait_for_reason("AwaitingApproval")
    since = node.metric("rota_updates_pending_since_timestamp_seconds")
    node.packages.problem = "E: Failed to fetch"
    node.wait_for_reason("CheckFailed", "E: Failed to fetch")
    node.label({records.APPROVED: "true"})
    node.restart_agent()
    assert_gated(lab, node, "CheckFailed", "E: Failed to fetch")
    assert node.metric("rota_check_failed", check="updates") == 1
    assert node.metric("rota_pending_updates") == 1
    assert node.metric("rota_updates_pending_since_timestamp_seconds") == since > 0
    assert "the last check has failed" in output(node.rota("doctor"), status=1)
    node.packages.problem = ""
    node.wait_until_updated()


def test_what_was_installed_by_hand_meanwhile_costs_no_drain(lab):
    node = lab.add_node()
    install(lab)
    node.label({records.HOLD: "true"})
    publish([node], "tool=2")
    node.wait_for_reason("Held")
    reconfigure(lab, node, **QUICK | {"update_period": "1000h"})
    node.packages.installed = {"tool=2"}
    node.label({records.HOLD: None})
    node.wait_for_reason("NotRequired")
    assert "confirm" in node.bus.jobs.started
    assert_never_disturbed(lab, node)


@pytest.mark.parametrize(
    "line", ["Reading package lists...", "tool", "--force=yes", "tool=$(reboot)", "a=" + "1" * 300]
)
def test_a_line_that_is_not_name_and_version_is_refused(lab, line):
    node = lab.add_node()
    install(lab, update_preset="", update_check_command="check", update_command="flash")
    publish([node], "good=1", line)
    node.wait_for_reason("CheckFailed", "the check has printed", line[:40])
    assert_never_disturbed(lab, node)


def test_a_long_list_is_cut_on_the_node_and_whole_in_the_log(lab):
    node = lab.add_node()
    lines = [f"a-package-with-a-long-name-{number:04}=1:2.30.1-0+deb12u4" for number in range(400)]
    install(lab, require_approval=True)
    publish([node], *lines)
    digest = digest_of(*lines)
    node.wait_for_reason("AwaitingApproval", digest, lines[0], " more")
    assert set(lines) <= set(node.log.split()) and node.metric("rota_pending_updates") == 400

    assert lines[0] in row(output(lab.laptop.rota("status")), node.name)
    assert f"installs update {digest}: {lines[0]}" in output(lab.laptop.rota("plan"), status=1)
    for verb, status in (("status", 0), ("plan", 1)):
        (shown,) = json.loads(output(lab.laptop.rota(verb, "-o", "json"), status))["nodes"]
        assert (shown["update"]["digest"], shown["update"]["count"]) == (digest, 400)
        assert shown["update"]["packages"] == lines[:7]
    node.label({records.APPROVED: "true"})
    node.wait_until_updated()
    assert node.packages.installs[0].lines == lines


def test_many_updates_keep_the_node_within_its_sizes(lab):
    node = lab.add_node()
    lab.apps.daemonset("cni", nodes=1)
    install(lab, canary_soak="0", update_period="300ms")
    for run in range(1, 7):
        publish([node], *(f"a-package-with-a-long-name-{number}={run}" for number in range(30)))
        node.wait_until_updated(run)
    node.label({records.HOLD: "true"})
    publish([node], *(f"a-package-with-a-long-name-{number}=9" for number in range(30)))
    node.wait_for_reason("Held")
    node.packages.problem = "x" * 400
    node.wait_for_reason("CheckFailed")
    assert stored_bytes(node.get()) < 4096
    assert max(stored_bytes(version.item) for version in lab.timeline.nodes(node.name)) < 6144


def test_a_dry_run_tells_what_it_would_install(lab):
    node = lab.add_node()
    install(lab, dry_run=True)
    publish([node], "tool=2")
    assert_gated(lab, node, "DryRun", "install its update", "tool=2")
    assert not node.installs and not node.update


def test_doctor_warns_of_a_timer_that_installs_by_itself(lab):
    node = lab.add_node()
    install(lab)
    node.wait_for_reason("NotRequired")
    assert "no timer of the host installs by itself" in output(node.rota("doctor"))
    node.packages.timers = "apt-daily-upgrade.timer"
    assert "turn this off: apt-daily-upgrade.timer" in output(node.rota("doctor"), status=1)
