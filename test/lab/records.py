"""The names and forms of what rota and kured store in the cluster."""

import json
from datetime import UTC, datetime, timedelta

from .api import Json

LOCK = "weave.works/kured-node-lock"
FAILED_NODES = "rota.reboot/failed-nodes"
COORDINATOR = "rota.reboot/coordinator"
CALL = "rota.reboot/call"
PAUSED = "rota.reboot/paused"
HELD_KERNELS = "rota.reboot/held-kernels"
APPROVED_KERNELS = "rota.reboot/approved-kernels"
HELD_UPDATES = "rota.reboot/held-updates"

CYCLE = "rota.reboot/cycle"
CYCLE_RECORD = "rota.reboot/undo"
PROBATION = "rota.reboot/probation"
UNHEALTHY = "rota.reboot/unhealthy"
HISTORY = "rota.reboot/history"
TICKET = "rota.reboot/ticket"
UPDATE = "rota.reboot/update"
SETTINGS = "rota.reboot/settings"
PRIORITY = "rota.reboot/priority"
HOLD = "rota.reboot/hold"
APPROVED = "rota.reboot/approved"
REQUESTED = "rota.reboot/requested"
MAINTENANCE = "rota.reboot/maintenance"
KEPT = "rota.reboot/kept"
EXCUSED = "rota.reboot/excused"

MIRROR = "kubernetes.io/config.mirror"


def timestamp(**from_now: float) -> str:
    return (datetime.now(UTC) + timedelta(**from_now)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def seconds_until(stamp: str) -> float:
    return (datetime.fromisoformat(stamp) - datetime.now(UTC)).total_seconds()


def annotations(item: Json) -> dict[str, str]:
    return dict(item["metadata"].get("annotations", {}))


def labels(item: Json) -> dict[str, str]:
    return dict(item["metadata"].get("labels", {}))


def is_cordoned(node: Json) -> bool:
    return bool(node["spec"].get("unschedulable"))


def is_in_cycle(node: Json) -> bool:
    return CYCLE in labels(node) or CYCLE_RECORD in annotations(node)


def condition(item: Json, kind: str = "RebootRequired") -> Json:
    """Empty if there is none."""
    conditions = item.get("status", {}).get("conditions", [])
    return next((found for found in conditions if found["type"] == kind), {})


def entries(lock: str | None) -> list[Json]:
    """Of either form of the lock. Text that is no lock has none."""
    try:
        decoded = json.loads(lock or "")
        return [entry for entry in decoded.get("locks", [decoded]) if "nodeID" in entry]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []


def holders(daemonset: Json) -> list[str]:
    return [entry["nodeID"] for entry in entries(annotations(daemonset).get(LOCK))]


def kured_entry(node: str, unschedulable: bool = False, ttl: int = 0, age: float = 0) -> Json:
    """As kured writes it. `ttl` and `age` are in seconds."""
    return {
        "nodeID": node,
        "metadata": {"unschedulable": unschedulable},
        "created": timestamp(seconds=-age),
        "TTL": ttl * 10**9,
    }
