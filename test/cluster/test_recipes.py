"""The values files of docs/recipes.md. That of the fleet is in test_pools.py."""

import os
import re
from pathlib import Path

import yaml

from cluster.checks import Noon, assert_all_pass, assert_gated, assert_waits, evictions, output
from lab import stays, wait_for
from lab.operators import ROOK, Operator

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


def test_ceph_heals_before_the_next_node_goes_and_needs_no_prometheus(lab):
    first, second = lab.add_nodes(2)
    rook = Operator(lab.api, lab.apps.namespace, ROOK)
    rook.report("ceph", {"ceph": {"health": "HEALTH_OK"}})
    install(lab, "ceph", rebootDelay="5s")
    first.require_reboot()

    # Rook polls Ceph, so the status turns bad only some time after the drain.
    wait_for("the cordon", lambda: first.cordoned)
    stays("the delay", lambda: not first.requests, seconds=2)
    rook.report("ceph", {"ceph": {"health": "HEALTH_WARN"}})
    second.require_reboot()
    first.wait_for_reason("Cooling", "HEALTH_WARN")
    assert_waits(lab, second, "WaitingForLock")
    rook.report("ceph", {"ceph": {"health": "HEALTH_OK"}})
    assert_all_pass(lab, first, second)


def test_a_ceph_that_was_unhealthy_before_holds_up_nobody(lab):
    node = lab.add_node(needs_reboot=True)
    Operator(lab.api, lab.apps.namespace, ROOK).report("ceph", {"ceph": {"health": "HEALTH_WARN"}})
    install(lab, "ceph", rebootDelay="1s")
    assert_all_pass(lab, node)


def test_the_query_of_the_page_keeps_a_node_from_starting_while_ceph_is_unhealthy(lab, prometheus):
    def report_health(status):
        rules = [{"record": "ceph_health_status", "expr": f"vector({status})"}]
        prometheus.watch([], {"groups": [{"name": "ceph", "rules": rules}]})

    (block,) = re.findall(r"```yaml\n(.*?)```", (EXAMPLES.parent / "recipes.md").read_text(), re.S)
    added = yaml.safe_load(block)["configuration"] | {"prometheusUrl": prometheus.url}
    node = lab.add_node(needs_reboot=True)
    report_health(1)
    install(lab, "ceph", rebootDelay="1s", **added)
    assert_gated(lab, node, "Blocked", "ceph_health_status > 0")
    report_health(0)
    wait_for("the reboot", lambda: node.reboots)


def test_a_gpu_node_finishes_its_job_and_passes_once_it_offers_its_gpus_again(lab):
    """As under the GPU Operator, the host has no nvidia-smi."""
    node = lab.add_node(labels={"nvidia.com/gpu.present": "true"}, needs_reboot=True)
    node.comes_back = False
    node.offers = {"nvidia.com/gpu": "8"}
    node.report_status()
    job = {"labels": {"batch.kubernetes.io/job-name": "train"}}
    lab.apps.pod("train", node.name, metadata=job)
    install(lab, "gpu")
    node.wait_for_reason("Draining", "train")
    assert not evictions(lab)

    lab.apps.remove_pod("train")
    node.wait_until_down()
    node.offers = {"nvidia.com/gpu": "0"}
    node.boot()
    node.wait_for_reason("Cooling", "nvidia.com/gpu")
    assert lab.holders() == [node.name] and not node.cordoned
    node.offers = {"nvidia.com/gpu": "8"}
    node.report_status()
    assert_all_pass(lab, node)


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
