"""The chart's other objects, and the files made from it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from chart.rendering import Refused, helm

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
MONITORING = {key: {"create": True} for key in ("metrics", "alerts", "dashboard")}
WITH_HOOK = {"uninstallHook": {"inRenderedOutput": True}}


@pytest.mark.parametrize("values", [{}, MONITORING | WITH_HOOK])
def test_lint(program, chart, values):
    assert "0 chart(s) failed" in helm(program, "lint", "--strict", chart, values=values)


def test_the_defaults_need_no_custom_resources(render):
    groups = {item["apiVersion"].removesuffix("v1") for item in render().objects}
    assert {group for group in groups if not group.endswith(".k8s.io/")} == {"", "apps/"}


@pytest.mark.parametrize(
    ("release", "values", "name"),
    [
        ("rota", {}, "rota"),
        ("nightly", {}, "nightly-rota"),
        ("kured", {"nameOverride": "kured"}, "kured"),
        ("nightly", {"nameOverride": "kured"}, "nightly-kured"),
        ("rota", {"fullnameOverride": "x" * 70}, "x" * 63),
    ],
)
def test_the_lock_is_the_releases_daemonset(render, release, values, name):
    rendered = render(values | WITH_HOOK, name=release)
    assert rendered.one("DaemonSet")["metadata"]["name"] == name
    assert (rendered.flag("ds-name"), rendered.flag("ds-namespace")) == ([name], ["ops"])
    assert rendered.all("Role")[0]["rules"][0]["resourceNames"] == [name]
    hook = rendered.one("Job")
    assert f"--ds-name={name}" in hook["spec"]["template"]["spec"]["containers"][0]["args"]
    assert len(hook["metadata"]["name"]) <= 57


def test_sharing_another_releases_lock(render):
    release = render({"extraArgs": {"ds-name": "workers", "ds-namespace": "other"}} | WITH_HOOK)
    role = release.all("Role")[0]
    assert (role["metadata"]["namespace"], role["rules"][0]["resourceNames"]) == (
        "other",
        ["workers"],
    )
    assert not release.all("Job")


def test_rendered_output_has_no_job_that_would_pause_the_fleet(render):
    assert not render().all("Job")


@pytest.mark.parametrize(("wait", "seconds"), [("", 285), ("1h30s", 3675), ("0", 45)])
def test_the_hook_has_a_deadline_after_its_wait(render, wait, seconds):
    job = render({"uninstallHook": {"inRenderedOutput": True, "wait": wait}}).one("Job")
    assert job["spec"]["activeDeadlineSeconds"] == seconds


def test_a_wait_that_is_no_duration_is_refused(render):
    with pytest.raises(Refused, match="is not a duration"):
        render({"uninstallHook": {"inRenderedOutput": True, "wait": "4 minutes"}})


@pytest.mark.parametrize(
    ("values", "policy"),
    [
        ({}, None),
        ({"hostNetwork": True}, "ClusterFirstWithHostNet"),
        ({"hostNetwork": True, "dnsPolicy": "Default"}, "Default"),
    ],
)
def test_cluster_dns_works_on_the_hosts_network(render, values, policy):
    assert render(values).pod.get("dnsPolicy") == policy


@pytest.mark.parametrize(
    ("values", "on_gke", "count"),
    [
        ({}, False, 0),
        ({}, True, 1),
        ({"priorityClassName": "mine"}, True, 0),
        ({"resourceQuota": {"create": False}}, True, 0),
        ({"resourceQuota": {"create": True}}, False, 1),
    ],
)
def test_gke_gets_a_quota_for_the_priority_class(render, values, on_gke, count):
    release = render(values, apis=["networking.gke.io/v1"] if on_gke else [])
    assert len(release.all("ResourceQuota")) == count


def test_what_is_turned_off_is_absent(render):
    off = {key: {"create": False} for key in ("rbac", "admissionPolicy", "uninstallHook")}
    off["uninstallHook"]["inRenderedOutput"] = True
    release = render(off | {"serviceAccount": {"create": False, "name": "mine"}})
    assert [item["kind"] for item in release.objects] == ["DaemonSet"]
    assert release.pod["serviceAccountName"] == "mine"


def test_pod_values(render):
    direct = {
        "affinity": {"nodeAffinity": {}},
        "hostNetwork": True,
        "initContainers": [{"name": "first", "image": "x"}],
        "priorityClassName": "mine",
        "tolerations": [{"operator": "Exists"}],
    }
    release = render(
        {
            **direct,
            "image": {
                "repository": "r.example/rota",
                "tag": 20310101,
                "pullSecrets": [{"name": "p"}],
            },
            "nodeSelector": {"pool": 7},
            "podLabels": {"team": True},
            "podAnnotations": {"port": 8080},
            "dsAnnotations": {"note": "a: b"},
            "serviceAccount": {"extraAnnotations": {"a": "1", "b": "2"}},
            "updateStrategy": "OnDelete",
            "revisionHistoryLimit": 0,
            "livenessProbe": None,
        }
    )
    daemon_set = release.one("DaemonSet")
    template = daemon_set["spec"]["template"]["metadata"]
    assert {key: release.pod[key] for key in direct} == direct
    assert release.container["image"] == "r.example/rota:20310101"
    assert release.pod["imagePullSecrets"] == [{"name": "p"}]
    assert release.pod["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "7"}
    assert (template["labels"]["team"], template["annotations"]) == ("true", {"port": "8080"})
    namespace = daemon_set["metadata"]["namespace"]
    assert daemon_set["metadata"]["annotations"] == {
        "note": "a: b",
        "kustomize.toolkit.fluxcd.io/ssa": "Merge",
        "rota.reboot/lock": f"{namespace}/rota/weave.works/kured-node-lock",
    }
    assert release.one("ServiceAccount")["metadata"]["annotations"] == {"a": "1", "b": "2"}
    assert daemon_set["spec"]["updateStrategy"] == {"type": "OnDelete"}
    assert daemon_set["spec"]["revisionHistoryLimit"] == 0
    assert "livenessProbe" not in release.container


def test_the_monitor_finds_the_agents_and_not_the_hook(render):
    release = render({"metrics": {"create": True}, "extraArgs": {"metrics-port": 9100}} | WITH_HOOK)
    service, monitor = release.one("Service"), release.one("ServiceMonitor")["spec"]

    def selects(kind):
        labels = release.one(kind)["spec"]["template"]["metadata"]["labels"]
        return service["spec"]["selector"].items() <= labels.items()

    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert selects("DaemonSet") and not selects("Job")
    (port,) = service["spec"]["ports"]
    assert port["name"] == monitor["endpoints"][0]["port"]
    assert port["targetPort"] == release.container["ports"][0]["containerPort"] == 9100


def test_alerts_fire_when_they_should(render, tmp_path):
    rules = render(MONITORING).one("PrometheusRule")["spec"]
    (tmp_path / "alerts.yaml").write_text(yaml.safe_dump(rules))
    cases = Path(shutil.copy(HERE / "alert_cases.yaml", tmp_path))
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    for rule in rules["groups"][0]["rules"]:
        assert rule["alert"] in cases.read_text()


SOAKING_POOL = {"name": "gpu", "nodeSelector": {"gpu": "1"}, "configuration": {"canarySoak": "1h"}}


@pytest.mark.parametrize(
    ("delay", "pools", "wait"),
    [
        (0, [], "3600s"),
        ("1.5h", [], "9000s"),
        ("$(X)", [], "3600s"),
        ("1m", [SOAKING_POOL], "7260s"),
    ],
)
def test_the_rest_between_nodes_is_no_stall(render, delay, pools, wait):
    release = render(MONITORING | {"configuration": {"lockReleaseDelay": delay}, "pools": pools})
    rules = release.one("PrometheusRule")["spec"]["groups"][0]["rules"]
    assert [rule["for"] for rule in rules if rule["alert"] == "RotaCycleStalled"] == [wait]


def test_alerts_and_panels_keep_clusters_apart(render):
    release = render(MONITORING)
    panels = json.loads(release.one("ConfigMap")["data"]["rota.json"])["panels"]
    shown = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = release.one("PrometheusRule")["spec"]["groups"][0]["rules"]
    for query in shown:
        assert query.count('{cluster=~"$cluster"') == len(re.findall("rota_|kured_", query)), query
    for query in shown + [rule["expr"] for rule in rules]:
        assert not re.search(r"\b(by|on) \((?!cluster\b)", query), query


@pytest.mark.parametrize(
    ("pattern", "match_only", "blocking"),
    [
        ("", False, None),
        ("^Rota", False, None),
        (".*", True, None),
        ("^Rota", True, "RotaRebootOverdue"),
        ("^(Ceph|Watch)", True, "Watchdog"),
        ("^Ceph", True, None),
    ],
)
def test_the_notes_name_alerts_that_would_block_for_ever(chart, pattern, match_only, blocking):
    settings = {
        "prometheusUrl": "http://p",
        "alertFilterRegexp": pattern,
        "alertFilterMatchOnly": match_only,
    }
    values = {"alerts": {"create": True}, "configuration": settings}
    notes = helm("helm", "install", "rota", chart, "--dry-run=client", values=values)
    assert re.findall(r"for ever: (.*?)\.", notes) == ([blocking] if blocking else [])


def test_queries_are_valid_and_name_the_agents_metrics(render, agent, tmp_path):
    release = render(MONITORING)
    panels = json.loads(release.one("ConfigMap")["data"]["rota.json"])["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    queries += [
        rule["expr"] for rule in release.one("PrometheusRule")["spec"]["groups"][0]["rules"]
    ]
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules"], check=True)

    binary = agent.read_bytes()
    for metric in set(re.findall(r"\b(?:rota|kured)_\w+", " ".join(queries))):
        assert metric.encode() in binary, metric


def test_the_plain_manifest_is_current():
    rendered = subprocess.check_output([ROOT / "deploy/render.sh"], text=True)
    assert rendered == (ROOT / "deploy/rota.yaml").read_text(), (
        "deploy/render.sh > deploy/rota.yaml"
    )


def test_the_chart_names_this_version_of_the_agent(render, agent):
    version = subprocess.check_output([agent, "--version"], text=True).split()[-1]
    assert render().container["image"] == f"localhost/rota:{version}"


def test_days_count_wherever_the_chart_adds_durations(render):
    values = {"configuration": {"canarySoak": "1d", "lockReleaseDelay": "0.5d30m"}}
    release = render(
        MONITORING | values | {"uninstallHook": {"inRenderedOutput": True, "wait": "1d"}}
    )
    rules = release.one("PrometheusRule")["spec"]["groups"][0]["rules"]
    (stalled,) = (rule for rule in rules if rule["alert"] == "RotaCycleStalled")
    assert stalled["for"] == f"{(1 + 24 + 12) * 3600 + 1800}s"
    assert release.one("Job")["spec"]["activeDeadlineSeconds"] == 86400 + 45


BUILT_IN = {"volumes.longhorn.io", "cephclusters.ceph.rook.io", "clusters.postgresql.cnpg.io"}
OWN_CHECK = "kafkas.example.com:status.conditions.Ready=True"


@pytest.mark.parametrize(
    ("values", "granted"),
    [
        ({}, BUILT_IN),
        ({"configuration": {"healthCheck": False}}, set()),
        ({"configuration": {"healthCheck": [False, OWN_CHECK]}}, {"kafkas.example.com"}),
        ({"configuration": {"healthCheck": OWN_CHECK}}, {*BUILT_IN, "kafkas.example.com"}),
        ({"extraArgs": {"health-check": [OWN_CHECK, "off"]}}, {"kafkas.example.com"}),
    ],
)
def test_the_role_may_list_just_what_the_health_checks_name(render, check_config, values, granted):
    release = render(values)
    rules = [
        rule
        for rule in release.one("ClusterRole")["rules"]
        if rule["apiGroups"][0] not in ("", "apps", "policy", "admissionregistration.k8s.io")
    ]
    assert {f"{rule['resources'][0]}.{rule['apiGroups'][0]}" for rule in rules} == granted
    assert all(rule["verbs"] == ["list"] for rule in rules)
    check_config(release)


@pytest.mark.parametrize("check", ["secrets:data.key=x", "*.*:a=b", "volumes.longhorn.io"])
def test_a_health_check_that_would_grant_too_much_or_nothing_is_refused(render, check):
    with pytest.raises(Refused, match="healthCheck"):
        render({"configuration": {"healthCheck": [check]}})
