"""Reboots that cannot work, are refused or never come, and package managers still at work."""

import pytest

from cluster.checks import (
    assert_never_disturbed,
    assert_reboots_safely,
    assert_rolls_back,
    assert_waits,
    start_stuck_drain,
)
from lab import records, stays, wait_for
from lab.bus import Inhibitor


def test_without_logind_systemd_is_asked(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.remove_logind()
    lab.install()
    assert_reboots_safely(node)
    assert [request.method for request in node.requests] == ["systemd"]


def test_a_missing_reply_is_no_refusal(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.answers_reboot = node.obeys_reboot = False
    lab.install()
    wait_for("the request", lambda: node.requests)
    node.bus.close()  # As the bus does in a shutdown.

    stays("committed", lambda: node.cycle_record["phase"] == "rebooting" and node.cordoned)
    node.reboot()
    assert_reboots_safely(node)


def test_a_reboot_already_under_way_is_no_refusal(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.refusal = "org.freedesktop.login1.OperationInProgress"
    lab.install()
    wait_for("the request", lambda: node.bus.refused)
    stays("committed", lambda: node.cycle_record.get("phase") == "rebooting" and node.cordoned)


def test_a_reboot_command_alone_implies_the_method_and_keeps_its_words(lab):
    node = lab.add_node(needs_reboot=True)
    node.host.add_command("restart", 'printf "%s|" "$@" > /var/lib/words; systemctl reboot')
    lab.install(reboot_command="restart now 'for updates' ';'")
    assert_reboots_safely(node)
    assert (node.host.disk / "words").read_text() == "now|for updates|;|"


def test_no_drain_while_logind_would_refuse(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.can_reboot = "challenge"
    lab.install()
    assert_waits(lab, node, "Blocked", "logind")
    node.bus.can_reboot = "yes"
    assert_reboots_safely(node)


def test_no_drain_without_a_bus(lab):
    node = lab.add_node(needs_reboot=True)
    (node.host.run / "dbus/system_bus_socket").unlink()
    lab.install()
    assert_waits(lab, node, "Blocked", "bus")


def test_no_drain_while_the_reboot_command_is_missing(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(reboot_command="restart")
    assert_waits(lab, node, "Blocked", "restart")
    node.host.add_command("restart", "systemctl reboot")
    assert_reboots_safely(node)


@pytest.mark.parametrize("method", ["signal", "command"])
def test_no_drain_when_pid_1_is_the_agent_itself(lab, method):
    node = lab.add_node(needs_reboot=True)
    items = lab.render(reboot_method=method)
    (daemonset,) = (item for item in items if item["kind"] == "DaemonSet")
    del daemonset["spec"]["template"]["spec"]["hostPID"]
    lab.apply(items)
    assert_waits(lab, node, "Blocked", "hostPID")


def test_no_drain_without_the_permission_to_evict(lab):
    node = lab.add_node(needs_reboot=True)
    items = lab.render()
    (role,) = (item for item in items if item["kind"] == "ClusterRole")
    rules = role["rules"]
    role["rules"] = [rule for rule in rules if "pods/eviction" not in rule["resources"]]
    lab.apply(items)
    assert_waits(lab, node, "Blocked", "pods/eviction")

    path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{role['metadata']['name']}"
    lab.api.patch(path, {"rules": rules})
    assert_reboots_safely(node)


def fail_drain(lab, node):
    lab.apps.guarded_pod("db", node.name)
    return {"drain_timeout": "2s"}


def refuse_by_logind(lab, node):
    node.bus.refusal = "org.freedesktop.DBus.Error.AccessDenied"
    return {}


def refuse_by_command(lab, node):
    node.host.add_command("systemctl", "exit 1")
    return {"reboot_method": "command"}


def never_reboot(lab, node):
    node.obeys_reboot = False
    return {"reboot_timeout": "8s"}


@pytest.mark.slow
@pytest.mark.parametrize("failure", [fail_drain, refuse_by_logind, refuse_by_command, never_reboot])
def test_a_failed_cycle_backs_off_across_restarts_and_lets_others_go(lab, failure):
    failing, other = lab.add_node(needs_reboot=True), lab.add_node()
    lab.install(**failure(lab, failing))
    assert_rolls_back(lab, failing, "BackingOff")
    history = failing.history
    assert history["failedCycles"] == 1 and history["lastRollback"]
    assert 20 < records.seconds_until(history["nextTry"]) <= 80

    failing.restart_agent()
    other.require_reboot()
    assert_reboots_safely(other)
    assert failing.reason == "BackingOff" and lab.timeline.cordons(failing.name) == 1


@pytest.mark.parametrize(
    ("name", "queued", "words"),
    [
        ("ScheduledShutdown", ("reboot", 4_102_444_800_000_000), "reboot for 2100-01-01"),
        ("PreparingForShutdown", True, "an inhibitor may delay"),
        ("SystemState", "stopping", "shutting the host down"),
    ],
)
def test_a_reboot_that_is_queued_keeps_the_slot_until_it_is_cancelled(lab, name, queued, words):
    node, other = lab.add_node(needs_reboot=True), lab.add_node()
    node.obeys_reboot = False
    signature, _ = nothing = node.bus.properties[name]
    node.bus.properties[name] = (signature, queued)
    lab.install(reboot_timeout="2s")
    node.wait_for_reason("Rebooting", "keeps its slot", words)
    other.require_reboot()
    assert_waits(lab, other, "WaitingForLock")
    assert node.cordoned

    node.bus.properties[name] = nothing
    assert_rolls_back(lab, node, "BackingOff", "did not reboot")


@pytest.mark.parametrize("end", ["the reboot", "a restore"])
def test_a_command_that_may_have_left_a_timer_keeps_the_slot_until(lab, end):
    node = lab.add_node(needs_reboot=True)
    node.host.add_command("reboot-later", "true")
    lab.install(reboot_command="reboot-later", reboot_timeout="2s")
    node.wait_for_reason("Rebooting", "keeps its slot", "cannot see", f"restore {node.name}")
    assert node.cordoned and lab.holders() == [node.name]

    if end == "the reboot":
        node.reboot()
    else:
        node.sentinel.unlink()
        assert lab.laptop.rota("restore", node.name).returncode == 0
    node.wait_for_reason("NotRequired")
    node.wait_until_done(reboots=int(end == "the reboot"))
    assert not node.cordoned


@pytest.mark.parametrize(("failures", "minutes"), [(1, 2), (4, 16), (40, 360)])
def test_the_back_off_doubles_up_to_six_hours(lab, failures, minutes):
    node = lab.add_node(needs_reboot=True)
    node.edit_record(records.HISTORY, failedCycles=failures, nextTry=records.timestamp(seconds=3))
    lab.install(**refuse_by_logind(lab, node))

    wait_for("another failure", lambda: node.history["failedCycles"] == failures + 1)
    assert records.seconds_until(node.history["nextTry"]) / 60 == pytest.approx(minutes, rel=0.25)


def test_a_reboot_forgets_earlier_failures(lab):
    node = lab.add_node(needs_reboot=True)
    node.edit_record(records.HISTORY, failedCycles=4, nextTry=records.timestamp(seconds=-1))
    lab.install()
    assert_reboots_safely(node)
    assert not node.history.get("failedCycles")
    assert -60 < records.seconds_until(node.history["lastReboot"]) < 2


def test_restarted_in_the_same_boot_it_asks_again_twice_at_most(lab):
    node = lab.add_node(needs_reboot=True)
    node.obeys_reboot = False
    lab.install()
    for count in (1, 2, 3):
        wait_for(f"request {count}", lambda count=count: len(node.requests) == count)
        node.restart_agent()

    stays("three requests", lambda: len(node.requests) == 3)
    assert node.cordoned and lab.holders() == [node.name]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["systemd", "signal"])
def test_roots_inhibitor_holds_the_node_back_before_the_cordon(lab, method):
    node = lab.add_node(needs_reboot=True)
    harmless = [Inhibitor(what="sleep", who="lid"), Inhibitor(who="kubelet", mode="delay")]
    node.bus.inhibitors = [*harmless, Inhibitor(what="sleep:shutdown", who="dpkg")]
    lab.install(reboot_method=method)

    node.wait_for_log("dpkg")
    message = assert_waits(lab, node, "Blocked", "dpkg")
    assert message.startswith("shutdown is inhibited by dpkg (")
    node.bus.inhibitors = harmless
    assert_reboots_safely(node)


@pytest.mark.slow
def test_an_inhibitor_taken_during_the_drain_holds_back_the_commit(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    node.bus.inhibitors = [Inhibitor(who="dpkg")]
    lab.apps.remove_pod("slow")

    node.wait_for_log("dpkg")
    stays("not committed", lambda: not node.requests and node.cycle_record["phase"] == "draining")
    node.bus.inhibitors = []
    assert_reboots_safely(node)


@pytest.mark.slow
def test_an_inhibitor_taken_while_the_last_hook_runs_holds_back_the_commit(lab, receiver):
    node = lab.add_node(needs_reboot=True)

    def inhibit(delivery):
        node.bus.inhibitors = [Inhibitor(who="dpkg")]
        return 200, b""

    receiver.answer = inhibit
    lab.install(pre_reboot_hook=receiver.url)
    node.wait_for_reason("Draining", "dpkg")
    assert not node.requests
    node.bus.inhibitors = []
    assert_reboots_safely(node)


def test_a_node_whose_kubelet_reports_another_boot_waits(lab):
    node = lab.add_node()
    node.set_reports_boot(False)
    node.reboot()
    node.require_reboot()
    lab.install()
    node.wait_for_reason("Blocked", "boot")
    assert_never_disturbed(lab, node)
    node.set_reports_boot(True)
    node.wait_until_done(reboots=2)
