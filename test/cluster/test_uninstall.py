"""`helm uninstall` in mid-cycle, with the chart's real hook, and `rota restore`."""

import pytest

from cluster.checks import output, wait_for_verdict
from lab import faults, stays, wait_for
from lab.records import HOLD, PAUSED, PROBATION

LABELS = {"pre_reboot_node_labels": ["lb=off"]}


def helm_install(lab, values=None):
    lab.helm("install", "rota", lab.chart, "-f", lab.values_file(values or {}, **LABELS))
    lab.wait_for_policy("rota")


def is_as_it_was(node):
    return not node.cordoned and not node.in_cycle and node.labels["lb"] == "on"


@pytest.mark.parametrize("bystanders", [0, 1])
def test_uninstalling_in_mid_drain_leaves_the_node_as_it_was(lab, bystanders):
    node = lab.add_node(labels={"lb": "on"})
    lab.add_nodes(bystanders)
    lab.apps.guarded_pod("db", node.name)
    helm_install(lab)
    node.require_reboot()
    node.wait_for_cordon()

    lab.expects_denials = True  # Agents outlive their RBAC by a moment.
    lab.helm("uninstall", "rota")
    assert is_as_it_was(node)
    assert node.reboots == 0 and "db" in node.pods()


@pytest.mark.slow
def test_uninstalling_fails_and_names_a_node_that_is_still_down(lab):
    node = lab.add_node("sleeper", labels={"lb": "on"})
    other = lab.add_node()
    node.comes_back = False
    helm_install(lab, {"uninstallHook": {"wait": "2s"}})
    node.require_reboot()
    node.wait_until_down()

    with pytest.raises(RuntimeError, match="rota-uninstall"):
        lab.helm("uninstall", "rota")
    assert "sleeper" in (other.host.folder / "job.log").read_text()
    assert lab.annotations()[PAUSED] == "uninstalling"

    node.boot()
    node.wait_until_done()
    lab.expects_denials = True
    lab.helm("uninstall", "rota")
    assert is_as_it_was(node)


@pytest.mark.parametrize("cordoned_before", [False, True])
def test_restore_undoes_the_cycle_after_an_uninstall_without_the_hook(lab, cordoned_before):
    node = lab.add_node(labels={"lb": "on"}, needs_reboot=True)
    node.cordon(cordoned_before)
    lab.apps.slow_pod("app", node.name)
    helm_install(lab)
    lab.apps.wait_for_eviction("app")
    node.stop_agent()
    lab.helm("uninstall", "rota", "--no-hooks")
    assert node.labels["lb"] == "off"

    done = lab.laptop.rota("restore", node.name)
    assert done.returncode == 0, done.stderr
    assert (node.cordoned, node.in_cycle, node.labels["lb"]) == (cordoned_before, False, "on")


def test_uninstalling_takes_the_condition_off_every_node(lab):
    idle, waiting = lab.add_node(), lab.add_node(labels={HOLD: "true"}, needs_reboot=True)
    dead = lab.add_node()
    helm_install(lab)
    waiting.wait_for_reason("Held")
    for node in (idle, dead):
        node.wait_for_reason("NotRequired")
    dead.stop_agent()
    lab.expects_denials = True

    lab.helm("uninstall", "rota")

    stays("no condition", lambda: not any(node.condition for node in (idle, waiting, dead)))


def test_uninstalling_takes_the_pending_update_off_every_node(lab):
    node = lab.add_node(labels={HOLD: "true"})
    node.packages.published = {"tool=2"}
    lab.helm(
        "install", "rota", lab.chart, "-f", lab.values_file(update_preset="apt", update_period="1s")
    )
    node.wait_for_reason("Held", "tool=2")
    lab.expects_denials = True

    lab.helm("uninstall", "rota")

    stays("no record", lambda: not node.update and not node.ticket)


def pause_to_uninstall(lab, node):
    output(lab.laptop.rota("pause", "uninstalling"))


def lose_daemonset(lab, node):
    node.proxy.inject(
        faults.not_found("daemonsets", "rota"), lambda call: "/daemonsets" in call.path
    )
    node.proxy.cut_watches()


@pytest.mark.parametrize("news", [pause_to_uninstall, lose_daemonset])
def test_a_write_that_the_hook_overtakes_does_not_bring_the_condition_back(lab, news):
    node = lab.add_node(labels={HOLD: "true"}, needs_reboot=True, proxy=True)
    lab.install()
    node.wait_for_reason("Held")
    hooks = []
    node.proxy.inject(
        faults.before(lambda: hooks.append(lab.laptop.rota("pause", "uninstalling", "--wait=1m"))),
        lambda call: "/status" in call.path,
        times=1,
    )

    news(lab, node)

    output(wait_for("the hook", lambda: hooks)[0])
    stays("no condition", lambda: not node.condition)


def test_the_condition_comes_back_if_the_uninstall_is_called_off(lab):
    node = lab.add_node()
    lab.install()
    node.wait_for_reason("NotRequired")
    output(lab.laptop.rota("pause", "uninstalling", "--wait=1m"))
    stays("no condition", lambda: not node.condition)
    output(lab.laptop.rota("unpause"))
    node.wait_for_reason("NotRequired")


@pytest.mark.slow
@pytest.mark.parametrize("hook", [True, False], ids=["by its hook", "by restore"])
def test_uninstalling_takes_off_the_marks_of_probation_and_of_a_failure(lab, hook):
    good, bad, _ = lab.add_nodes(3)
    lab.apps.daemonset("cni", nodes=3)
    bad.taint("example.com/own", "PreferNoSchedule")
    bad.update_breaks = {"cni"}
    lab.helm("install", "rota", lab.chart, "-f", lab.values_file(daemonset_ready_timeout="2s"))
    for node, verdict in ((good, "passed"), (bad, "failed")):
        node.require_reboot()
        wait_for_verdict(node, verdict)
    wait_for("the taint", lambda: len(bad.taints) == 2 and PROBATION in good.labels)

    lab.expects_denials = True  # Agents outlive their RBAC by a moment.
    lab.helm("uninstall", "rota", *([] if hook else ["--no-hooks"]))
    if not hook:
        output(lab.laptop.rota("restore", good.name, bad.name))
    assert PROBATION not in good.labels | bad.labels
    assert [taint["key"] for taint in bad.taints] == ["example.com/own"]
