"""Whether each application has had a Ready replica, by every version of its pods."""

import time
from collections import Counter, defaultdict

from . import records
from .api import Api, Informer, Json


def is_serving(pod: Json) -> bool:
    ready = records.condition(pod, "Ready").get("status") == "True"
    return ready and "deletionTimestamp" not in pod["metadata"]


class Availability:
    """Follows the pods of a namespace, by their `app` label, from now until it is closed."""

    def __init__(self, api: Api, namespace: str) -> None:
        self._serving: dict[str, set[str]] = defaultdict(set)
        self._down_since: dict[str, float] = {}
        self._seconds: dict[str, float] = defaultdict(float)
        self._outages: Counter[str] = Counter()
        self._fewest: dict[str, int] = {}
        self._pods = Informer(api, f"/api/v1/namespaces/{namespace}/pods", self._note)

    def _note(self, pod: Json, deleted: bool) -> None:
        app, uid = records.labels(pod).get("app", ""), pod["metadata"]["uid"]
        serving = self._serving[app]
        if is_serving(pod) and not deleted:
            serving.add(uid)
            if app in self._down_since:
                self._seconds[app] += time.time() - self._down_since.pop(app)
        elif uid in serving:
            serving.remove(uid)
            self._fewest[app] = min(len(serving), self._fewest.get(app, len(serving)))
            if not serving:
                self._down_since[app] = time.time()
                self._outages[app] += 1

    def outages(self) -> dict[str, int]:
        self._pods.catch_up()
        return dict(self._outages)

    def fewest_ready(self) -> dict[str, int]:
        """Of each application that has lost a Ready pod."""
        self._pods.catch_up()
        return dict(self._fewest)

    def seconds_down(self) -> float:
        """Summed over the applications."""
        self._pods.catch_up()
        lasting = sum(time.time() - since for since in self._down_since.values())
        return sum(self._seconds.values()) + lasting

    def close(self) -> None:
        self._pods.stop()
