"""The account of each cycle: on the Node, in the log, in an Event, and from `rota history`."""

import csv
import json

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, output, row
from lab import records, wait_for


def history(lab, *args):
    return json.loads(output(lab.laptop.rota("history", "-o", "json", *args)))["cycles"]


def test_a_reboot_is_accounted_for_in_three_places(lab):
    node = lab.add_node()
    node.boot_seconds = 2
    (node.host.run / "reboot-required.pkgs").write_text("linux-image\nlibc6\n")
    lab.install(drain_delay="2s", lock_release_delay="2s")
    node.require_reboot()
    assert_reboots_safely(node)
    node.wait_for_reason("NotRequired")

    (stored,) = node.past_cycles
    (event,) = wait_for("the closing Event", lambda: node.events("CycleEnded"))
    assert json.loads(event["note"]) == stored and event["note"] in node.log

    (cycle,) = history(lab)
    assert (cycle["node"], cycle["verdict"]) == (node.name, "passed")
    assert (cycle["kernelBefore"], cycle["kernelAfter"]) == ("6.1.0", "6.1.1")
    assert cycle["why"] == "packages: linux-image, libc6"
    assert cycle["needed"] <= cycle["started"] < cycle["ended"]
    phases = [
        cycle[f"{phase}Seconds"] for phase in ("draining", "rebooting", "cooling", "restoring")
    ]
    length = records.seconds_until(cycle["ended"]) - records.seconds_until(cycle["started"])
    assert min(phases[:3]) >= 1 and sum(phases) == round(length)
    assert {"passed", "6.1.0", "6.1.1"} < set(row(output(node.rota("history")), node.name).split())


@pytest.mark.slow
def test_rollbacks_failures_and_a_node_that_is_down_show_too(lab):
    stuck, broken, down = lab.add_nodes(3)
    lab.apps.guarded_pod("db", stuck.name)
    lab.apps.daemonset("network", 3)
    broken.update_breaks = {"network"}
    lab.install(drain_timeout="1s", daemonset_ready_timeout="2s")
    stuck.require_reboot()
    assert_rolls_back(lab, stuck, "BackingOff")
    broken.require_reboot()
    broken.wait_for_reason("Unhealthy")
    down.go_down_for_reboot()

    first, second, third = history(lab)
    assert first["verdict"] == "rolled-back" and "db" in first["cause"] and not first["kernelAfter"]
    assert second["verdict"] == "failed" and "network" in second["cause"]
    assert (third["node"], third["verdict"], third["ended"]) == (down.name, "pending", None)

    broken.set_app_ready("network", True)
    wait_for("the recovery", lambda: broken.verdict == "recovered")
    assert history(lab, broken.name) == [second | {"verdict": "recovered"}]


def test_the_node_keeps_two_kib_and_drops_rollbacks_first(lab):
    node = lab.add_node()
    old = [
        {
            "started": f"2020-01-0{day}T00:00:00Z",
            "ended": f"2020-01-0{day}T01:00:00Z",
            "why": "x" * 200,
        }
        | {"verdict": "passed" if day < 3 else "rolled-back"}
        for day in range(1, 8)
    ]
    node.edit_record(records.HISTORY, cycles=[*old, "no cycle"])
    lab.install()
    node.require_reboot()
    assert_reboots_safely(node)

    kept = node.past_cycles
    assert len(json.dumps(kept, separators=(",", ":"))) <= 2048
    assert [cycle["started"][9] for cycle in kept[:3]] == ["1", "2", "5"]
    assert len(history(lab, "--since=1d")) == 1
    assert len(history(lab, "--since", "2020-01-06")) == 3


def test_csv_has_the_fields_of_json_and_no_formula(lab):
    node = lab.add_node()
    texts = ["=1+1", ' @SUM(A1),"x"', "a;-2", "+cmd\n|", "plain"]
    cycles = [
        {
            "started": f"2020-01-0{day}T00:00:00Z",
            "verdict": "passed",
            "why": text,
            "kernelAfter": "=2",
        }
        for day, text in enumerate(texts, 1)
    ]
    node.edit_record(records.HISTORY, cycles=cycles)

    rows = list(csv.DictReader(output(lab.laptop.rota("history", "-o", "csv")).splitlines()))
    assert list(rows[0]) == list(history(lab)[0])
    assert [each["why"] for each in rows] == [
        "'=1+1",
        ' \'@SUM(A1),"x"',
        "a;'-2",
        "'+cmd |",
        "plain",
    ]
    assert rows[0]["kernelAfter"] == "'=2" and history(lab)[0]["why"] == "=1+1"
