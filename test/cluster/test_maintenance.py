"""A node is taken out in its turn, is an operator's for as long as they like, and comes back."""

import json
import re
from pathlib import Path

import pytest

from cluster.checks import (
    Noon,
    appearance,
    assert_gated,
    assert_reboots_safely,
    counted,
    hand_back,
    install_idle,
    lifecycle,
    output,
    row,
    start_stuck_drain,
    take_out,
    wait_for_verdict,
)
from lab import records, released, stays, wait_for

MANUAL = Path(__file__).resolve().parents[2] / "docs/maintenance.md"
HOOKS = ("pre_drain", "pre_reboot", "verify", "post_reboot", "rollback")


def ask(node, reason="disk swap"):
    node.annotate({records.MAINTENANCE: reason})


def is_out(lab, node):
    return node.cordoned and node.name in lab.holders() and not node.requests


def wait_until_as_before(lab, node, before):
    wait_for("the node to be as it was", lambda: appearance(node) == before and not lifecycle(node))
    wait_for("its slot to be free", lambda: node.name not in lab.holders())


def test_a_node_is_drained_outside_its_window_and_handed_back_with_no_boot(lab, receiver):
    node, _ = lab.add_nodes(2)
    lab.apps.daemonset("cni", nodes=2)
    lab.apps.deployment("web", 2)
    hooks = {f"{hook}_hook": receiver.url for hook in HOOKS}
    install_idle(lab, **Noon().closed(), **hooks, pre_reboot_node_labels=["lb=off"])
    before = appearance(node)

    take_out(lab, node)
    assert is_out(lab, node) and not node.pods() and node.cycle_record["v"] == 2
    assert node.condition["status"] == "False" and "disk swap" in node.condition["message"]
    assert lifecycle(node) == {"MaintenancePlanned", "Drained", "MaintenanceInProgress"}
    assert node.metric("rota_maintenance_since_timestamp_seconds") > 0

    hand_back(lab, node)
    wait_until_as_before(lab, node, before)
    assert node.verdict == "passed" and not node.requests and "lastReboot" not in node.history
    calls = [(call["hook"], call["purpose"]) for call in map(json.loads, receiver.texts())]
    assert calls == [(hook.replace("_", "-"), "maintenance") for hook in HOOKS[:-1]]
    (cycle,) = json.loads(output(lab.laptop.rota("history", "-o", "json")))["cycles"]
    assert (cycle["purpose"], cycle["why"]) == ("maintenance", "maintenance: disk swap")
    assert node.events("Maintenance") and not node.events("RolloutStarted")


@pytest.mark.slow
def test_it_stays_out_through_boots_restarts_a_pause_and_its_ttl(lab):
    node, waiter = lab.add_nodes(2)
    install_idle(lab, lock_ttl="6s", stall_after="1s", max_failed_nodes=0)
    take_out(lab, node)
    node.require_reboot()
    waiter.require_reboot()
    waiter.wait_for_reason("WaitingForLock")

    node.restart_agent()
    assert "in maintenance, and stay so: n1" in output(lab.laptop.rota("pause"))
    node.reboot()
    node.wait_until_serving()
    output(lab.laptop.rota("unpause"))
    node.cordon(False)
    node.wait_for_cordon()
    node.shut_down()
    node.set_ready(False)
    stays("out", lambda: is_out(lab, node) and not waiter.in_cycle and not counted(lab), seconds=20)
    status = row(output(lab.laptop.rota("status")), node.name)
    assert "Maintenance" in status and "out since" in status and "disk swap" in status
    assert not [each for each in node.events("Stalled") if "return" in each["note"]]

    done = lab.laptop.rota("uncordon", node.name, "--wait=1s")
    assert done.returncode == 1 and "waiting for the machine" in done.stdout
    assert "handed back" in row(output(lab.laptop.rota("status")), node.name)
    assert is_out(lab, node)
    node.boot()
    node.set_ready(True)
    hand_back(lab, node)
    assert node.verdict == "passed" and not node.requests
    wait_for("the waiter's turn", lambda: waiter.requests)


def test_uncordon_cancels_a_drain_that_has_not_finished(lab, receiver):
    node = lab.add_node()
    lab.apps.guarded_pod("db", node.name)
    install_idle(lab, rollback_hook=receiver.url, drain_timeout="0")
    before = appearance(node)

    done = lab.laptop.rota("drain", node.name, "--wait=2s")
    assert done.returncode == 1 and "will still be drained" in done.stderr
    node.wait_for_cordon()
    hand_back(lab, node)

    wait_until_as_before(lab, node, before)
    assert node.pods() == ["db"] and node.past_cycles[-1]["verdict"] == "rolled-back"
    assert [json.loads(text)["purpose"] for text in receiver.texts()] == ["maintenance"]


