"""What the agents asked of the API server, by the server's own account."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .api import USER_AGENT, Json

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


@dataclass(frozen=True)
class Request:
    at: float
    node: str
    verb: str
    resource: str  # With its subresource: "nodes/status".
    name: str
    uri: str
    status: int
    message: str

    @property
    def is_write(self) -> bool:
        changes = self.verb in ("create", "update", "patch", "delete")
        return changes and not self.resource.startswith("selfsubject")


def _decode(event: Json) -> Request:
    target = event.get("objectRef", {})
    return Request(
        at=datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
        node=event["user"].get("extra", {}).get("authentication.kubernetes.io/node-name", [""])[0],
        verb=event["verb"],
        resource="/".join(filter(None, (target.get("resource"), target.get("subresource")))),
        name=target.get("name", ""),
        uri=event["requestURI"],
        status=event["responseStatus"]["code"],
        message=event["responseStatus"].get("message", ""),
    )


class Audit:
    """The requests made since this object was, but for those the lab made with an agent's token."""

    def __init__(self, log: Path, namespace: str) -> None:
        self._log = log
        self._offset = log.stat().st_size if log.exists() else 0
        self._group = f"system:serviceaccounts:{namespace}"
        self._requests: dict[str, Request] = {}

    def requests(self, node: str | None = None) -> list[Request]:
        with self._log.open("rb") as log:
            log.seek(self._offset)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(lines + newline)
        for line in lines.splitlines():
            try:
                event = json.loads(line)
            except ValueError:  # The server was killed in mid-line.
                continue
            if self._group in event["user"]["groups"] and event.get("userAgent") != USER_AGENT:
                # A watch is logged when it starts and again when it ends.
                self._requests.setdefault(event["auditID"], _decode(event))
        return [request for request in self._requests.values() if node in (None, request.node)]

    def writes(self, node: str | None = None) -> list[Request]:
        return [request for request in self.requests(node) if request.is_write]
