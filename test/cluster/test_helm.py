"""The chart under the real Helm, and manifests that were written for kured."""

import json
import tempfile
from pathlib import Path

import pytest

from chart.rendering import umbrella
from cluster.checks import assert_never_disturbed, assert_reboots_safely, start_stuck_drain
from lab import ControlPlane, records, wait_for


@pytest.mark.slow
def test_server_side_apply_keeps_a_pause_and_a_held_lock(lab):
    node = lab.add_node()
    lab.helm("install", "rota", lab.chart, "--server-side=true", "-f", lab.values_file())
    lab.wait_for_policy("rota")

    def upgrade(period):
        values = lab.values_file({"dsAnnotations": {"period": period}}, period=period)
        lab.helm("upgrade", "rota", lab.chart, "--server-side=true", "-f", values)
        assert lab.annotations()["period"] == period

    start_stuck_drain(lab, node)
    lock = lab.lock()
    upgrade("2s")
    assert lab.lock() == lock and lab.holders() == [node.name]

    assert lab.laptop.rota("pause", "by the plugin", "-n", lab.namespace).returncode == 0
    upgrade("3s")
    assert "by the plugin" in lab.annotations()[records.PAUSED]
    wait_for("the slot to be free", lambda: not lab.holders())

    by_hand = {records.PAUSED: "by hand", records.LOCK: '{"nodeID":"manual"}'}
    pairs = [f"{key}={value}" for key, value in by_hand.items()]
    lab.plane.kubectl("annotate", "--overwrite", "-n", lab.namespace, "ds/rota", *pairs)
    upgrade("4s")
    lab.helm("rollback", "rota")
    assert by_hand.items() <= lab.annotations().items()


def test_a_real_release_has_the_hook_from_its_first_install(lab):
    lab.helm("install", "rota", lab.chart)
    assert "activeDeadlineSeconds: 285" in lab.helm("get", "hooks", "rota")


def test_an_umbrella_chart_that_ran_kured_is_told_of_the_alias(lab, tmp_path):
    aliased = umbrella(tmp_path / "a/platform", lab.chart, "kured")
    lab.helm("install", "os", aliased)
    with pytest.raises(RuntimeError, match="alias: kured"):
        lab.helm("upgrade", "os", umbrella(tmp_path / "b/platform", lab.chart))


def kureds_manifest(lab):
    """What kured's plain manifest creates, with rota's image and this lab's namespace."""
    rbac = "rbac.authorization.k8s.io"

    def item(version, kind, **fields):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": "kured"}, **fields}

    def role(kind, *rules):
        subject = {"kind": "ServiceAccount", "name": "kured", "namespace": lab.namespace}
        reference = {"apiGroup": rbac, "kind": kind, "name": "kured"}
        binding = item(f"{rbac}/v1", f"{kind}Binding", roleRef=reference, subjects=[subject])
        return [item(f"{rbac}/v1", kind, rules=rules), binding]

    def rule(group, resource, *verbs, **more):
        return {"apiGroups": [group], "resources": [resource], "verbs": verbs, **more}

    flags = ["--reboot-sentinel=/sentinel/reboot-required", f"--ds-namespace={lab.namespace}"]
    container = {
        "name": "kured",
        "image": "localhost/rota:any",
        "command": ["/usr/bin/kured", *flags, "--period=1s"],
        "securityContext": {"privileged": True, "readOnlyRootFilesystem": True},
        "env": [
            {"name": "KURED_NODE_ID", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
        ],
        "volumeMounts": [{"name": "sentinel", "mountPath": "/sentinel", "readOnly": True}],
    }
    pod = {
        "serviceAccountName": "kured",
        "hostPID": True,
        "containers": [container],
        "volumes": [{"name": "sentinel", "hostPath": {"path": "/var/run"}}],
    }
    labels = {"name": "kured"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return [
        item("v1", "ServiceAccount"),
        *role(
            "ClusterRole",
            rule("", "nodes", "get", "patch"),
            rule("", "pods", "list", "delete", "get"),
            rule("", "pods/eviction", "create"),
            rule("apps", "daemonsets", "get"),
        ),
        *role("Role", rule("apps", "daemonsets", "update", resourceNames=["kured"])),
        item(
            "apps/v1", "DaemonSet", spec={"selector": {"matchLabels": labels}, "template": template}
        ),
    ]


def test_kureds_manifest_with_only_the_image_swapped_names_what_is_missing(lab):
    node = lab.add_node()
    lab.expects_denials = True
    lab.apply(kureds_manifest(lab))
    node.wait_for_log("watch nodes", "patch nodes/status", "patch daemonsets", "watch pods")
    for check in ("permissions", "reboot-method"):
        wait_for(check, lambda check=check: node.metric("rota_check_failed", check=check) == 1)
    assert_never_disturbed(lab, node)


def test_kureds_manifest_reboots_with_the_changes_that_the_manual_gives(lab):
    node = lab.add_node(needs_reboot=True)
    roles = [item for item in lab.render({"fullnameOverride": "kured"}) if "Role" in item["kind"]]
    account, *_, daemonset = kureds_manifest(lab)
    daemonset["spec"]["template"]["spec"]["containers"][0]["args"] = ["--reboot-method=command"]
    lab.apply([account, *roles, daemonset])
    assert_reboots_safely(node)


@pytest.mark.slow
def test_the_quota_admits_the_priority_class_where_it_is_limited_as_on_gke(request, tmp_path):
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    limit = {**version, "kind": "ResourceQuotaConfiguration"}
    limit["limitedResources"] = [{"resource": "pods", "matchScopes": [scope]}]
    admission = {**version, "kind": "AdmissionConfiguration"}
    admission["plugins"] = [{"name": "ResourceQuota", "configuration": limit}]
    (tmp_path / "admission").write_text(json.dumps(admission))
    flags = [f"--admission-control-config-file={tmp_path}/admission"]

    with (
        tempfile.TemporaryDirectory(prefix="rota-") as folder,
        ControlPlane(Path(folder), api_flags=flags) as plane,
    ):
        release = ("rota", request.config.getoption("--chart"), "--namespace=default")
        plane.helm("install", *release)
        daemonset = plane.api.get("/apis/apps/v1/namespaces/default/daemonsets/rota")
        pod = {"metadata": {"name": "agent"}, "spec": daemonset["spec"]["template"]["spec"]}

        def create_pod():
            path = "/api/v1/namespaces/default/pods?dryRun=All"
            return plane.api.send("POST", path, pod, {"Content-Type": "application/json"})

        assert "insufficient quota" in create_pod()[1]
        plane.helm("upgrade", *release, "--set=resourceQuota.create=true")
        # The lab does not run the controller that counts.
        quota = "/api/v1/namespaces/default/resourcequotas/rota"
        status = {"hard": plane.api.get(quota)["spec"]["hard"], "used": {"pods": "0"}}
        plane.api.patch(f"{quota}/status", {"status": status})
        wait_for("the pod to be admitted", lambda: create_pod()[0] == 201)
