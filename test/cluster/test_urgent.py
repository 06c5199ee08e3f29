"""Urgent requests, waiting for their result, and steering that ends by itself."""

import json

import pytest

from cluster.checks import Noon, assert_gated, assert_reboots_safely, line_up, output, row, unpause
from lab import records, stays, wait_for


def test_an_urgent_request_ignores_the_window_and_a_freeze_and_keeps_the_concurrency(lab):
    *exposed, other = (lab.add_node(labels={"exposed": str(n < 2).lower()}) for n in range(3))
    noon = Noon()
    lab.install(**noon.closed(), freeze=[f"{noon.after():%Y-%m-%d}"])
    other.require_reboot()

    done = lab.laptop.rota(
        "request", "-l", "exposed=true", "--now", "--reason", "flaw 100%s", "--wait=2m"
    )
    assert "[2/2]" in output(done) and "every node has passed" in done.stdout
    assert [node.verdict for node in exposed] == ["passed", "passed"]
    assert_reboots_safely(*exposed)
    assert max(len(records.holders(version.item)) for version in lab.timeline.daemonsets()) == 1
    assert exposed[0].past_cycles[0]["why"] == "urgent request: flaw 100%s"
    assert records.REQUESTED not in exposed[0].annotations
    assert_gated(lab, other, "OutsideWindow")


