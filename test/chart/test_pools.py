"""`pools:` renders a DaemonSet for each, and every node gets the agent of one."""

import itertools
import re

import pytest

from chart.rendering import Refused, Release

LINUX = {"kubernetes.io/os": "linux"}


def pool(name, selector, **values):
    return {"name": name, "nodeSelector": selector, **values}


def by_name(release):
    return {item["metadata"]["name"]: Release([item]) for item in release.all("DaemonSet")}


def matches(selector, labels):
    return selector.items() <= labels.items()


def runs_on(pod, labels):
    def holds(rule):
        return (labels.get(rule["key"]) in rule["values"]) == (rule["operator"] == "In")

    nodes = pod.get("affinity", {}).get("nodeAffinity", {})
    required = nodes.get("requiredDuringSchedulingIgnoredDuringExecution")
    terms = required["nodeSelectorTerms"] if required else [{"matchExpressions": []}]
    fits = any(all(map(holds, term["matchExpressions"])) for term in terms)
    return fits and matches(pod["nodeSelector"], labels)


def test_with_no_pools_there_is_one_daemonset_and_no_pool(render):
    release = render({"pools": []})
    assert release.flag("pool") == [] and "affinity" not in release.pod
    assert release.objects == render().objects


def test_a_pools_values_lie_over_the_top_level_ones(render, check_config):
    own = {"concurrency": "25%", "forceReboot": False, "drainTimeout": None, "rebootDays": ["su"]}
    release = render(
        {
            "configuration": {
                "forceReboot": True,
                "drainTimeout": "1h",
                "period": "5m",
                "rebootDays": ["mo", "tu"],
            },
            "pools": [
                pool("gpu", {"gpu": True}, configuration=own | {"verifyHook": "nvidia-smi"}),
            ],
        }
    )
    first, gpu = by_name(release)["rota"], by_name(release)["rota-gpu"]
    flags = ("pool", "ds-name", "concurrency", "force-reboot", "drain-timeout", "reboot-days")
    assert [first.flag(name) for name in flags] == [
        ["default"],
        ["rota"],
        ["1"],
        ["true"],
        ["1h"],
        ["mo", "tu"],
    ]
    assert [gpu.flag(name) for name in flags] == [["gpu"], ["rota"], ["25%"], [], [], ["su"]]
    assert gpu.flag("period") == ["5m"]
    assert gpu.pod["nodeSelector"] == LINUX | {"gpu": "true"}
    assert gpu.pod["hostPID"] and "hostPID" not in first.pod
    check_config(first)
    check_config(gpu)


def test_every_node_gets_the_agent_of_the_first_pool_that_selects_it(render):
    selectors = {"one": {"a": "1", "b": "1"}, "two": {"a": "2"}, "three": {"b": "1", "c": "1"}}
    allowed = [{"matchExpressions": [{"key": k, "operator": "In", "values": ["1"]}]} for k in "de"]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": allowed}}
    values = {
        "affinity": {"nodeAffinity": required},
        "pools": [pool(name, selector) for name, selector in selectors.items()],
    }
    daemonsets = by_name(render(values))
    for chosen in itertools.product([None, "1", "2"], repeat=5):
        labels = LINUX | {key: value for key, value in zip("abcde", chosen, strict=True) if value}
        pools = [f"rota-{name}" for name, each in selectors.items() if matches(each, labels)]
        expected = [*pools, "rota"][:1] if "1" in chosen[3:] else []
        assert [name for name, it in daemonsets.items() if runs_on(it.pod, labels)] == expected


def test_selectors_keep_apart_and_monitoring_covers_all(render):
    values = {"metrics": {"create": True}, "pools": [pool(n, {"role": n}) for n in ("a", "b")]}
    release = render(values)
    specs = [item["spec"] for item in release.all("DaemonSet")]
    for one, other in itertools.product(specs, specs):
        selected = matches(one["selector"]["matchLabels"], other["template"]["metadata"]["labels"])
        assert selected == (one is other)
    service = release.one("Service")["spec"]["selector"]
    assert all(matches(service, spec["template"]["metadata"]["labels"]) for spec in specs)
    # It cannot be changed, so adding pools to a release must leave it as it is.
    assert specs[0]["selector"] == render().one("DaemonSet")["spec"]["selector"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"pools": [pool("a", {"x": "1"}), pool("b", {"x": 1})]}, "a and b overlap"),
        ({"pools": [pool("a", {"x": "1", "y": "1"}), pool("b", {"x": "1"})]}, "a and b overlap"),
        ({"pools": [pool("a", {"x": "1"}), pool("a", {"x": "2"})]}, "two are called a"),
        ({"pools": [pool("a", {})]}, "a selects every node"),
        ({"pools": [pool("a", LINUX)]}, "a selects every node"),
        ({"pools": [{"name": "a"}]}, "nodeSelector"),
        ({"pools": [pool("default", {"x": "1"})]}, "the name default is taken"),
        ({"pools": [pool("Big", {"x": "1"})]}, "name"),
        ({"pools": [pool("a" * 60, {"x": "1"})]}, "over 63 characters"),
        ({"pools": [pool("a", {"x": "1"}, concurrency=2)]}, "concurrency"),
        ({"pools": [pool("a", {"x": "1"}, configuration={"periodd": "1m"})]}, "periodd"),
        ({"pools": [pool("a", {"x": "1"}, configuration={"maxFailedNodes": 5})]}, "max-failed"),
        ({"pools": [pool("a", {"x": "1"})], "extraArgs": {"pool": "b"}}, "sets --pool"),
        ({"pools": [pool(f"p{n}", {f"a{n}": "1", f"b{n}": "1"}) for n in range(9)]}, "256 terms"),
    ],
)
def test_what_cannot_work_is_refused(render, values, cause):
    with pytest.raises(Refused, match=re.escape(cause)):
        render(values)
