"""A lab: nodes and a release of the chart, on a control plane that it leaves as it found it."""

import contextlib
import functools
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from . import records
from .api import FAULTS, NODES, Json
from .audit import Audit
from .control_plane import ControlPlane
from .kubelet import Kubelet, pod_path
from .laptop import Laptop
from .node import Node
from .sandbox import SANITIZER_REPORT
from .servers import run
from .timeline import Timeline
from .waiting import wait_for
from .workloads import Workloads

_serial = itertools.count(1)
_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_ANY_NAMESPACE = "namespace-of-the-lab"
_BY_HELM = {"app.kubernetes.io/managed-by": "Helm"}


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def _values_text(values: Mapping[str, object], configuration: Mapping[str, object]) -> str:
    settings = {_camel_case(name): value for name, value in configuration.items()}
    return json.dumps({**values, "configuration": {"period": "1s", **settings}})


@functools.cache
def _template(chart: Path, kubernetes: str, values: str) -> str:
    """For a stand-in of the namespace, so that tests with the same values share it."""
    return run(
        *("helm", "template", chart.name, chart, "--no-hooks", "--values=-"),
        f"--namespace={_ANY_NAMESPACE}",
        f"--kube-version={kubernetes}",
        "--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
        stdin=values,
    )


class Lab:
    """`agent` and `chart` are rota's or a peer's. The release goes into `namespace`."""

    def __init__(self, plane: ControlPlane, agent: Path, chart: Path) -> None:
        self.plane = plane
        self.api = plane.api
        self.chart = chart
        self.agent = agent
        self.nodes: dict[str, Node] = {}
        # Set these where a test means it to happen; otherwise `problems` reports it.
        self.expects_denials = False
        self.expects_exits = False

        # Short, because the path of a node's bus has to fit a socket address.
        self.folder = Path(tempfile.mkdtemp(prefix="lab", dir=plane.folder))
        serial = next(_serial)
        self.namespace = f"rota-{serial}"
        self.apps = Workloads(self.api, f"apps-{serial}")
        self.laptop = Laptop(self.folder / "laptop", plane, agent)
        self.daemonset_name = "rota"
        self._images: dict[str, Path] = {}
        self._all_nodes: list[Node] = []
        for name in (self.namespace, self.apps.namespace):
            self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        account = f"/api/v1/namespaces/{self.apps.namespace}/serviceaccounts/default"
        wait_for("the namespaces to be usable", lambda: self.api.find(account))
        self.audit = Audit(plane.audit_log, self.namespace)
        self.timeline = Timeline(self.api, self.namespace)
        self.kubelet = Kubelet(self.api, self.nodes)
        self.add_image(chart, agent)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.remove()

    # Nodes.

    def add_node(
        self,
        name: str = "",
        labels: Mapping[str, str] = {},
        needs_reboot: bool = False,
        proxy: bool | str = False,
        agent: bool = True,
    ) -> Node:
        """`proxy` is true, or a loopback address for it. Without `agent`, see `start_agent`."""
        number = len(self._all_nodes) + 1
        name = name or f"n{number}"
        proxy_host = "127.0.0.1" if proxy is True else proxy or None
        node = Node(self, name, self.folder / str(number), proxy_host)
        self._all_nodes.append(node)
        if not agent:
            node.stop_agent()
        self.add_node_object(name, {"kubernetes.io/os": "linux", **labels})
        self.nodes[name] = node
        node.boot()
        if needs_reboot:
            node.require_reboot()
        wait_for(f"{name} to take pods", lambda: not node.get()["spec"].get("taints"))
        return node

    def add_nodes(self, count: int, **options: Any) -> list[Node]:
        return [self.add_node(**options) for _ in range(count)]

    def add_node_object(
        self, name: str, labels: Mapping[str, str] = {}, ready: bool = True, **status: object
    ) -> None:
        """A Node with no machine under it. Without the label of an OS it gets no agent's pod."""
        labels = {"kubernetes.io/hostname": name[:63].strip(".-"), **labels}
        if os_name := labels.get("kubernetes.io/os"):
            labels["beta.kubernetes.io/os"] = os_name  # Or a controller adds it, some time later.
        metadata = {"name": name, "labels": labels}
        status["conditions"] = [{"type": "Ready", "status": str(ready)}]
        self.api.create(
            {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}
        )

    def delete_pod(self, pod: Json) -> None:
        self.api.delete(pod_path(pod), gracePeriodSeconds=0)

    # The release.

    def add_image(self, chart: Path, binary: Path, repository: str = "") -> None:
        """Pods of that repository, or else of the chart's default image, will run this binary."""
        values = yaml.load((chart / "values.yaml").read_text(), yaml.CSafeLoader)
        self._images[repository or values["image"]["repository"]] = binary

    def binary_for(self, pod: Json) -> Path | None:
        return self._images.get(pod["spec"]["containers"][0]["image"].rpartition(":")[0])

    def helm(self, *args: str | Path) -> str:
        return self.plane.helm(f"--namespace={self.namespace}", *args)

    def values_file(self, values: Mapping[str, object] = {}, **configuration: object) -> Path:
        """Keywords are the chart's `configuration`, in snake case. The period defaults to 1s."""
        path = self.folder / f"values-{next(_serial)}.json"
        path.write_text(_values_text(values, configuration))
        return path

    def render(self, values: Mapping[str, object] = {}, **configuration: object) -> list[Json]:
        text = _template(self.chart, self.plane.version, _values_text(values, configuration))
        text = text.replace(_ANY_NAMESPACE, self.namespace)
        return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item]

    def install(self, values: Mapping[str, object] = {}, **configuration: object) -> None:
        """Creates what the chart renders: `helm install`, at a fraction of the cost."""
        self.apply(self.render(values, **configuration))

    def apply(self, items: list[Json]) -> None:
        """The DaemonSet goes last, so that no agent acts before its admission policy does."""
        daemonsets = [item for item in items if item["kind"] == "DaemonSet"]
        for item in items:
            if item not in daemonsets:
                self._create(item)
        for daemonset in daemonsets:
            if any(item["kind"] == "ValidatingAdmissionPolicyBinding" for item in items):
                self.wait_for_policy(daemonset["spec"]["template"]["spec"]["serviceAccountName"])
            if "rota.reboot/pool" not in records.labels(daemonset):
                self.daemonset_name = daemonset["metadata"]["name"]
            self._create(daemonset)

    def _create(self, item: Json) -> None:
        metadata = item["metadata"]
        metadata.setdefault("namespace", self.namespace)
        metadata["labels"] = {**(metadata.get("labels") or {}), **_BY_HELM}
        self.api.create(item)

    def wait_for_policy(self, account: str) -> None:
        """Until the account, acting from no node, is refused a change to a Node."""
        headers = {
            "Impersonate-User": f"system:serviceaccount:{self.namespace}:{account}",
            "Content-Type": "application/merge-patch+json",
        }
        path = f"{next(iter(self.nodes.values())).path}?dryRun=All"
        patch = {"metadata": {"labels": {"lab/probe": "policy"}}}
        wait_for(
            "the admission policy to take effect",
            lambda: "ValidatingAdmissionPolicy" in self.api.send("PATCH", path, patch, headers)[1],
        )

    # The DaemonSet and its lock.

    @property
    def daemonset_path(self) -> str:
        return f"/apis/apps/v1/namespaces/{self.namespace}/daemonsets/{self.daemonset_name}"

    def annotations(self) -> dict[str, str]:
        return records.annotations(self.api.get(self.daemonset_path))

    def annotate(self, annotations: Mapping[str, str | None]) -> None:
        self.api.patch(self.daemonset_path, {"metadata": {"annotations": annotations}})

    def lock(self) -> str | None:
        return self.annotations().get(records.LOCK)

    def set_lock(self, lock: Json | str | None) -> None:
        self.annotate({records.LOCK: json.dumps(lock) if isinstance(lock, dict) else lock})

    def holders(self) -> list[str]:
        daemonset = self.api.find(self.daemonset_path)
        return records.holders(daemonset) if daemonset else []

    def coordinator(self) -> Node | None:
        record = json.loads(self.annotations().get(records.COORDINATOR, "{}"))
        return self.nodes.get(record.get("node"))

    def reboot_order(self) -> list[str]:
        """The node of each reboot request so far."""
        requests = [(each.at, name) for name, node in self.nodes.items() for each in node.requests]
        return [name for _, name in sorted(requests)]

    def wait_for_one(self, what: str, test: Callable[[Node], object]) -> Node:
        return wait_for(what, lambda: next(filter(test, self.nodes.values()), None))

    # The end.

    def stop(self) -> None:
        """Ends every process. Agents get SIGTERM, so that they report their leaks."""
        self.kubelet.stop()
        self.timeline.stop()
        with contextlib.ExitStack() as stack:
            for node in self._all_nodes:
                stack.callback(node.close)

    def problems(self) -> list[str]:
        """What no test wants, whatever it is about."""
        found = list(self.kubelet.failures)
        for log in self.folder.glob("*/*.log"):
            if report := SANITIZER_REPORT.search(log.read_text(errors="replace")):
                found.append(f"a sanitizer's report in {log}:\n{report[0]}")
        if not self.expects_exits:
            exits = {node.name: node.agent_exits for node in self._all_nodes if node.agent_exits}
            found += [f"the agent of {name} exited: {codes}" for name, codes in exits.items()]
        if not self.expects_denials:
            denied = [r for r in self.audit.requests() if r.status in (400, 403, 422)]
            found += [f"{r.node} was denied {r.verb} {r.uri}: {r.message}" for r in denied[:3]]
        return found

    def describe(self) -> str:
        """For the report of a failed test."""
        parts = []
        with contextlib.suppress(*FAULTS):
            parts.append(f"the DaemonSet's annotations: {str(self.annotations())[:2000]}")
        for node in self._all_nodes:
            parts.append(f"--- {node.name}: {node.reboots} reboot(s)\n{node.log[-6000:]}")
        return "\n".join(parts)

    def remove(self) -> None:
        """Namespaces stay, empty: deleting one costs more than most tests."""
        for kind in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
            self.api.delete(f"{_ADMISSION}/{kind}")
        self.api.delete(f"{_ADMISSION}/validatingwebhookconfigurations")
        for kind in ("clusterrolebindings", "clusterroles"):
            selector = "labelSelector=app.kubernetes.io/managed-by%3DHelm"
            self.api.delete(f"/apis/rbac.authorization.k8s.io/v1/{kind}?{selector}")
        self.api.delete("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
        self.api.delete(NODES)
        self.api.delete("/apis/scheduling.k8s.io/v1/priorityclasses?labelSelector=lab")
        self.api.delete("/api/v1/namespaces/kube-system/configmaps?labelSelector=lab")
        for namespace in (self.namespace, self.apps.namespace):
            for kind in ("deployments", "replicasets", "statefulsets", "daemonsets"):
                self.api.delete(f"/apis/apps/v1/namespaces/{namespace}/{kind}")
            self.api.delete(f"/apis/batch/v1/namespaces/{namespace}/jobs")
            self.api.delete(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets")
        wait_for("the last pods to go", self._remove_pods)
        for kind in ("rolebindings", "roles"):
            self.api.delete(f"/apis/rbac.authorization.k8s.io/v1/namespaces/default/{kind}")
        self.api.delete("/api/v1/namespaces/default/events")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _remove_pods(self) -> bool:
        pods = self.api.items("/api/v1/pods")
        for pod in pods:
            if pod["metadata"].get("finalizers"):
                self.api.patch(pod_path(pod), {"metadata": {"finalizers": None}})
        for namespace in {pod["metadata"]["namespace"] for pod in pods}:
            self.api.delete(f"/api/v1/namespaces/{namespace}/pods", gracePeriodSeconds=0)
        return not pods
