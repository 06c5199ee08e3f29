"""The operator's verbs, in the agent's pod and as `kubectl rota`."""

import json
import re

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, output, row, start_stuck_drain
from lab import records, wait_for


@pytest.fixture
def fleet(lab):
    """One node has rebooted, one drains and one waits."""
    rebooted, draining, waiting = nodes = lab.add_nodes(3)
    lab.install()
    rebooted.require_reboot()
    rebooted.wait_until_done()
    rebooted.wait_for_reason("NotRequired")
    start_stuck_drain(lab, draining)
    draining.wait_for_reason("Draining", "slow")
    waiting.require_reboot()
    waiting.wait_for_reason("WaitingForLock")
    return nodes


@pytest.mark.slow
def test_status_shows_the_lock_and_the_fleet_in_the_pod_and_on_a_laptop(lab, fleet):
    rebooted, draining, waiting = fleet
    for table in (output(rebooted.rota("status")), output(lab.laptop.rota("status"))):
        heading, rows = re.split(r"^NODE .*\n", table, flags=re.MULTILINE)
        assert draining.name in heading and waiting.name not in heading
        assert "NotRequired" in row(rows, rebooted.name)
        assert "Draining" in row(rows, draining.name) and "slow" in row(rows, draining.name)
        assert "WaitingForLock" in row(rows, waiting.name)


@pytest.mark.slow
def test_status_as_json(lab, fleet):
    rebooted, draining, _ = fleet
    status = json.loads(output(lab.laptop.rota("status", "-o", "json")))

    assert [holder["node"] for holder in status["holders"]] == [draining.name]
    nodes = {node["name"]: node for node in status["nodes"]}
    assert [nodes[node.name]["state"] for node in fleet] == [node.reason for node in fleet]
    assert abs(records.seconds_until(nodes[rebooted.name]["lastReboot"])) < 120


def test_status_watch_follows_a_rollout(lab):
    node = lab.add_node()
    lab.install()
    with lab.laptop.watching("status", "--watch") as screen:
        wait_for("the first table", lambda: "NotRequired" in screen.read_text())
        start_stuck_drain(lab, node)
        wait_for("the drain", lambda: "Draining" in screen.read_text())
        lab.annotate({records.PAUSED: "quarter end"})
        wait_for("the pause", lambda: "quarter end" in screen.read_text())


def test_the_plugin_uses_kubectls_login_and_contexts(lab):
    node = lab.add_node()
    lab.install()
    config = json.loads(lab.laptop.kubeconfig.read_text())
    config["users"].append({"name": "stranger", "user": {"token": "unknown"}})
    config["contexts"].append({"name": "other", "context": {"cluster": "lab", "user": "stranger"}})
    lab.laptop.kubeconfig.write_text(json.dumps({**config, "current-context": "other"}))

    refused = lab.laptop.rota("status")
    assert refused.returncode == 1 and "Unauthorized" in refused.stderr
    assert node.name in output(lab.laptop.rota("status", "--context=lab"))


@pytest.mark.slow
def test_the_verbs_set_what_the_agents_read(lab):
    node = lab.add_node()
    lab.install(period="24h", require_approval=True)

    def rota(*args):
        return output(lab.laptop.rota(*args))

    rota("pause", 'a "bad" kernel, 100%s')
    rota("hold", node.name)
    rota("request", node.name)
    assert lab.annotations()[records.PAUSED] == 'a "bad" kernel, 100%s'
    assert node.labels[records.HOLD] == "true"
    assert 'a "bad" kernel' in rota("status")

    wait_for("a stop", lambda: node.reason in ("Paused", "Held"))
    rota("unpause")
    node.wait_for_reason("Held")
    rota("unhold", node.name)
    node.wait_for_reason("AwaitingApproval")
    rota("approve", node.name)
    assert_reboots_safely(node)


@pytest.mark.parametrize("source", ["flag", "variable"])
def test_the_plugin_finds_a_lock_of_another_name(lab, source):
    lab.add_node()
    variable = {"name": "KURED_LOCK_ANNOTATION", "value": "example.com/variable"}
    values = {"extraEnvVars": [variable] if source == "variable" else []}
    lab.install(values, lock_annotation="example.com/flag")
    lab.annotate({f"example.com/{source}": '{"nodeID":"by-hand"}'})
    assert 'held by an operator as "by-hand"' in output(lab.laptop.rota("status"))


def test_a_verb_names_the_node_that_does_not_exist(lab):
    lab.add_node()
    lab.install()
    done = lab.laptop.rota("hold", "typo")
    assert done.returncode == 1 and "typo" in done.stderr


def test_an_agent_cannot_approve_itself(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(require_approval=True)
    lab.expects_denials = True
    node.wait_for_reason("AwaitingApproval")

    assert node.rota("approve", node.name).returncode == 1
    assert records.APPROVED not in node.labels | node.annotations


@pytest.mark.parametrize(
    ("reason", "history"),
    [
        ("BackingOff", {"failedCycles": 5, "nextTry": "2100-01-01T00:00:00Z"}),
        ("RebootLoop", {"consecutiveReboots": 3, "lastReboot": "2020-01-01T00:00:00Z"}),
    ],
)
@pytest.mark.parametrize("named", [True, False], ids=["one node", "all nodes"])
def test_resume(lab, reason, history, named):
    node = lab.add_node(needs_reboot=True)
    node.edit_record(records.HISTORY, **history)
    lab.install(period="24h")
    node.wait_for_reason(reason)

    output(lab.laptop.rota("resume", *([node.name] if named else [])))
    assert_reboots_safely(node)


def test_pause_can_wait_until_no_node_is_in_a_cycle(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    output(lab.laptop.rota("pause", "--wait=1m"))
    assert not node.in_cycle
    assert_rolls_back(lab, node, "Paused")


def doctor(node, *args):
    done = node.rota("doctor", *args)
    return done.returncode, done.stdout.lower()


def test_doctor_finds_a_healthy_node_fine_and_changes_nothing(lab, prometheus, receiver):
    node = lab.add_node()
    lab.install(prometheus_url=prometheus.url, notify_url=f"generic+{receiver.url}/s3cret")
    node.wait_for_reason("NotRequired")

    code, report = doctor(node)
    assert code == 0, report
    for topic in ("sentinel", "reboot", "permissions", "lock", "prometheus", "window"):
        assert topic in report
    assert not receiver.deliveries and not node.requests
    assert {write.resource for write in lab.audit.writes()} == {"nodes/status", "pods/status"}

    code, report = doctor(node, "--notify")
    assert code == 0 and receiver.texts(node.name) and "s3cret" not in report


def test_doctor_names_everything_that_is_wrong(lab, prometheus, receiver):
    node = lab.add_node()
    items = lab.render(
        prometheus_url=prometheus.url,
        notify_url=f"generic+{receiver.url}",
        reboot_sentinel_command="is-stale",
    )
    (role,) = (item for item in items if item["kind"] == "ClusterRole")
    role["rules"] = [rule for rule in role["rules"] if "pods/eviction" not in rule["resources"]]
    lab.apply(items)
    node.bus.can_reboot = "no"
    receiver.answer_with(404)
    prometheus.server.stop()
    lab.set_lock("garbage")
    node.wait_until_serving()

    code, report = doctor(node, "--notify")
    assert code == 1
    for cause in ("is-stale", "logind", "pods/eviction", records.LOCK, "connect", "404"):
        assert cause in report
