"""A node passes only if it has its update and is as healthy as before. Each way to fail has a twin
in ordinary life, which fails nobody."""

import json
from datetime import datetime

import pytest

from cluster.checks import (
    assert_all_pass,
    assert_halts_at,
    assert_waits,
    counted,
    line_up,
    output,
    row,
    stored_bytes,
    take_out,
    unpause,
    wait_for_verdict,
)
from lab import faults, records, stays, wait_for

OLD, NEW = "6.1.0-27-amd64", "6.1.0-28-amd64"


def boot_each_with(nodes, damage):
    """The nodes go in this order, and get the damage while they are down."""
    for node in nodes:
        node.wait_until_down()
        damage(node)
        node.boot()


def line_up_and_keep_down(lab, count, **configuration):
    nodes = list(lab.nodes.values()) or lab.add_nodes(count)
    for node in nodes:
        node.comes_back = False
    line_up(lab, nodes, **configuration)
    unpause(lab)
    return nodes


@pytest.mark.slow
def test_a_taint_that_nobody_lifts_halts_the_rollout_at_two(lab):
    nodes = line_up_and_keep_down(lab, 3, daemonset_ready_timeout="2s")
    boot_each_with(nodes[:2], lambda node: node.taint("example.com/uninitialized"))
    for node in assert_halts_at(lab, 2):
        assert "example.com/uninitialized:NoSchedule" in node.history["health"]["cause"]


@pytest.mark.slow
def test_the_next_drain_waits_for_a_taint_that_goes_and_not_for_one_that_was_there(lab):
    first, second = lab.add_nodes(2)
    first.taint("example.com/dedicated")
    tolerations = {"tolerations": [{"operator": "Exists"}]}
    first.comes_back = False
    line_up(lab, [first, second], tolerations)
    unpause(lab)
    first.wait_until_down()
    first.taint("example.com/agent-not-ready")
    first.taint("example.com/soft", "PreferNoSchedule")
    first.boot()

    assert "dedicated" not in first.wait_for_reason("Cooling", "example.com/agent-not-ready")
    assert_waits(lab, second, "WaitingForLock")
    first.taint("example.com/agent-not-ready", None)
    assert_all_pass(lab, first, second)


@pytest.mark.parametrize("resource", ["example.com/gpu", "hugepages-2Mi"])
def test_a_node_that_no_longer_offers_a_resource_fails_until_it_does(lab, resource):
    node = lab.add_node()
    node.offers = {resource: "4Mi", "example.com/never": "0"}
    node.report_status()
    lab.install(daemonset_ready_timeout="2s")
    node.go_down_for_reboot()
    node.offers = {resource: "0"}
    node.boot()

    assert "never" not in node.wait_for_reason("Unhealthy", f"no longer offers {resource}")
    wait_for("the taint", lambda: [taint["key"] for taint in node.taints] == [records.UNHEALTHY])
    assert node.taints[0]["effect"] == "PreferNoSchedule"
    node.offers = {resource: "4Mi"}
    node.report_status()
    wait_for_verdict(node, "recovered")
    wait_for("the taint to go", lambda: not node.taints and not counted(lab))


def test_a_device_plugin_that_registers_late_is_waited_for(lab):
    node = lab.add_node()
    node.offers = {"example.com/gpu": "8"}
    node.report_status()
    lab.install()
    node.go_down_for_reboot()
    node.offers = {"example.com/gpu": "0"}
    node.boot()
    node.wait_for_reason("Cooling", "example.com/gpu")
    node.offers = {"example.com/gpu": "8"}
    node.report_status()
    assert_all_pass(lab, node)


@pytest.mark.slow
def test_a_daemonsets_pod_whose_replacement_finds_no_room_halts_the_rollout_at_two(lab):
    lab.add_nodes(3)
    container = {"name": "main", "image": "workload", "resources": {"requests": {"cpu": "8"}}}
    lab.apps.daemonset("cni", nodes=3, containers=[container])
    nodes = line_up_and_keep_down(lab, 3, daemonset_ready_timeout="4s")

    def shrink_and_replace(node):
        node.offers = {"cpu": "4"}
        node.report_status()
        lab.delete_pod(
            next(p for p in lab.apps.pods("cni") if p["spec"].get("nodeName") == node.name)
        )

    boot_each_with(nodes[:2], shrink_and_replace)
    for node in assert_halts_at(lab, 2):
        assert f"{lab.apps.namespace}/cni-" in node.history["health"]["cause"]


@pytest.mark.slow
def test_a_daemonset_that_cannot_make_its_pod_again_fails_the_node(lab):
    node = lab.add_node()
    path = lab.apps.daemonset("cni", nodes=1)
    lab.install(daemonset_ready_timeout="4s")
    node.go_down_for_reboot()
    lab.api.patch(path, {"spec": {"template": {"spec": {"serviceAccountName": "missing"}}}})
    for pod in lab.apps.pods("cni"):
        lab.delete_pod(pod)
    node.boot()
    node.wait_for_reason("Unhealthy", f"{lab.apps.namespace}/cni (it has no pod)")


