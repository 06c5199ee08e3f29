"""The resources of storage and database operators. The CRDs are real, and the operators played."""

from .api import Api, Json
from .waiting import wait_for

LONGHORN = "volumes.longhorn.io/v1beta2"
ROOK = "cephclusters.ceph.rook.io/v1"
CNPG = "clusters.postgresql.cnpg.io/v1"


class Operator:
    """Installs the CRD of `resource`, which is PLURAL.GROUP/VERSION."""

    def __init__(self, api: Api, namespace: str, resource: str) -> None:
        name, version = resource.split("/")
        plural, group = name.split(".", 1)
        self._api = api
        self._head = {"apiVersion": f"{group}/{version}", "kind": plural[:-1].capitalize()}
        self._path = f"/apis/{group}/{version}/namespaces/{namespace}/{plural}"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": plural, "singular": plural[:-1], "kind": self._head["kind"]},
            "versions": [{**served, "schema": {"openAPIV3Schema": schema}}],
        }
        head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        wait_for("an earlier one to go", lambda: not api.find(f"{definitions}/{name}"))
        api.request("POST", definitions, {**head, "metadata": {"name": name}, "spec": spec})
        wait_for(
            f"{name} to be served",
            lambda: (
                api.send("GET", self._path)[0] == 200
                and group in [found["name"] for found in api.get("/apis")["groups"]]
            ),
        )

    def report(self, name: str, status: Json) -> None:
        """Creates the object if need be."""
        if not self._api.find(f"{self._path}/{name}"):
            self._api.request("POST", self._path, {**self._head, "metadata": {"name": name}})
        self._api.patch(f"{self._path}/{name}/status", {"status": status})

    def delete(self, name: str) -> None:
        self._api.delete(f"{self._path}/{name}")
