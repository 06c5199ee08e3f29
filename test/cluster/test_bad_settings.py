"""An agent whose settings have a mistake ends the cycle that it finds, starts none, and exits."""

import socket

import pytest

from cluster.checks import appearance, assert_never_disturbed, start_stuck_drain
from lab import stays, wait_for

MISTAKES = {
    "a bad value": {"args": ["--time-zone=Mars/Olympus"]},
    "an unknown flag": {"args": ["--no-such-flag", "value"]},
    "a contradiction": {"args": ["--window=mon", "--reboot-days=tu"]},
    "a bad variable": {"env": [{"name": "KURED_LOCK_TTL", "value": "soon"}]},
}


def roll_out(lab, node, mistake):
    """Replaces the node's pod by one with these further arguments or variables."""
    lab.expects_exits = True
    spec = lab.api.get(lab.daemonset_path)["spec"]["template"]["spec"]
    for key, added in mistake.items():
        spec["containers"][0][key] += added
    lab.api.patch(lab.daemonset_path, {"spec": {"template": {"spec": spec}}})
    pods = f"/api/v1/namespaces/{lab.namespace}/pods"
    if not node.is_up:
        for pod in lab.api.items(pods):
            lab.delete_pod(pod)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_drain_is_undone(lab, mistake):
    node = lab.add_node(labels={"pool": "blue"})
    lab.install(pre_reboot_node_labels=["pool=out"], prefer_no_schedule_taint="example.com/reboot")
    before = appearance(node)
    start_stuck_drain(lab, node)
    roll_out(lab, node, MISTAKES[mistake])

    wait_for("two exits", lambda: len(node.agent_exits) >= 2)
    assert appearance(node) == before and lab.lock() is None
    assert set(node.agent_exits) <= {1, 2} and lab.timeline.cordons(node.name) == 1
    node.wait_for_reason("Blocked", "mistake", "--")
    assert len(node.events("RolledBack")) == 1 and not node.requests


def test_a_drain_is_undone_when_the_port_is_taken(lab):
    node = lab.add_node()
    lab.expects_exits = True
    lab.install()
    start_stuck_drain(lab, node)
    node.stop_agent()
    host, port = node.metrics_address.split(":")
    with socket.create_server((host, int(port))):
        node.start_agent()
        wait_for("the exit", lambda: node.agent_exits)
        assert not node.cordoned and lab.lock() is None
        node.wait_for_reason("Blocked", "--metrics-port")


def test_a_reboot_is_finished_with_its_hook(lab, receiver):
    node = lab.add_node()
    lab.install(post_reboot_hook=receiver.url)
    receiver.answer_with(409)
    node.go_down_for_reboot()
    roll_out(lab, node, MISTAKES["a bad value"])
    node.boot()

    node.wait_for_reason("Cooling", "409", "Mars/Olympus")
    assert not node.cordoned and node.http("/readyz")[0] == 503 and not node.agent_exits
    receiver.answer_with(200)
    wait_for("the exit", lambda: node.agent_exits)
    assert lab.lock() is None and node.agent_exits[0] == 2
    node.wait_for_reason("CheckFailed", "Mars/Olympus")


def test_a_hook_that_cannot_be_read_has_not_passed(lab):
    node = lab.add_node()
    lab.install()
    node.go_down_for_reboot()
    roll_out(lab, node, {"args": ["--post-reboot-hook=check 'never closed"]})
    node.boot()
    node.wait_for_reason("Cooling", "--post-reboot-hook")
    stays("holding the slot", lambda: lab.holders() == [node.name])


def replace_argument(lab, node, flag, mistake):
    """Rolls out a pod that has the mistake in the place of that flag."""
    spec = lab.api.get(lab.daemonset_path)["spec"]["template"]["spec"]
    container = spec["containers"][0]
    container["args"] = [word for word in container["args"] if not word.startswith(f"--{flag}=")]
    for key, added in mistake.items():
        container[key] += added
    lab.api.patch(lab.daemonset_path, {"spec": {"template": {"spec": spec}}})
    roll_out(lab, node, {})


@pytest.mark.parametrize(
    ("hook", "mistake"),
    [
        ("verify", {"args": ["--verify-hok=true"]}),
        ("verify", {"args": ["--check-after-boot=true"]}),
        ("verify", {"env": [{"name": "KURED_VERIFY_HOK", "value": "true"}]}),
        ("post-reboot", {"args": ["--after-reboot=true"]}),
    ],
)
def test_a_hook_that_a_mistake_has_lost_is_not_waived(lab, receiver, hook, mistake):
    node = lab.add_node()
    lab.install({"extraArgs": {f"{hook}-hook": receiver.url}})
    template = lab.api.get(lab.daemonset_path)["spec"]["template"]
    node.go_down_for_reboot()
    replace_argument(lab, node, f"{hook}-hook", mistake)
    node.boot()

    node.wait_for_reason("Restoring" if hook == "verify" else "Cooling", "hook", "unknown")
    stays("holding the slot", lambda: lab.holders() == [node.name])
    assert node.cordoned == (hook == "verify") and node.verdict != "passed"

    lab.api.patch(lab.daemonset_path, {"spec": {"template": template}})
    node.wait_until_done()
    assert receiver.texts(hook) and node.verdict == "passed"


def test_a_rollback_hook_that_a_mistake_has_lost_stays_due(lab, receiver):
    node = lab.add_node()
    lab.install(rollback_hook=receiver.url)
    start_stuck_drain(lab, node)
    replace_argument(lab, node, "rollback-hook", {"args": ["--undo=true"]})

    node.wait_for_reason("RollingBack", "rollback hook, which the settings have lost")
    wait_for("the slot to be free", lambda: not lab.holders())
    assert not node.cordoned and node.history["rollbackHookDue"]


def test_a_soak_that_a_mistake_has_lost_is_not_waived(lab):
    node = lab.add_node()
    lab.install(canary_soak="1h")
    node.go_down_for_reboot()
    replace_argument(lab, node, "canary-soak", {"args": ["--canary-sok=1h"]})
    node.boot()
    node.wait_for_reason("Cooling", "have lost --canary-soak")
    assert node.verdict == "pending"


def test_no_cycle_begins(lab):
    node = lab.add_node(needs_reboot=True)
    lab.expects_exits = True
    lab.install({"extraArgs": {"time-zone": "Mars/Olympus"}})
    wait_for("three exits", lambda: len(node.agent_exits) >= 3)
    assert_never_disturbed(lab, node)
    assert not lab.timeline.locks()


def test_an_agent_that_cannot_name_its_lock_touches_nothing(lab):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    roll_out(lab, node, {"args": ["--ds-namespace=Not A Namespace"]})
    wait_for("two exits", lambda: len(node.agent_exits) >= 2)
    assert node.cordoned and lab.holders() == [node.name]
