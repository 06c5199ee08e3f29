"""`rota plan` names the pods that will have no place, and the real scheduler agrees."""

import json
import random
import re
from collections import Counter

import pytest

from cluster.checks import add_priority_class, output, show_autoscaler
from lab import records, wait_for
from lab.workloads import apart_from, asking


def plan(lab, *nodes, status=0):
    planned = json.loads(output(lab.laptop.rota("plan", "-ojson", "--all", *nodes), status))
    said = {
        node["name"]: "\n".join(obstacle["message"] for obstacle in node["obstacles"])
        for node in planned["nodes"]
    }
    return said, planned


def install(lab, **configuration):
    lab.install(**configuration)
    for node in lab.nodes.values():
        node.wait_for_reason("NotRequired")


def test_it_names_each_misfit_and_what_it_lacks(lab):
    node, small, tainted = lab.add_node(labels={"disk": "ssd"}), lab.add_node(), lab.add_node()
    small.offer(memory="1Gi")
    install(lab)
    tainted.taint("dedicated")
    lab.apps.deployment("spread", 2, **apart_from("spread"))
    lab.apps.deployment("large", 1, **asking(memory="1500Mi"))
    lab.apps.deployment("picky", 1, nodeSelector={"disk": "ssd"})
    lab.apps.deployment(
        "local", 1, volumes=[lab.apps.claim("data", "ReadWriteOnce", node=node.name)]
    )
    small.cordon()
    lab.apps.deployment("fine", 2)
    small.cordon(False)

    said = plan(lab, node.name)[0][node.name]
    lacks = dict(re.findall(r"pod \S+ of Deployment \S+/(\w+) will have no place: (.*)", said))
    assert set(lacks) == {"spread", "large", "picky", "local"}
    assert "anti-affinity on 1, a taint on 1" in lacks["spread"]
    assert "too little memory on 1" in lacks["large"]
    assert "selector or affinity on 2" in lacks["picky"] and "volume on 2" in lacks["local"]
    assert "fine" not in said


def test_pods_are_carried_forward_to_the_nodes_that_go_later(lab):
    small, large = lab.add_nodes(2)
    small.offer(cpu="4")
    for node, peer, app in ((small, large, "early"), (large, small, "late")):
        peer.cordon()
        lab.apps.deployment(app, 4 if node is small else 3, **asking(cpu="1"))
        lab.apps.budget(app, maxUnavailable=1)
        peer.cordon(False)
    install(lab)

    # The small node could take either workload, but has to take both.
    said, planned = plan(lab, status=1)
    assert [node["canFinish"] for node in planned["nodes"]] == [True, False]
    assert "too little cpu" in said[large.name] and "/early" in said[large.name]
    assert planned["nodes"][1]["end"] is None


def test_it_lists_downtime_and_takes_an_autoscaler_for_a_way_out(lab):
    node = lab.add_node()
    lab.apps.deployment("web", 2, **asking(cpu="2"))
    lab.add_node().offer(cpu="1")
    install(lab)
    assert "/web will have no Ready replica on another node" in plan(lab, node.name)[0][node.name]

    lab.apps.budget("web", maxUnavailable=1)
    assert "/web has no room for 2" in plan(lab, node.name, status=1)[0][node.name]

    show_autoscaler(lab)
    said, planned = plan(lab, node.name)
    assert "no place" not in said[node.name]
    assert any("autoscaler" in note and "/web" in note for note in planned["notes"])


def test_room_that_preemption_would_make_counts(lab):
    node = lab.add_node()
    add_priority_class(lab, "high", 1000)
    lab.apps.deployment("web", 2, priorityClassName="high", **asking(cpu="30"))
    lab.apps.budget("web", maxUnavailable=1)
    lab.apps.pod("batch", lab.add_node().name, **asking(cpu="60"))
    install(lab)
    assert "will have no place" not in plan(lab, node.name)[0][node.name]