def test_a_static_pod_that_the_boot_loses_fails_the_node(lab):
    node = lab.add_node()
    lab.apps.static_pod("etcd", node.name)
    lab.install(daemonset_ready_timeout="2s")
    node.go_down_for_reboot()
    lab.apps.remove_pod(f"etcd-{node.name}")
    node.boot()
    node.wait_for_reason("Unhealthy", f"etcd-{node.name} (it has no pod)")


@pytest.mark.slow
def test_a_bad_release_of_a_daemonset_and_a_new_one_that_is_broken_fail_nobody(lab):
    node = lab.add_node()
    path = lab.apps.daemonset("cni", nodes=1)
    lab.install(daemonset_ready_timeout="4s")
    node.go_down_for_reboot()
    (old,) = lab.apps.pods("cni")
    lab.api.patch(path, {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    wait_for("the release", lambda: "deletionTimestamp" in lab.apps.pods("cni")[0]["metadata"])
    lab.delete_pod(old)
    lab.apps.daemonset("new", nodes=1, wait=False)
    node.update_breaks = {"cni", "new"}
    node.boot()
    assert_all_pass(lab, node)


@pytest.mark.slow
@pytest.mark.parametrize("count", [81, 120])
def test_the_last_of_many_daemonsets_is_judged_and_the_records_stay_small(lab, count):
    node = lab.add_node()
    names = [f"a-daemonset-with-a-long-name-{number:03}" for number in range(count)]
    node.unready_apps = {"broken"}
    for name in ["broken", *names]:
        lab.apps.daemonset(name, nodes=1, wait=False)
    for name in names:
        wait_for(name, lambda name=name: lab.apps.ready(name))
    node.update_breaks = {names[-1]}
    node.require_reboot()
    lab.install(daemonset_ready_timeout="10s")

    node.wait_for_reason("Unhealthy", names[-1])
    node.set_app_ready(names[-1], True)
    wait_for_verdict(node, "recovered")
    assert max(stored_bytes(version.item) for version in lab.timeline.nodes(node.name)) < 6 * 1024
    assert stored_bytes(node.get()) < 4 * 1024


def ask_for_kernel(node, packages):
    node.sentinel.with_suffix(".pkgs").write_text(packages)
    node.require_reboot()


def add_node_on(lab, kernel):
    node = lab.add_node()
    node.kernel = node.next_kernel = kernel
    node.report_status()
    return node


@pytest.mark.slow
def test_a_node_that_comes_back_on_its_old_kernel_fails_until_it_runs_the_new_one(lab, receiver):
    node = add_node_on(lab, OLD)
    ask_for_kernel(node, f"libc6\nlinux-image-amd64\nlinux-image-{NEW}\n")
    lab.install({"dsAnnotations": {records.PAUSED: "yes"}}, notify_url=f"generic+{receiver.url}")
    wait_for("the ticket", lambda: node.ticket)
    assert f"expected kernel: {NEW}" in row(output(lab.laptop.rota("status")), node.name)
    unpause(lab)

    node.wait_for_reason("Unhealthy", OLD, NEW)
    wait_for("the notification", lambda: receiver.texts(OLD, NEW))
    assert f"{NEW} was expected" in output(lab.laptop.rota("history", node.name))
    node.require_reboot()
    node.wait_until_done(reboots=2)
    assert node.verdict == "failed", "a second reboot is no cure"
    take_out(lab, node)
    handed_back = lab.laptop.rota("uncordon", node.name, "--wait=50s")
    assert f"{NEW} was expected" in output(handed_back, 1), "nor is maintenance"
    node.wait_until_done(reboots=2)
    node.next_kernel = NEW
    node.reboot()
    wait_for_verdict(node, "recovered")


@pytest.mark.parametrize(
    ("packages", "before", "after", "verdict"),
    [
        (f"linux-image-{NEW}", OLD, NEW, "passed"),
        (f"linux-image-{NEW}", OLD, "6.1.0-30-amd64", "passed"),
        (f"linux-image-{NEW}-dbg\nlinux-headers-{NEW}\nlibc6", OLD, OLD, "passed"),
        ("linux-image-6.1.0-28-cloud-amd64", OLD, OLD, "passed"),
        (f"linux-image-6.1.0-29-amd64-unsigned\nlinux-image-{NEW}", OLD, NEW, "failed"),
        (f"linux-image-{NEW}", OLD, "6.1.0-28-rt-amd64", "failed"),
        (
            "linux-image-unsigned-6.8.0-101-generic",
            "6.8.0-99-generic",
            "6.8.0-99-generic",
            "failed",
        ),
    ],
)
def test_the_expected_kernel_is_the_newest_of_the_flavour(lab, packages, before, after, verdict):
    node = add_node_on(lab, before)
    node.next_kernel = after
    ask_for_kernel(node, packages)
    lab.install()
    node.wait_until_done()
    assert node.verdict == verdict


def test_status_says_that_the_expected_kernel_is_unknown_and_then_shows_probation(lab):
    node = lab.add_node()
    line_up(lab, [node])
    assert "expected kernel: unknown" in row(output(lab.laptop.rota("status")), node.name)
    unpause(lab)
    assert_all_pass(lab, node)
    assert "on probation for 59m more" in row(output(lab.laptop.rota("status")), node.name)
    (shown,) = json.loads(output(lab.laptop.rota("status", "-o", "json")))["nodes"]
    assert shown["probationEnds"] and shown["expectedKernel"] is None


def test_a_boot_in_mid_drain_gets_a_verdict(lab):
    node = lab.add_node(needs_reboot=True)
    lab.apps.daemonset("cni", nodes=1)
    lab.apps.slow_pod("slow", node.name)
    node.update_breaks = {"cni"}
    lab.install(daemonset_ready_timeout="2s")
    lab.apps.wait_for_eviction("slow")
    node.reboot()
    node.wait_for_reason("Unhealthy", "/cni-")


def soak_a_canary(lab):
    canary, other = nodes = lab.add_nodes(2)
    lab.apps.daemonset("cni", nodes=2)
    line_up(lab, nodes, canary_soak="6s")
    unpause(lab)
    canary.wait_for_reason("Cooling", "soaks")
    return canary, other


def crash(node, times):
    for number in range(1, times + 1):
        node.crash_app("cni")
        wait_for(
            "the crash to count",
            lambda n=number: node.history["health"].get("crashes") == n or node.verdict == "failed",
        )


def test_a_canary_whose_pod_keeps_crashing_fails_although_it_is_ready_in_between(lab):
    canary, other = soak_a_canary(lab)
    crash(canary, 3)
    canary.wait_for_reason("Unhealthy", "crashed 3 times", "/cni-")
    assert_waits(lab, other, "Halted", f"the canary {canary.name}")
    assert canary.verdict == "failed"


@pytest.mark.slow
def test_two_crashes_start_the_soak_again_and_fail_nobody(lab):
    canary, other = soak_a_canary(lab)
    crash(canary, 2)
    last_crash = datetime.fromisoformat(canary.history["health"]["lastCrash"])
    assert_all_pass(lab, canary, other)
    passed = datetime.fromisoformat(canary.history["health"]["passed"])
    assert (passed - last_crash).total_seconds() >= 6


@pytest.mark.slow
def test_a_canary_that_is_not_ready_for_part_of_its_soak_fails(lab):
    canary, _ = nodes = lab.add_nodes(2)
    line_up(lab, nodes, canary_soak="1h", daemonset_ready_timeout="2s")
    unpause(lab)
    canary.wait_for_reason("Cooling", "soaks")
    canary.set_ready(False)
    canary.wait_for_reason("Unhealthy", "not Ready")


def test_a_boot_that_nobody_asked_for_fails_a_canary(lab):
    canary, other = soak_a_canary(lab)
    canary.reboot()
    canary.wait_for_reason("Unhealthy", "nobody asked")
    assert_waits(lab, other, "Halted")


def test_a_pod_whose_probe_allows_a_slow_start_gets_that_long(lab):
    node = lab.add_node(needs_reboot=True)
    probe = {"tcpSocket": {"port": 80}, "failureThreshold": 60, "periodSeconds": 10}
    container = {"name": "main", "image": "workload", "startupProbe": probe}
    lab.apps.daemonset("driver", nodes=1, containers=[container])
    node.update_breaks = {"driver"}
    lab.install(daemonset_ready_timeout="1s")
    node.wait_for_reason("Cooling", "/driver-")
    stays("waiting", lambda: node.verdict == "pending", seconds=3)
    node.set_app_ready("driver", True)
    assert_all_pass(lab, node)


@pytest.mark.slow
def test_the_time_without_an_api_server_counts_against_nobody(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.daemonset("cni", nodes=1)
    node.update_breaks = {"cni"}
    lab.install(daemonset_ready_timeout="10s")
    node.wait_for_reason("Cooling", "/cni-")
    node.proxy.inject(faults.fail(503, "ServiceUnavailable"), lambda call: True)
    stays("pending", lambda: node.verdict == "pending", seconds=11)
    node.proxy.heal()

    wait_for_verdict(node, "failed")
    waited = -records.seconds_until(node.history["health"]["since"])
    assert waited > 18, "the outage is added to the timeout"
