"""The values files of docs/recipes.md. That of the fleet is in test_pools.py."""

import os
from pathlib import Path

import yaml

from cluster.checks import Noon, assert_gated, assert_reboots_safely, evictions, output
from lab import wait_for

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"


def install(lab, recipe, **changes):
    values = yaml.safe_load((EXAMPLES / f"{recipe}-values.yaml").read_text())
    lab.install(values, **(values.get("configuration", {}) | changes))


def open_window():
    return {"window": ["09:00-17:00"], "timeZone": Noon().zone}


def test_the_homelab_follows_a_new_kernel_and_keeps_a_single_replica_up(lab, availability):
    nodes = lab.add_nodes(3)
    for node in nodes:
        node.host.install_kernel(os.uname().release)
    lab.apps.deployment("media", 1, {"lab/start-seconds": "1"})
    home = lab.nodes[lab.apps.pods("media")[0]["spec"]["nodeName"]]
    install(lab, "homelab", **open_window())
    for node in nodes:
        node.wait_for_reason("NotRequired")
    assert "media" in output(lab.laptop.rota("plan", "--all"))

    home.comes_back = False
    home.host.install_kernel("99." + os.uname().release.partition(".")[2])
    home.wait_until_down()
    assert home.requests[0].was_safe and lab.apps.ready("media") and not availability.outages()


def test_one_node_reboots_with_its_pods_in_place(lab):
    node = lab.add_node(labels={"node-role.kubernetes.io/control-plane": ""}, needs_reboot=True)
    lab.apps.guarded_pod("db", node.name)
    install(lab, "one-node", **open_window())

    node.wait_until_done()
    assert node.requests[0].pods == ["db"] and not evictions(lab) and not node.cordoned


def test_ceph_has_to_report_that_it_is_healthy(lab, prometheus):
    def report_health(status):
        rules = [{"record": "ceph_health_status", "expr": f"vector({status})"}]
        prometheus.watch([], {"groups": [{"name": "ceph", "rules": rules}]})

    node = lab.add_node(needs_reboot=True)
    install(lab, "ceph", prometheusUrl=prometheus.url)
    assert_gated(lab, node, "Blocked", "absent(ceph_health_status)")
    report_health(1)
    assert_gated(lab, node, "Blocked", "ceph_health_status > 0")
    report_health(0)

    wait_for("the reboot", lambda: node.reboots)
    node.wait_for_reason("Cooling")
    assert node.requests[0].was_safe and not node.cordoned and lab.holders() == [node.name]


def test_a_gpu_node_finishes_its_job_and_checks_its_driver(lab):
    node = lab.add_node(labels={"nvidia.com/gpu.present": "true"}, needs_reboot=True)
    node.host.add_command("nvidia-smi", "echo no driver; exit 9")
    job = {"labels": {"batch.kubernetes.io/job-name": "train"}}
    lab.apps.pod("train", node.name, metadata=job)
    install(lab, "gpu")
    node.wait_for_reason("Draining", "train")
    assert not evictions(lab)

    lab.apps.remove_pod("train")
    node.wait_for_log("no driver")
    assert node.reboots == 1 and node.cordoned
    node.host.add_command("nvidia-smi", "exit 0")
    assert_reboots_safely(node)


def test_updates_reach_a_canary_and_wait_for_its_soak(lab):
    nodes = lab.add_nodes(2)
    for node in nodes:
        node.packages.published = {"openssl=3.0.15"}
    install(lab, "updates", updatePeriod="1s", **open_window())

    canary = lab.wait_for_one("an install", lambda node: node.installs)
    canary.wait_for_reason("Cooling", "soaks until")
    (other,) = (node for node in nodes if node is not canary)
    other.wait_for_reason("WaitingForLock", "openssl=3.0.15")
    assert canary.installs[0].was_safe and not canary.cordoned and not other.installs
