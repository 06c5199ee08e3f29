"""Things to drain."""

from collections.abc import Mapping
from typing import Any

from . import records
from .api import Api, Json, path_of
from .availability import is_serving
from .kubelet import pod_path
from .waiting import wait_for


def _template(app: str, **spec: object) -> Json:
    containers = [{"name": "main", "image": "workload"}]
    return {
        "metadata": {"labels": {"app": app}},
        "spec": {"containers": containers, "automountServiceAccountToken": False, **spec},
    }


def asking(**requests: str) -> Json:
    """The part of a pod's spec that requests these resources."""
    resources = {"requests": requests, "limits": requests}
    return {"containers": [{"name": "main", "image": "workload", "resources": resources}]}


def on_node(name: str) -> Json:
    """The part of a pod's spec that pins it."""
    return {"nodeSelector": {"kubernetes.io/hostname": name}}


def rather_on(name: str) -> Json:
    """The part of a pod's spec that settles a tie, which the scheduler would break at random."""
    there = {"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}
    term = {"weight": 100, "preference": {"matchExpressions": [there]}}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [term]}
    return {"affinity": {"nodeAffinity": preferred}}


def apart_from(app: str, key: str = "kubernetes.io/hostname") -> Json:
    """The part of a pod's spec that keeps it from the application's pods."""
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return {"affinity": {"podAntiAffinity": required}}


class Workloads:
    """Makes objects in one namespace, and waits until they are in effect."""

    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self.namespace = namespace

    def _create(self, api_version: str, kind: str, name: str, spec: Json) -> str:
        metadata = {"name": name, "namespace": self.namespace}
        item = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
        return path_of(self._api.create(item))

    def pod_manifest(
        self,
        name: str,
        node: str,
        app: str = "",
        annotations: Mapping[str, str] = {},
        metadata: Mapping[str, object] = {},
        **spec: object,
    ) -> Json:
        """A pod with no controller. Its `app` label is its name unless given."""
        pod = {"apiVersion": "v1", "kind": "Pod", **_template(app or name, nodeName=node, **spec)}
        pod["metadata"] |= {"name": name, "namespace": self.namespace, "annotations": annotations}
        pod["metadata"] |= metadata
        return pod

    def pod(self, name: str, node: str, app: str = "", **details: Any) -> Json:
        """Creates what `pod_manifest` describes."""
        pod = self._api.create(self.pod_manifest(name, node, app, **details))
        wait_for(
            f"pod {name} to start",
            lambda: self._api.get(pod_path(pod))["status"]["phase"] != "Pending",
        )
        return pod

    def static_pod(self, app: str, node: str) -> None:
        """The mirror pod APP-NODE, as a kubelet makes it."""
        self.pod(f"{app}-{node}", node, app, annotations={records.MIRROR: "hash"})

    def slow_pod(self, name: str, node: str) -> None:
        """Once evicted, it keeps a drain open until `remove_pod`."""
        self.pod(name, node, annotations={"lab/stop-seconds": "never"})

    def guarded_pod(self, name: str, node: str) -> None:
        """Its budget, of the same name, refuses its eviction until `remove_budget`."""
        self.pod(name, node)
        self.budget(name, minAvailable=1)

    def find_pod(self, name: str) -> Json | None:
        return self._api.find(f"/api/v1/namespaces/{self.namespace}/pods/{name}")

    def wait_for_eviction(self, name: str) -> Json:
        """Of a pod that is slow to stop."""

        def terminating() -> Json | None:
            pod = self.find_pod(name)
            return pod if pod and "deletionTimestamp" in pod["metadata"] else None

        return wait_for(f"pod {name} to be evicted", terminating)

    def remove_pod(self, name: str) -> None:
        self._api.delete(f"/api/v1/namespaces/{self.namespace}/pods/{name}", gracePeriodSeconds=0)

    def deployment(
        self,
        app: str,
        replicas: int,
        annotations: Mapping[str, str] = {},
        spec: Mapping[str, object] = {},
        kind: str = "Deployment",
        wait: bool = True,
        name: str = "",
        **pod: object,
    ) -> str:
        """Its pods start out spread evenly over the nodes. Returns its path."""
        selector = {"matchLabels": {"app": app}}
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": selector,
        }
        template = _template(app, topologySpreadConstraints=[spread], **pod)
        template["metadata"]["annotations"] = annotations
        whole = {"replicas": replicas, "selector": selector, "template": template, **spec}
        if kind == "StatefulSet":
            whole["serviceName"] = app
        path = self._create("apps/v1", kind, name or app, whole)
        if wait:
            wait_for(f"{app} to be ready", lambda: self.ready(app) == replicas)
        return path

    def claim(self, name: str, *modes: str, node: str = "") -> Json:
        """Makes a bound claim, with its volume on `node` if given. Returns a pod's volume."""
        size, volume_name = {"storage": "1Gi"}, f"{self.namespace}-{name}"
        volume: Json = {
            "capacity": size,
            "accessModes": modes,
            "csi": {"driver": "lab.example.com", "volumeHandle": name},
            "claimRef": {"namespace": self.namespace, "name": name},
        }
        if node:
            here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
            volume["nodeAffinity"] = {
                "required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}
            }
        head = {"apiVersion": "v1", "kind": "PersistentVolume"}
        self._api.create({**head, "metadata": {"name": volume_name}, "spec": volume})
        spec = {"accessModes": modes, "resources": {"requests": size}, "volumeName": volume_name}
        bound = {"pv.kubernetes.io/bind-completed": "yes"}
        metadata = {"name": name, "namespace": self.namespace, "annotations": bound}
        self._api.create(
            {**head, "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
        )
        return {"name": "data", "persistentVolumeClaim": {"claimName": name}}

    def crash_loop(self, pod: Json) -> None:
        """For a pod whose kubelet leaves it alone: see Machine.stale_apps."""
        status = pod["status"] | {"conditions": [{"type": "Ready", "status": "False"}]}
        status["containerStatuses"][0]["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        self._api.patch(pod_path(pod) + "/status", {"status": status})

    def daemonset(self, app: str, nodes: int, wait: bool = True, **pod: object) -> str:
        """Returns its path."""
        spec = {"selector": {"matchLabels": {"app": app}}, "template": _template(app, **pod)}
        path = self._create("apps/v1", "DaemonSet", app, spec)
        wait_for(f"{app} to be ready", lambda: not wait or self.ready(app) == nodes)
        return path

    def pods(self, app: str) -> list[Json]:
        return self._api.items(f"/api/v1/namespaces/{self.namespace}/pods?labelSelector=app={app}")

    def ready(self, app: str) -> int:
        return sum(map(is_serving, self.pods(app)))

    def budget(self, app: str, name: str = "", wait: bool = True, **limit: int | str) -> str:
        """Returns its path."""
        spec = {"selector": {"matchLabels": {"app": app}}, **limit}
        path = self._create("policy/v1", "PodDisruptionBudget", name or app, spec)
        wait_for(
            f"the budget of {app} to be counted",
            lambda: not wait or self._api.get(path)["status"].get("observedGeneration"),
        )
        return path

    def remove_budget(self, name: str) -> None:
        self._api.delete(f"/apis/policy/v1/namespaces/{self.namespace}/poddisruptionbudgets/{name}")
