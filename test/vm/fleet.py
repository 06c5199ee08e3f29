"""A release of the packaged chart on some guests, and what a finished reboot looks like."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from lab import ControlPlane, records, waiting
from lab.api import Json, path_of
from lab.timeline import Timeline
from vm.machines import PATIENCE_SECONDS, Guest

NAMESPACE = "kube-system"
PODS = "/api/v1/namespaces/default/pods"

# What the install script of a Debian kernel does.
ASK_FOR_REBOOT = (
    "touch /var/run/reboot-required; echo linux-image-amd64 >>/var/run/reboot-required.pkgs"
)


def wait_for(what: str, probe: Callable[[], object]) -> None:
    print(f"waiting for {what}", flush=True)
    waiting.wait_for(what, probe, PATIENCE_SECONDS)


class Fleet:
    def __init__(self, plane: ControlPlane, guests: list[Guest], chart: Path) -> None:
        self.plane = plane
        self.guests = guests
        self.timeline = Timeline(plane.api, NAMESPACE)
        self._chart = chart

    def __enter__(self) -> "Fleet":
        # Kubelets project this into every pod. The lab does not run the controller that makes it.
        authority = f"--from-file=ca.crt={self.plane.ca}"
        for namespace in ("default", NAMESPACE):
            self.plane.kubectl(
                "create", "-n", namespace, "configmap", "kube-root-ca.crt", authority
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.timeline.stop()
        with contextlib.suppress(RuntimeError):
            print(self.plane.kubectl("get", "pods", "--all-namespaces", "--output=wide"))
            print(self.kubectl("logs", "--selector=app.kubernetes.io/name=rota", "--tail=40"))

    def kubectl(self, *args: str) -> str:
        return self.plane.kubectl(f"--namespace={NAMESPACE}", "--request-timeout=2m", *args)

    def helm(self, *args: str | Path) -> str:
        return self.plane.helm(f"--namespace={NAMESPACE}", *args, f"--timeout={PATIENCE_SECONDS}s")

    def install(self, values: Json | None = None, **configuration: object) -> None:
        self.apply(values, **configuration)
        for guest in self.guests:
            self.wait_for_reason(guest, "NotRequired")

    def apply(self, values: Json | None = None, **configuration: object) -> None:
        """Installs the release, or replaces all of its values."""
        settings = {"period": "5s", "preRebootNodeLabels": ["lb=off"], **configuration}
        path = self.plane.folder / "values.json"
        path.write_text(json.dumps({**(values or {}), "configuration": settings}))
        for guest in self.guests:
            self.kubectl("label", "--overwrite", "node", guest.name, "lb=on")
        self.helm("upgrade", "--install", "rota", self._chart, "--values", path)

    def run_workload(self) -> set[str]:
        """Starts one pod for each guest, and returns their names."""
        self._create("Deployment", "app", {}, replicas=len(self.guests))
        return self.wait_for_workload()

    def run_daemonset(self, name: str, ready_while: str) -> None:
        """Its pods are Ready while that file is in their host's /run."""
        probe = {"exec": {"command": ["/busybox", "test", "-e", f"/host{ready_while}"]}}
        container = {
            "readinessProbe": {**probe, "periodSeconds": 5, "timeoutSeconds": 30},
            "volumeMounts": [{"name": "run", "mountPath": "/host/run"}],
        }
        path = self._create("DaemonSet", name, container)
        wait_for(
            f"{name} to be Ready",
            lambda: self.plane.api.get(path)["status"]["numberReady"] == len(self.guests),
        )

    def run_what_needs(self, name: str, path: str) -> None:
        """A Deployment of one pod, which cannot start unless that file is on its host."""
        volume = {"name": "needed", "hostPath": {"path": path, "type": "File"}}
        container = {"volumeMounts": [{"name": "needed", "mountPath": "/needed"}]}
        created = self._create("Deployment", name, container, volume, replicas=1)
        wait_for(
            f"{name} to be Ready",
            lambda: self.plane.api.get(created)["status"].get("readyReplicas"),
        )

    def _create(self, kind: str, name: str, container: Json, *volumes: Json, **spec: object) -> str:
        labels = {"app": name}
        pod = {
            "containers": [{"name": name, "image": "localhost/pause:1", **container}],
            "volumes": [{"name": "run", "hostPath": {"path": "/run"}}, *volumes],
            "terminationGracePeriodSeconds": 1,
        }
        spec["selector"] = {"matchLabels": labels}
        spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
        metadata = {"name": name, "namespace": "default"}
        item = {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}
        return path_of(self.plane.api.create(item))

    def wait_for_workload(self) -> set[str]:
        def running() -> bool:
            phases = [pod["status"]["phase"] for pod in self.plane.api.items(PODS)]
            return phases == ["Running"] * len(self.guests)

        wait_for("the workload to run", running)
        return {pod["metadata"]["name"] for pod in self.plane.api.items(PODS)}

    def wait_for_reason(self, guest: Guest, reason: str) -> str:
        wait_for(
            f"{guest.name} to say {reason}",
            lambda: records.condition(guest.node).get("reason") == reason,
        )
        return records.condition(guest.node).get("message", "")

    def holders(self) -> list[str]:
        return records.holders(
            self.plane.api.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/rota")
        )

    def check_rebooted(self, guest: Guest, old_boot: str) -> None:
        """Waits for the cycle to end, and requires one reboot and a node that is as it was."""

        def boot(node: Json) -> str:
            return node["status"]["nodeInfo"]["bootID"]

        wait_for(f"{guest.name} to boot again", lambda: boot(guest.node) != old_boot)
        self.wait_for_reason(guest, "NotRequired")
        wait_for(f"{guest.name} to free its slot", lambda: guest.name not in self.holders())
        node = guest.node
        assert not records.is_cordoned(node) and not records.is_in_cycle(node)
        assert self.timeline.cordons(guest.name) == 1
        changes = self.timeline.changes
        boots = [value for _, value in changes(guest.name, boot)]
        assert boots[boots.index(old_boot) :] == [old_boot, guest.boot_id()]
        balancing = changes(guest.name, lambda node: records.labels(node).get("lb"))
        assert [value for _, value in balancing] == [None, "on", "off", "on"]