def test_wait_does_not_speak_of_a_window_that_the_request_ignores(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(**Noon().closed())
    node.wait_for_reason("OutsideWindow")
    node.stop_agent()

    progress = output(lab.laptop.rota("request", node.name, "--now", "--wait=1s"), 1)
    assert "waiting for its agent to see the request" in progress and "window" not in progress


def test_it_goes_before_a_higher_priority(lab):
    first = lab.add_node(labels={records.PRIORITY: "9"})
    urgent = lab.add_node(labels={"node-role.kubernetes.io/control-plane": ""})
    line_up(lab, [first, urgent])
    output(lab.laptop.rota("request", "--now", urgent.name))
    assert records.seconds_until(
        urgent.annotations[records.REQUESTED].split("=")[1]
    ) == pytest.approx(86400, abs=120)
    wait_for("the urgent ticket", lambda: urgent.ticket.get("urgent"))

    unpause(lab)
    assert_reboots_safely(first, urgent)
    assert lab.reboot_order() == [urgent.name, first.name]


def test_it_overrides_no_pause_hold_halt_or_budget(lab):
    node = lab.add_node(labels={records.HOLD: "true"})
    lab.apps.guarded_pod("db", node.name)
    halt = json.dumps(
        {"v": 1, "haltedAt": "2026-01-01T00:00:00Z", "nodes": {}}, separators=(",", ":")
    )
    lab.install(
        {"dsAnnotations": {records.PAUSED: "yes", records.FAILED_NODES: halt}}, **Noon().closed()
    )

    done = lab.laptop.rota("request", "--now", node.name, "--wait=2s")
    assert done.returncode == 1 and node.name in done.stderr
    assert_gated(lab, node, "Paused")
    unpause(lab)
    assert_gated(lab, node, "Held")
    node.label({records.HOLD: None})
    assert_gated(lab, node, "Halted")
    lab.annotate({records.FAILED_NODES: None})
    node.wait_for_reason("Draining", "budget")
    assert not node.requests


@pytest.mark.parametrize("asked_before", [False, True])
def test_it_expires(lab, asked_before):
    node = lab.add_node(labels={records.HOLD: "true"})
    lab.install(**Noon().closed(), period="24h")
    if asked_before:
        output(lab.laptop.rota("request", node.name))
    output(lab.laptop.rota("request", "--now", "--for=4s", node.name))

    node.wait_for_reason("Held", "urgent request")
    wait_for("its end", lambda: "urgent" not in node.condition["message"])
    node.label({records.HOLD: None})
    assert_gated(lab, node, "OutsideWindow" if asked_before else "NotRequired")


def test_an_agents_token_cannot_make_or_prolong_one(lab):
    node = lab.add_node(labels={records.HOLD: "true"})
    lab.install()
    lab.expects_denials = True
    assert "may not change" in node.rota("request", "--now", node.name).stderr
    assert records.REQUESTED not in node.annotations

    output(lab.laptop.rota("request", "--now", node.name))
    value = node.annotations[records.REQUESTED]
    assert node.rota("request", "--now", "--for=7d", node.name).returncode == 1
    assert node.annotations[records.REQUESTED] == value
    output(lab.laptop.rota("request", "--cancel", node.name))
    assert records.REQUESTED not in node.annotations


def test_wait_fails_and_names_a_node_that_does_not_pass(lab):
    good, bad = lab.add_nodes(2)
    lab.apps.daemonset("network", 2)
    bad.update_breaks = {"network"}
    lab.install(daemonset_ready_timeout="3s")

    done = lab.laptop.rota("request", good.name, bad.name, "--wait=2m")
    assert f"{good.name}: passed" in output(done, 1) and f"{bad.name}: failed" in done.stdout
    assert done.stderr.strip().endswith(f"have not passed: {bad.name}")


@pytest.mark.parametrize("verb", ["hold", "pause"])
def test_a_hold_or_a_pause_ends_by_itself(lab, verb):
    node = lab.add_node()
    lab.install(period="24h")
    node.wait_for_reason("NotRequired")
    names = [node.name] if verb == "hold" else []
    output(lab.laptop.rota(verb, *names, "--reason", "disk swap", "--for", "5s"))
    value = node.annotations[records.HOLD] if names else lab.annotations()[records.PAUSED]
    node.annotate({records.REQUESTED: "true"})

    node.wait_for_reason("Held" if names else "Paused", "until", "disk swap")
    assert_reboots_safely(node)
    ended = records.seconds_until(value.split("=")[1])
    assert records.seconds_until(node.past_cycles[0]["started"]) > ended - 1
    assert "disk swap" not in output(lab.laptop.rota("status"))


def test_a_hold_with_no_end_outlasts_one_with_an_end(lab):
    node = lab.add_node(labels={records.HOLD: "true"}, needs_reboot=True)
    node.annotate({records.HOLD: "old until=2020-01-01T00:00:00Z"})
    lab.install()
    assert_gated(lab, node, "Held")


@pytest.mark.slow
def test_every_verb_takes_a_selector_and_a_typo_changes_no_node(lab):
    *web, other = (lab.add_node(labels={"role": role}) for role in ("web", "web", "db"))
    lab.install(require_approval=True)

    def rota(*args, status=0):
        return output(lab.laptop.rota(*args), status)

    rota("hold", web[0].name, "typo", status=1)
    rota("hold", "-l", "role=typo", status=1)
    assert records.HOLD not in web[0].labels
    for verb in ("hold", "approve", "resume", "restore"):
        rota(verb, "-l", "role=web")
    table = rota("status")
    assert all("(held) (approved)" in row(table, node.name) for node in web)
    assert "held" not in row(table, other.name)

    rota("request", "--selector=role in (web)")
    rota("unhold", "-lrole=web")
    assert_reboots_safely(*web)
    stays("the other is left alone", lambda: other.reason == "NotRequired", seconds=0.5)


def test_an_old_node_reboots_once_through_the_usual_gates(lab):
    old, young = lab.add_node(labels={records.HOLD: "true"}), lab.add_node()
    old.host.extra_uptime = 3001 * 86400
    lab.install(max_uptime="3000d")
    assert_gated(lab, old, "Held", "--max-uptime")

    old.label({records.HOLD: None})
    assert_reboots_safely(old)
    assert old.past_cycles[0]["why"] == "uptime over --max-uptime"
    old.wait_for_reason("NotRequired")
    assert_gated(lab, young, "NotRequired")
