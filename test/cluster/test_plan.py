"""`rota plan`: what it says, and that it comes true."""

import json
from datetime import datetime, timedelta

import pytest

from cluster.checks import (
    Noon,
    assert_reboots_safely,
    evictions,
    install_idle,
    line_up,
    output,
    plan,
    unpause,
)
from lab import records, wait_for

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


def by_name(planned):
    return {node["name"]: node for node in planned["nodes"]}


def when(text):
    return datetime.fromisoformat(text)


def with_past_cycle(node, draining, rebooting):
    seconds = {"draining": draining, "rebooting": rebooting, "restoring": 0, "cooling": 0}
    started = when("2020-01-01T00:00:00Z")
    ended = started + timedelta(seconds=draining + rebooting)
    times = {"started": started.isoformat(), "ended": ended.isoformat()}
    node.edit_record(records.HISTORY, cycles=[{**times, "verdict": "passed", "seconds": seconds}])


@pytest.mark.slow
def test_the_plan_comes_true_and_changes_nothing(lab):
    master = lab.add_node("a-master", labels=CONTROL_PLANE)
    storage = lab.add_node("b-storage", labels={"role": "storage"})
    late, early, urgent = (lab.add_node(name) for name in ("c-late", "d-early", "e-urgent"))
    idle = lab.add_node("f-idle")
    for node in (early, early, storage):
        lab.apps.pod(f"pod-{len(node.pods())}-{node.name}", node.name)
    pool = {
        "name": "storage",
        "nodeSelector": {"role": "storage"},
        "configuration": {"priority": 5},
    }
    line_up(lab, [master, early, late, storage], {"pools": [pool]})
    output(lab.laptop.rota("request", "--now", urgent.name))
    urgent.wait_for_reason("Paused")

    planned = plan(lab)
    order = [node["name"] for node in planned["nodes"]]
    assert order == [node.name for node in (urgent, storage, early, late, master)]
    assert [
        node["name"] for node in json.loads(output(idle.rota("plan", "-ojson")))["nodes"]
    ] == order
    assert [node["pool"] for node in planned["nodes"]][:3] == ["default", "storage", "default"]
    assert not [v for v in lab.timeline.daemonsets() if records.holders(v.item)] and not evictions(
        lab
    )

    unpause(lab)
    assert_reboots_safely(master, storage, late, early, urgent)
    assert lab.reboot_order() == order
    moved = {request.uri.split("/")[-2] for request in evictions(lab)}
    assert {pod.split("/")[1] for node in planned["nodes"] for pod in node["pods"]} == moved
    assert len(moved) == 3 and idle.reboots == 0


@pytest.mark.slow
def test_it_names_what_holds_each_node_up(lab):
    names = ("budget", "single", "held", "waits", "backup", "fine")
    nodes = {"fine": lab.add_node("fine")}
    lab.apps.deployment("web", 2)
    nodes |= {name: lab.add_node(name) for name in names[:-1]}
    lab.apps.deployment("db", 1, nodeName="budget")
    lab.apps.budget("db", minAvailable=1)
    lab.apps.deployment("wiki", 1, nodeName="single")
    lab.apps.daemonset("logs", len(names))
    lab.apps.pod("dump", "backup")
    install_idle(lab, require_approval=True, blocking_pod_selector=["app=dump"])
    output(lab.laptop.rota("approve", *(name for name in names if name != "waits")))
    output(lab.laptop.rota("hold", "held", "--reason=disk swap"))

    found = by_name(plan(lab, "--all", status=1))
    assert {name for name in names if found[name]["canFinish"]} == {"single", "fine"}
    causes = {name: json.dumps(found[name]["obstacles"]) for name in names}
    assert "disruption budget" in causes["budget"] and "/db" in causes["budget"]
    assert "wiki has a single replica" in causes["single"]
    assert "disk swap" in causes["held"] and "approve waits" in causes["waits"]
    assert "dump" in causes["backup"] and causes["fine"] == "[]"
    assert [pod.split("/")[1][:4] for pod in found["fine"]["pods"]] == ["web-", "web-"]
    assert list(found)[:3] == ["budget", "fine", "single"]

    text = lab.laptop.rota("plan", "--all")
    assert (
        "STUCK: the node is held by rota.reboot/hold: disk swap" in output(text, 1)
        and "budget, " in text.stderr
    )
    assert list(by_name(plan(lab, "--all", "fine", "single"))) == ["fine", "single"]

    output(lab.laptop.rota("request", "single"))
    nodes["single"].wait_until_done()
    output(lab.laptop.rota("request", "budget"))
    nodes["budget"].wait_for_reason("Draining", "can never let")


