"""A Node as the API server has it. Every reading is fresh."""

import json
from collections.abc import Mapping

from . import records
from .api import NODES, STRATEGIC, Api, Json
from .waiting import PATIENCE_SECONDS, wait_for


def of_daemonset(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


class NodeObject:
    def __init__(self, api: Api, name: str) -> None:
        self.name = name
        self.path = f"{NODES}/{name}"
        self._api = api

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    def get(self) -> Json:
        return self._api.get(self.path)

    @property
    def cordoned(self) -> bool:
        return records.is_cordoned(self.get())

    @property
    def in_cycle(self) -> bool:
        return records.is_in_cycle(self.get())

    @property
    def labels(self) -> dict[str, str]:
        return records.labels(self.get())

    @property
    def annotations(self) -> dict[str, str]:
        return records.annotations(self.get())

    @property
    def taints(self) -> list[Json]:
        """Without those that Kubernetes derives from the cordon and the conditions."""
        taints = self.get()["spec"].get("taints", [])
        return [taint for taint in taints if not taint["key"].startswith("node.kubernetes.io/")]

    @property
    def cycle_record(self) -> Json:
        return dict(json.loads(self.annotations.get(records.CYCLE_RECORD, "{}")))

    @property
    def history(self) -> Json:
        return dict(json.loads(self.annotations.get(records.HISTORY, "{}")))

    @property
    def ticket(self) -> Json:
        return dict(json.loads(self.annotations.get(records.TICKET, "{}")))

    @property
    def update(self) -> Json:
        return dict(json.loads(self.annotations.get(records.UPDATE, "{}")))

    @property
    def past_cycles(self) -> list[Json]:
        return list(self.history.get("cycles", []))

    @property
    def verdict(self) -> str | None:
        """On the last reboot."""
        return dict[str, str](self.history.get("health", {})).get("verdict")

    @property
    def condition(self) -> Json:
        return records.condition(self.get())

    @property
    def reason(self) -> str | None:
        return self.condition.get("reason")

    def patch(self, patch: Json) -> None:
        self._api.patch(self.path, patch)

    def patch_status(self, status: Json) -> None:
        self._api.patch(f"{self.path}/status", {"status": status}, STRATEGIC)

    def label(self, labels: Mapping[str, str | None]) -> None:
        self.patch({"metadata": {"labels": labels}})

    def annotate(self, annotations: Mapping[str, str | None]) -> None:
        self.patch({"metadata": {"annotations": annotations}})

    def edit_record(self, annotation: str, **fields: object) -> None:
        """Changes fields of a stored record, which is how a test skips minutes of waiting."""
        record = json.loads(self.annotations.get(annotation, '{"v":1}'))
        self.annotate({annotation: json.dumps(record | fields, separators=(",", ":"))})

    def cordon(self, cordoned: bool = True) -> None:
        self.patch({"spec": {"unschedulable": cordoned}})

    def taint(self, key: str, effect: str | None = "NoSchedule") -> None:
        """With no effect, it takes the taint off."""

        def patched() -> bool:
            node = self.get()
            taints = [taint for taint in node["spec"].get("taints", []) if taint["key"] != key]
            taints += [{"key": key, "effect": effect}] if effect else []
            version = {"resourceVersion": node["metadata"]["resourceVersion"]}
            patch = {"metadata": version, "spec": {"taints": taints}}
            headers = {"Content-Type": "application/merge-patch+json"}
            return self._api.send("PATCH", self.path, patch, headers)[0] == 200

        wait_for(f"the taint {key}", patched)

    def pods(self) -> list[str]:
        """The names of the pods here, but for those of DaemonSets and static ones."""
        pods = self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self.name}")
        movable = (
            p for p in pods if not of_daemonset(p) and records.MIRROR not in records.annotations(p)
        )
        return sorted(pod["metadata"]["name"] for pod in movable)

    def events(self, reason: str | None = None) -> list[Json]:
        events = self._api.items("/apis/events.k8s.io/v1/namespaces/default/events")
        ours = [
            event
            for event in events
            if event["regarding"]["name"] == self.name
            and event.get("eventTime")  # Kubernetes' own controllers leave it out.
            and reason in (None, event["reason"])
        ]
        return sorted(ours, key=lambda event: event["eventTime"])

    def wait_for_reason(self, reason: str, *details: str, timeout: float = PATIENCE_SECONDS) -> str:
        """Returns the condition's message, once it has the reason and every one of the details."""

        def message() -> list[str]:
            found = self.condition
            text = found.get("message", "")
            matches = found.get("reason") == reason and all(part in text for part in details)
            return [text] if matches else []

        return wait_for(f"{self.name} to say {reason} {list(details)}", message, timeout)[0]

    def wait_for_cordon(self) -> None:
        wait_for(f"{self.name} to be cordoned", lambda: self.cordoned)