def random_spec(lab, draw, app, nodes):
    spec = asking(cpu=f"{draw.choice([250, 500, 1000, 1500])}m", memory=f"{draw.randint(1, 3)}Gi")
    extras = [
        lambda: apart_from(app),
        lambda: apart_from(app, "zone"),
        lambda: apart_from("app0"),
        lambda: {"nodeSelector": {"zone": draw.choice("ab")}},
        lambda: {"tolerations": [{"key": "dedicated", "operator": "Exists"}]},
        lambda: {"volumes": [lab.apps.claim(app, "ReadWriteOnce", node=draw.choice(nodes).name)]},
        lambda: {"initContainers": [asking(cpu="2")["containers"][0] | {"name": "init"}]},
        lambda: {"priorityClassName": "high"},
    ]
    for extra in extras:
        spec |= extra() if draw.random() < 0.15 else {}
    return spec


def settle(lab, wanted):
    """Returns the pods with no place, by application, once the scheduler has tried each of them."""

    def settled():
        pods = lab.api.items(f"/api/v1/namespaces/{lab.apps.namespace}/pods")
        pending = [pod for pod in pods if "nodeName" not in pod["spec"]]
        if any("deletionTimestamp" in pod["metadata"] for pod in pods):
            return None
        # The scheduler may be slow to come back to a pod whose victims have gone.
        preempting = [pod for pod in pending if pod["status"].get("nominatedNodeName")]
        for pod in preempting:
            lab.delete_pod(pod)
        tried = all(records.condition(pod, "PodScheduled") for pod in pending)
        counts = Counter(records.labels(pod)["app"] for pod in pods)
        return tried and not preempting and counts == wanted and [pending]

    return wait_for("the scheduler", settled)[0]


def retry_pending(lab, wanted):
    """New pods are tried at once, where old ones would back off."""
    for pod in settle(lab, wanted):
        lab.delete_pod(pod)
    return Counter(records.labels(pod)["app"] for pod in settle(lab, wanted))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 7))
def test_what_it_calls_a_misfit_is_never_scheduled(lab, seed):
    draw = random.Random(seed)
    add_priority_class(lab, "high", 1000)
    nodes = [lab.add_node(labels={"zone": draw.choice("ab")}) for _ in range(draw.randint(2, 4))]
    install(lab)
    for node in nodes:
        node.offer(cpu=str(draw.randint(3, 7)), memory=f"{draw.randint(8, 16)}Gi")
        node.taint("dedicated", "NoSchedule" if draw.random() < 0.15 else None)
    wanted = Counter({f"app{number}": draw.randint(1, 3) for number in range(2 * len(nodes))})
    for app, replicas in wanted.items():
        lab.apps.deployment(app, replicas, wait=False, **random_spec(lab, draw, app, nodes))
    # So that every cluster has a misfit.
    wanted["all"] = len(nodes)
    everywhere = {
        "priorityClassName": "high",
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    }
    lab.apps.deployment("all", len(nodes), wait=False, **apart_from("all"), **everywhere)
    before = retry_pending(lab, wanted)

    said, _ = plan(lab)
    named = 0
    for name, text in said.items():
        misfits = Counter(re.findall(r"pod \S+ of Deployment \S+/(\w+) will have no place", text))
        for count, app in re.findall(r"(\d+) of the pods of Deployment \S+/(\w+) will have", text):
            misfits[app] += int(count)
        node = lab.nodes[name]
        node.cordon()
        wait_for("the cordon's taint", lambda node=node: node.get()["spec"].get("taints"))
        for pod in node.pods():
            lab.apps.remove_pod(pod)
        pending = retry_pending(lab, wanted)
        assert not misfits - pending, (name, text, pending, before)
        named += misfits.total()
        node.cordon(False)
        wait_for(
            "the taint to go",
            lambda node=node: len(node.get()["spec"].get("taints", [])) == len(node.taints),
        )
        retry_pending(lab, wanted)
    assert named > 0
