"""Other tools that take nodes down, played by their documented signs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import records
from .api import Json
from .node import Node
from .waiting import wait_for

if TYPE_CHECKING:
    from .cluster import Lab

NAMESPACE = "medik8s-leases"
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
DRIVER_STATE = "nvidia.com/gpu-driver-upgrade-state"

# It begins its work on a node, and gives what ends it.
Tool = Callable[["Lab", Node], Callable[[], object]]


def system_upgrade_controller(lab: "Lab", node: Node) -> Callable[[], object]:
    name = f"apply-k3s-on-{node.name}"
    lab.apps.pod(name, node.name, metadata={"labels": {"upgrade.cattle.io/plan": "k3s"}})
    return lambda: lab.api.patch(
        f"/api/v1/namespaces/{lab.apps.namespace}/pods/{name}",
        {"metadata": {"annotations": {"lab/phase": "Succeeded"}}},
    )


def nvidia(lab: "Lab", node: Node) -> Callable[[], object]:
    node.label({DRIVER_STATE: "pod-restart-required"})
    return lambda: node.label({DRIVER_STATE: "upgrade-done"})


def set_condition(node: Node, kind: str, status: str = "True") -> None:
    node.patch_status({"conditions": [{"type": kind, "status": status, "reason": "Firmware"}]})


def kep_5683(lab: "Lab", node: Node) -> Callable[[], object]:
    set_condition(node, "MaintenanceInProgress")
    return lambda: set_condition(node, "MaintenanceInProgress", "False")


def install_medik8s(lab: "Lab") -> None:
    lab.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})


def remove_medik8s(lab: "Lab") -> None:
    """The lab does not run the controller that empties a namespace."""
    path = f"/api/v1/namespaces/{NAMESPACE}"
    lab.api.delete(LEASES)
    for kind in ("rolebindings", "roles"):
        lab.api.delete(f"/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/{kind}")
    lab.api.delete(path)
    if namespace := lab.api.find(path):
        lab.api.request("PUT", f"{path}/finalize", {**namespace, "spec": {"finalizers": []}})
    wait_for("the namespace to go", lambda: not lab.api.find(path))


def lease_of(lab: "Lab", node: Node) -> Json | None:
    return lab.api.find(f"{LEASES}/node-{node.name}")


def put_lease(lab: "Lab", node: Node, **fields: object) -> None:
    spec: Json = {"holderIdentity": "Node-Healthcheck", "leaseDurationSeconds": 3600}
    spec |= {"renewTime": records.timestamp(), **fields}
    metadata = {"name": f"node-{node.name}", "namespace": NAMESPACE}
    head = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    lab.api.create({**head, "metadata": metadata, "spec": spec})


def medik8s(lab: "Lab", node: Node) -> Callable[[], object]:
    put_lease(lab, node)
    return lambda: lab.api.delete(f"{LEASES}/node-{node.name}")
