"""Every version of every Node and DaemonSet, so that a test misses no passing state."""

import time
from collections.abc import Callable
from typing import NamedTuple

from . import records
from .api import NODES, Api, Informer, Json, revision


class Version(NamedTuple):
    at: float
    item: Json
    deleted: bool

    @property
    def name(self) -> str:
        return str(self.item["metadata"]["name"])


class Timeline:
    def __init__(self, api: Api, namespace: str) -> None:
        self._nodes: list[Version] = []
        self._daemonsets: list[Version] = []

        def follow(path: str, versions: list[Version]) -> Informer:
            def record(item: Json, deleted: bool) -> None:
                versions.append(Version(time.time(), item, deleted))

            return Informer(api, path, record)

        self._node_informer = follow(NODES, self._nodes)
        self._daemonset_informer = follow(
            f"/apis/apps/v1/namespaces/{namespace}/daemonsets", self._daemonsets
        )

    def stop(self) -> None:
        self._node_informer.stop()
        self._daemonset_informer.stop()

    def latest(self) -> list[Json]:
        """The Nodes as last seen. It costs no request, and may lag."""
        return self._node_informer.objects()

    def nodes(self, name: str | None = None) -> list[Version]:
        self._node_informer.catch_up()
        return [version for version in self._nodes if name in (None, version.name)]

    def daemonsets(self) -> list[Version]:
        self._daemonset_informer.catch_up()
        return list(self._daemonsets)

    def changes(self, name: str, view: Callable[[Json], object]) -> list[tuple[float, object]]:
        """When the view of one Node took each of its values."""
        found: list[tuple[float, object]] = []
        for version in self.nodes(name):
            if not found or found[-1][1] != view(version.item):
                found.append((version.at, view(version.item)))
        return found

    def cordons(self, name: str) -> int:
        return sum(1 for _, cordoned in self.changes(name, records.is_cordoned) if cordoned)

    def reasons(self, name: str) -> list[object]:
        changes = self.changes(name, lambda node: records.condition(node).get("reason"))
        return [reason for _, reason in changes if reason]

    def together(self, test: Callable[[Json], bool] = records.is_cordoned) -> list[set[str]]:
        """Each set of Nodes for which the test held at one moment."""
        current: set[str] = set()
        found: list[set[str]] = []
        for version in sorted(self.nodes(), key=lambda version: revision(version.item)):
            current = current - {version.name}
            if test(version.item) and not version.deleted:
                current |= {version.name}
            if current and current not in found:
                found.append(current)
        return found

    def most_cordoned(self) -> int:
        return max(map(len, self.together()), default=0)

    def most_holders(self) -> int:
        return max((len(records.holders(version.item)) for version in self.daemonsets()), default=0)

    def locks(self) -> list[str]:
        """Each text that the lock has had."""
        texts = (records.annotations(v.item).get(records.LOCK) for v in self.daemonsets())
        return list(dict.fromkeys(text for text in texts if text is not None))