@pytest.mark.parametrize(
    "setting",
    [{"skip_drain": True}, {"force_reboot": True, "drain_timeout": "1s"}],
    ids=["skip-drain", "force-reboot"],
)
def test_no_setting_hands_over_a_node_that_is_not_drained(lab, setting):
    node = lab.add_node()
    lab.apps.slow_pod("slow", node.name)
    install_idle(lab, **setting)
    ask(node)

    lab.apps.wait_for_eviction("slow")
    stays("not handed over", lambda: node.labels.get(records.CYCLE) != "maintenance")


@pytest.mark.parametrize(
    ("reason", "setting", "key"),
    [
        ("Held", {}, records.HOLD),
        ("AwaitingApproval", {"require_approval": True}, records.APPROVED),
    ],
)
def test_an_operators_gates_apply(lab, reason, setting, key):
    node = lab.add_node(labels={key: "true"} if reason == "Held" else {})
    install_idle(lab, **setting)
    ask(node)
    assert_gated(lab, node, reason, "maintenance: disk swap")

    node.label({key: None if reason == "Held" else "true"})
    node.wait_for_reason("Maintenance")
    hand_back(lab, node)
    assert key not in node.labels


def test_what_only_keeps_a_reboot_from_working_keeps_no_node_from_maintenance(lab):
    node = lab.add_node()
    node.bus.can_reboot = "no"
    lab.install()
    node.wait_for_reason("CheckFailed")
    take_out(lab, node)


def test_a_reboot_that_has_not_been_asked_for_gives_way(lab):
    node = lab.add_node()
    install_idle(lab)
    start_stuck_drain(lab, node)
    ask(node)
    wait_for("the other purpose", lambda: node.cycle_record.get("purpose") == "maintenance")
    lab.apps.remove_pod("slow")
    node.wait_for_reason("Maintenance")
    assert not node.requests

    ask(node, None)
    assert_reboots_safely(node)


def test_a_node_that_comes_back_broken_fails(lab):
    node = lab.add_node()
    lab.apps.daemonset("cni", nodes=1)
    install_idle(lab, daemonset_ready_timeout="1s")
    take_out(lab, node)
    node.set_app_ready("cni", False)

    done = lab.laptop.rota("uncordon", node.name, "--wait=50s")
    assert done.returncode == 1 and "failed: " in done.stdout and "/cni-" in done.stdout
    node.wait_for_reason("Unhealthy", "its last maintenance")
    assert counted(lab) == [node.name]


def test_a_node_is_not_uncordoned_while_its_shutdown_is_queued(lab):
    node = lab.add_node()
    install_idle(lab)
    take_out(lab, node)
    node.bus.properties["PreparingForShutdown"] = ("b", True)
    ask(node, None)
    node.wait_for_reason("Restoring", "stays cordoned")

    node.shut_down()
    node.bus.properties["PreparingForShutdown"] = ("b", False)
    node.boot()
    wait_for_verdict(node, "passed")


@pytest.mark.slow
def test_deleting_the_node_frees_its_slot_and_fails_nobody(lab):
    node, waiter = lab.add_nodes(2)
    install_idle(lab, max_failed_nodes=0)
    take_out(lab, node)
    waiter.require_reboot()
    waiter.wait_for_reason("WaitingForLock")

    node.delete()
    assert_reboots_safely(waiter)
    assert not counted(lab) and not lab.holders()


def test_the_plan_drains_a_node_for_maintenance_in_spite_of_skip_drain(lab):
    node = lab.add_node()
    lab.apps.guarded_pod("db", node.name)
    lab.install({"dsAnnotations": {records.PAUSED: "yes"}}, skip_drain=True)
    node.wait_for_reason("NotRequired")
    assert "/db" not in output(lab.laptop.rota("plan", "--all"))
    node.annotate({records.MAINTENANCE: "disk swap"})
    assert "/db" in output(lab.laptop.rota("plan"), 1)


@pytest.mark.slow
def test_selected_nodes_go_in_turn_and_the_plan_shows_it(lab):
    first, second = nodes = lab.add_nodes(2, labels={"rack": "7"})
    other = lab.add_node()
    install_idle(lab)
    output(lab.laptop.rota("drain", "-l", "rack=7", "--reason=firmware"))
    out = lab.wait_for_one("the first", lambda node: node.reason == "Maintenance")
    following = second if out is first else first
    following.wait_for_reason("WaitingForLock", "maintenance: firmware")

    planned = json.loads(output(lab.laptop.rota("plan", "--all", "-o", "json"), 1))["nodes"]
    assert [(each["name"], each["purpose"]) for each in planned] == [
        (out.name, "maintenance"),
        (following.name, "maintenance"),
        (other.name, "reboot"),
    ]
    assert "keeps its slot for maintenance" in planned[-1]["obstacles"][0]["message"]

    hand_back(lab, out)
    following.wait_for_reason("Maintenance")
    output(lab.laptop.rota("uncordon", "-l", "rack=7", "--wait=50s"))
    assert [node.verdict for node in nodes] == ["passed"] * 2 and lab.timeline.most_cordoned() == 1


