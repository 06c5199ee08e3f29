"""Hooks, as HTTP calls and as host commands."""

import json

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, assert_waits
from lab import records, stays, wait_for

HOOKS = ("pre-drain", "pre-reboot", "verify", "post-reboot")


class HttpHook:
    def __init__(self, receiver):
        self.receiver = receiver
        self.setting = f"{receiver.url}/s3cret"

    def set(self, behaviour):
        if behaviour == "hang":
            self.receiver.never_answer()
        else:
            self.receiver.answer_with({"pass": 204, "fail": 409}[behaviour])

    def calls(self):
        bodies = (json.loads(text) for text in self.receiver.texts())
        return [(body["node"], body["hook"]) for body in bodies]


class CommandHook:
    setting = "hook"

    def __init__(self, host):
        self.host = host
        (host.disk / "calls").touch()

    def set(self, behaviour):
        ending = {"pass": "exit 0", "fail": "exit 3", "hang": "sleep 3600"}[behaviour]
        self.host.add_command("hook", f'echo "$ROTA_NODE $ROTA_HOOK" >> /var/lib/calls; {ending}')

    def calls(self):
        return [tuple(line.split()) for line in (self.host.disk / "calls").read_text().splitlines()]


@pytest.fixture
def node(lab):
    return lab.add_node(needs_reboot=True)


@pytest.fixture(params=["http", "command"])
def hook(request, node, receiver):
    return HttpHook(receiver) if request.param == "http" else CommandHook(node.host)


def test_the_hooks_of_a_reboot_run_in_order(lab, node, hook):
    hook.set("pass")
    lab.install(
        rollback_hook=hook.setting,
        **{f"{name}_hook".replace("-", "_"): hook.setting for name in HOOKS},
    )
    assert_reboots_safely(node)
    assert hook.calls() == [(node.name, name) for name in HOOKS]


def test_each_hook_finds_the_node_as_its_name_says(lab, node, receiver):
    lab.apps.pod("web", node.name)
    seen = {}

    def look(delivery):
        seen[delivery.path] = (node.cordoned, node.pods(), node.reboots, lab.holders())
        return 200, b""

    receiver.answer = look
    lab.install(**{f"{name}_hook".replace("-", "_"): f"{receiver.url}/{name}" for name in HOOKS})
    assert_reboots_safely(node)
    assert seen["/pre-drain"] == (False, ["web"], 0, [node.name])
    assert seen["/pre-reboot"] == (True, [], 0, [node.name])
    assert seen["/verify"] == (True, [], 1, [node.name])
    assert seen["/post-reboot"][1:] == ([], 1, [node.name])


@pytest.mark.slow
@pytest.mark.parametrize("behaviour", ["fail", "hang"])
def test_a_veto_before_the_drain_cordons_nothing(lab, node, hook, behaviour):
    hook.set(behaviour)
    lab.install(pre_drain_hook=hook.setting, hook_timeout="2s")

    message = node.wait_for_reason("Blocked", "pre-drain")
    wait_for("another try", lambda: len(hook.calls()) >= 2)
    assert lab.timeline.cordons(node.name) == 0 and "s3cret" not in message + node.log
    hook.set("pass")
    assert_reboots_safely(node)


def test_a_slow_hook_before_the_drain_shows_in_the_condition(lab, node, hook):
    hook.set("hang")
    lab.install(pre_drain_hook=hook.setting)
    assert_waits(lab, node, "Draining", "running the pre-drain hook")


def test_a_command_gets_the_nodes_name_and_no_other_setting(lab, node):
    node.host.add_command("hook", "env > /var/lib/variables")
    given = [{"name": "KURED_HOOK_TIMEOUT", "value": "50s"}, {"name": "TEAM", "value": "storage"}]
    lab.install({"extraEnvVars": given}, pre_drain_hook="hook")
    assert_reboots_safely(node)
    variables = (node.host.disk / "variables").read_text().splitlines()
    assert [line for line in variables if "KURED_" in line] == [f"KURED_NODE_ID={node.name}"]
    assert "TEAM=storage" in variables


def test_a_veto_before_the_drain_lets_others_go(lab, node, receiver):
    other = lab.add_node()
    receiver.answer = lambda got: (409 if json.loads(got.text)["node"] == node.name else 200, b"")
    lab.install(pre_drain_hook=receiver.url)
    node.wait_for_reason("Blocked", "pre-drain")
    other.require_reboot()
    assert_reboots_safely(other)


@pytest.mark.parametrize("behaviour", ["fail", "hang"])
def test_a_veto_before_the_reboot_rolls_back_and_backs_off(lab, node, hook, behaviour):
    hook.set(behaviour)
    lab.install(pre_reboot_hook=hook.setting, hook_timeout="2s", force_reboot=True)
    assert_rolls_back(lab, node, "BackingOff", "pre-reboot")
    assert not node.requests and "s3cret" not in json.dumps([node.get(), node.events()])


@pytest.mark.slow
def test_the_last_hook_keeps_the_slot_until_it_passes(lab, node, hook):
    waiter = lab.add_node()
    waiter.host.add_command("hook", "exit 0")
    hook.set("fail")
    lab.install(post_reboot_hook=hook.setting)
    wait_for("a second try", lambda: len(hook.calls()) >= 2)
    waiter.require_reboot()
    node.restart_agent()

    assert_waits(lab, waiter, "WaitingForLock")
    stays("holding the slot", lambda: lab.holders() == [node.name], seconds=1)
    assert "post-reboot" in node.condition["message"]
    hook.set("pass")
    assert_reboots_safely(node, waiter)


@pytest.mark.parametrize("entry", ["our own", "stripped by kured", "begun by kured"])
def test_removing_the_history_does_not_pass_the_last_hook(lab, receiver, entry):
    node = lab.add_node(agent=False)
    receiver.answer_with(409)
    lab.install(post_reboot_hook=receiver.url)
    if entry == "begun by kured":
        node.cordon()
        lab.set_lock(records.kured_entry(node.name, age=180))
        node.start_agent()
    else:
        node.start_agent()
        node.go_down_for_reboot()
        if entry == "stripped by kured":
            lab.set_lock({**json.loads(lab.lock()), "metadata": {"unschedulable": False}})
        node.boot()
    node.wait_for_reason("Cooling", "409")

    node.annotate({records.HISTORY: None})
    tries = len(receiver.texts())
    wait_for("more tries", lambda: len(receiver.texts()) >= tries + 2 or not lab.holders())
    assert lab.holders() == [node.name]
    receiver.answer_with(204)
    wait_for("the release", lambda: not lab.holders())