@pytest.mark.slow
@pytest.mark.parametrize(("boot_minutes", "fits"), [(10, True), (40, False)])
def test_its_times_follow_the_window_the_soak_and_past_cycles(lab, boot_minutes, fits):
    nodes = lab.add_nodes(4)
    with_past_cycle(nodes[0], 120, boot_minutes * 60)
    noon = Noon()
    install_idle(lab, **noon.closed(), concurrency=2, canary_soak="20m")

    planned = plan(lab, "--all")
    opens, turn = (
        noon.after().replace(hour=15, minute=30, second=0),
        timedelta(minutes=2 + boot_minutes),
    )
    soaked = opens + turn + timedelta(minutes=20)
    last = soaked + turn if fits else opens + timedelta(days=1)
    assert [when(node["start"]) for node in planned["nodes"]] == [opens, soaked, soaked, last]
    assert [node["canary"] for node in planned["nodes"]] == [True, False, False, False]
    assert (when(planned["end"]), planned["fitsWindow"]) == (last + turn, fits)
    assert ("It fits in" if fits else "does not fit in") in output(lab.laptop.rota("plan", "--all"))


@pytest.mark.slow
def test_a_selector_narrows_all_and_an_idle_fleet_has_no_plan(lab):
    lab.add_node("east", labels={"zone": "east"})
    lab.add_node("west", labels={"zone": "west"})
    lab.add_node_object("windows")
    install_idle(lab)

    assert plan(lab)["nodes"] == [] and "No node needs" in output(lab.laptop.rota("plan"))
    assert list(by_name(plan(lab, "--all"))) == ["east", "west"]
    assert list(by_name(plan(lab, "--all", "-l", "zone=west"))) == ["west"]
    assert "no node matches" in lab.laptop.rota("plan", "-l", "zone=north").stderr


def test_it_asks_for_alerts_before_the_window_opens(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    lab.install(**Noon().closed(), prometheus_url=prometheus.url)
    node.wait_for_reason("OutsideWindow")
    assert plan(lab)["nodes"][0]["obstacles"] == []

    prometheus.set_alerts(firing=["CephDegraded"])
    (obstacle,) = plan(lab, status=1)["nodes"][0]["obstacles"]
    assert obstacle["kind"] == "alert" and "CephDegraded" in obstacle["message"]


def test_a_login_for_prometheus_stays_in_the_cluster(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    lab.install(**Noon().closed(), prometheus_url=receiver.url, prometheus_header=["X-Key: s3cret"])
    node.wait_for_reason("OutsideWindow")

    assert any("Prometheus cannot be asked" in note for note in plan(lab)["notes"])
    assert not receiver.deliveries


def test_a_node_that_stays_down_holds_up_those_behind_it(lab):
    down, waiting = lab.add_nodes(2)
    lab.install(stall_after="1s")
    down.go_down_for_reboot()
    waiting.require_reboot()
    wait_for(
        "the stall",
        lambda: down.events("Stalled") or records.seconds_until(down.cycle_record["since"]) < -2,
    )
    waiting.wait_for_reason("WaitingForLock")

    first, second = plan(lab, status=1)["nodes"]
    assert "has not come back" in first["obstacles"][0]["message"]
    assert down.name in second["obstacles"][0]["message"] and second["start"] is None


def test_it_takes_the_settings_that_the_pods_run_with(lab):
    lab.add_node()
    metadata = {"name": "settings", "namespace": lab.namespace}
    lab.api.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "true"}}
    )
    source = {"configMapKeyRef": {"name": "settings", "key": "a"}}
    variable = {"name": "KURED_REQUIRE_APPROVAL", "valueFrom": source}
    install_idle(lab, {"extraEnvVars": [variable], "updateStrategy": "OnDelete"})
    daemonset = lab.api.get(lab.daemonset_path)
    daemonset["spec"]["template"]["spec"]["containers"][0]["env"].pop()
    lab.api.patch(lab.daemonset_path, {"spec": daemonset["spec"]})

    assert plan(lab, "--all", status=1)["nodes"][0]["obstacles"][0]["kind"] == "approval"