@pytest.mark.slow
def test_with_room_to_spare_a_rollout_goes_on_beside_it_and_still_has_its_canary(lab):
    out, passed, rebooting = lab.add_nodes(3)
    install_idle(lab, concurrency=2, canary_soak="1s")
    rebooting.label({records.HOLD: "true"})
    rebooting.require_reboot()
    rebooting.wait_for_reason("Held")
    take_out(lab, passed)
    passed.reboot()
    hand_back(lab, passed)
    take_out(lab, out)

    rebooting.label({records.HOLD: None})
    assert_reboots_safely(rebooting)
    assert rebooting.past_cycles[-1]["canary"] and "canary" not in passed.past_cycles[-1]
    assert is_out(lab, out)


@pytest.mark.slow
def test_the_manuals_loop_flashes_a_fleet_and_stops_at_a_failure(lab):
    nodes = lab.add_nodes(3, labels={"rack": "7"})
    lab.apps.deployment("web", 3)
    install_idle(lab)
    (loop,) = re.findall(r"^for node in .*?^done$", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    flash = lab.laptop.home / "flash"
    flash.write_text(
        '#!/bin/sh\nkubectl get pods -A --field-selector "spec.nodeName=$1" -l app=web >"$1"\n'
        '[ "$1" != n2 ]\n'
    )
    flash.chmod(0o755)

    done = lab.laptop.sh(f"cd /home; {loop}")
    flashed = [(lab.laptop.home / node.name) for node in nodes]
    assert [file.read_text() for file in flashed if file.exists()] == ["", ""], done
    assert [node.verdict for node in nodes] == ["passed", None, None]
    assert [node.cordoned for node in nodes] == [False, True, False]


def test_the_manuals_way_without_the_plugin(lab):
    node = lab.add_node("db-1")
    lab.apps.pod("db", node.name)
    install_idle(lab)
    begin, wait, end = re.findall(
        r"^kubectl (?:annotate|wait) .*", MANUAL.read_text(), re.MULTILINE
    )

    output(lab.laptop.sh(f"{begin} && {wait}"))
    assert is_out(lab, node) and not node.pods()
    output(lab.laptop.sh(end))
    wait_for_verdict(node, "passed")


def test_a_value_that_is_not_understood_neither_begins_nor_ends_it(lab):
    node = lab.add_node()
    install_idle(lab)
    unclear = "disk swap until=2020-01-01T00:00:00Z"
    ask(node, unclear)
    assert_gated(lab, node, "NotRequired", "has an end, which this key does not take")

    take_out(lab, node)
    ask(node, unclear)
    node.wait_for_reason("Maintenance", "has an end")
    ask(node, "false")
    wait_for_verdict(node, "passed")


def test_an_agent_can_neither_begin_nor_end_it(lab):
    node = lab.add_node()
    lab.expects_denials = True
    install_idle(lab)
    assert records.MAINTENANCE in node.rota("drain", node.name).stderr
    take_out(lab, node)
    assert records.MAINTENANCE in node.rota("uncordon", node.name).stderr
    assert is_out(lab, node)


def test_restore_ends_it_for_a_node_whose_agent_is_gone(lab):
    node = lab.add_node()
    install_idle(lab)
    before = appearance(node)
    take_out(lab, node)
    node.stop_agent()
    done = lab.laptop.rota("pause", "--wait=1s")
    assert done.returncode == 1 and "kubectl rota uncordon NODE" in done.stderr

    output(lab.laptop.rota("restore", node.name))
    wait_until_as_before(lab, node, before)


@pytest.mark.slow
def test_agents_of_the_last_release_leave_it_alone_and_count_it(lab):
    if reason := released.why_unavailable():
        pytest.skip(reason)
    node, waiter = nodes = lab.add_nodes(2)
    install_idle(lab, lock_ttl="5s", max_failed_nodes=0)
    take_out(lab, node)
    for each in nodes:
        each.binary = released.build().agent
        each.restart_agent()
    node.reboot()
    for each in nodes:
        each.require_reboot()

    node.wait_for_reason("Blocked", "newer version")
    waiter.wait_for_reason("WaitingForLock")
    stays("out", lambda: is_out(lab, node) and not waiter.in_cycle and not counted(lab), seconds=12)
    ask(node, None)
    lab.set_lock(None)
    waiter.wait_for_reason("WaitingForLock", node.name)
    assert node.cordoned and not node.requests and not waiter.in_cycle

    node.sentinel.unlink()
    node.binary = None
    node.restart_agent()
    wait_for_verdict(node, "passed")
