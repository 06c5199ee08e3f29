"""What is too large to read is named, with the limit, and never permits a reboot."""

import json

import pytest

from cluster.checks import assert_reboots_safely, is_pod_list
from lab import faults, wait_for

# JSON spends six bytes on each of these, so an object that etcd takes can pass 4 MiB.
BULK = "<" * 750_000


@pytest.mark.parametrize(
    ("args", "limit"), [([BULK], "4 MiB"), (["x"] * 100_001, "100000")], ids=["bytes", "values"]
)
def test_an_oversized_pod_is_named(lab, args, limit):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("huge", node.name, containers=[{"name": "main", "image": "app", "args": args}])
    lab.install()

    named = (f"pod {lab.apps.namespace}/huge", limit)
    wait_for(
        "the condition to name the pod",
        lambda: all(part in node.condition.get("message", "") for part in named),
        timeout=20,
    )
    assert not node.requests
    lab.apps.remove_pod("huge")
    assert_reboots_safely(node)


def test_an_oversized_node_is_named(lab):
    lab.add_node()
    lab.add_node_object("huge", images=[{"names": [BULK]}])
    lab.install()
    done = lab.laptop.rota("status")
    assert done.returncode != 0 and "node huge is larger than the limit of 4 MiB" in done.stderr


def test_too_many_pods_are_given_as_the_cause(lab):
    node = lab.add_node(needs_reboot=True, proxy=True)
    mirror = {"namespace": "apps", "annotations": {"kubernetes.io/config.mirror": ""}}
    pods = [{"metadata": {"name": f"p{n}", "uid": str(n), **mirror}} for n in range(10_001)]
    crowd = faults.answer(200, json.dumps({"metadata": {}, "items": pods}).encode())
    lab.apps.pod("web", node.name)
    node.proxy.inject(crowd, is_pod_list)
    lab.install()

    node.wait_for_reason("Draining", "more than 10000 pods", timeout=30)
    assert not node.requests
    node.proxy.heal()
    assert_reboots_safely(node)
