"""A small Kubernetes client: requests, and a cache that follows a collection by watch."""

import contextlib
import http.client
import json
import queue
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from typing import Any

from .waiting import wait_for

Json = dict[str, Any]

USER_AGENT = "lab"
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
NODES = "/api/v1/nodes"

_CLUSTER_SCOPED = ("Node", "Namespace", "Cluster", "Validating", "PriorityClass", "VolumeAttach")


class ApiError(Exception):
    def __init__(self, status: int, request: str, body: str) -> None:
        super().__init__(f"{request}: {status} {body}")
        self.status = status


# What a request can raise while the API server is away or restarting.
FAULTS = (ApiError, OSError, http.client.HTTPException)


def collection(api_version: str, kind: str, namespace: str | None = None) -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    scope = f"/namespaces/{namespace}" if namespace and not kind.startswith(_CLUSTER_SCOPED) else ""
    plural = kind.lower().removesuffix("y") + {"y": "ies", "s": "es"}.get(kind[-1], "s")
    return f"{root}{scope}/{plural}"


def path_of(item: Json) -> str:
    metadata = item["metadata"]
    parent = collection(item["apiVersion"], item["kind"], metadata.get("namespace"))
    return f"{parent}/{metadata['name']}"


def revision(item: Json) -> int:
    """Orders changes across resources, which is sound with the lab's single etcd."""
    return int(item["metadata"]["resourceVersion"])


class Api:
    """Safe to share between threads."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext, token: str) -> None:
        self.host = host
        self.port = port
        self._tls = tls
        self._token = token
        self._idle: queue.LifoQueue[http.client.HTTPSConnection] = queue.LifoQueue()

    def with_token(self, token: str) -> "Api":
        return Api(self.host, self.port, self._tls, token)

    def connect(self, timeout: float | None = 70) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self.host, self.port, context=self._tls, timeout=timeout)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token}", "User-Agent": USER_AGENT}

    def send(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        """Returns the status and the body, whatever they are."""
        payload = None if body is None else json.dumps(body).encode()
        all_headers = {**self.headers, "Content-Type": "application/json", **(headers or {})}
        reply, content = self.exchange(method, path, payload, all_headers)
        return reply.status, content.decode()

    def exchange(
        self, method: str, path: str, payload: bytes | None, headers: Mapping[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        """Sends a request as it is, on a connection that is kept: a handshake costs more."""
        while True:
            try:
                connection, reused = self._idle.get_nowait(), True
            except queue.Empty:
                connection, reused = self.connect(), False
            try:
                connection.request(method, path, payload, headers)
                reply = connection.getresponse()
                answer = reply, reply.read()
            except (ConnectionError, ssl.SSLError):
                connection.close()
                if reused:  # It may be from before the server restarted.
                    continue
                raise
            self._idle.put(connection)
            return answer

    def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Json:
        status, text = self.send(method, path, body, headers)
        if status >= 300:
            raise ApiError(status, f"{method} {path}", text)
        answer: Json = json.loads(text)
        return answer

    def get(self, path: str) -> Json:
        return self.request("GET", path)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, item: Json) -> Json:
        return self.request("POST", path_of(item).rpartition("/")[0], item)

    def patch(self, path: str, patch: Json, content_type: str = MERGE) -> Json:
        return self.request("PATCH", path, patch, {"Content-Type": content_type})

    def delete(self, path: str, **options: object) -> None:
        """Deletes an object or a collection. It is no error if that is gone already."""
        status, text = self.send("DELETE", path, {"kind": "DeleteOptions", **options})
        if status >= 300 and status != 404:
            raise ApiError(status, f"DELETE {path}", text)


class Informer:
    """Calls `on_change(object, deleted)` for every version of every object in a collection."""

    def __init__(self, api: Api, path: str, on_change: Callable[[Json, bool], None]) -> None:
        self._api = api
        self._path = path
        self._on_change = on_change
        self._objects: dict[str, Json] = {}
        self._stopped = threading.Event()
        self._socket: socket.socket | None = None
        self._version = self._list()
        threading.Thread(target=self._follow, daemon=True).start()

    def objects(self) -> list[Json]:
        return list(self._objects.values())

    def get(self, uid: str) -> Json | None:
        return self._objects.get(uid)

    def catch_up(self) -> None:
        """Returns once every change made before the call has been delivered."""
        current = {item["metadata"]["uid"]: revision(item) for item in self._api.items(self._path)}

        def delivered() -> bool:
            return all(version <= self._version for version in current.values())

        wait_for(f"the lab's watch on {self._path}", delivered)

    def stop(self) -> None:
        self._stopped.set()
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _deliver(self, item: Json, deleted: bool) -> None:
        if deleted:
            self._objects.pop(item["metadata"]["uid"], None)
        else:
            self._objects[item["metadata"]["uid"]] = item
        self._on_change(item, deleted)

    def _list(self) -> int:
        listing = self._api.get(self._path)
        present = {item["metadata"]["uid"]: item for item in listing["items"]}
        for uid in self._objects.keys() - present.keys():
            self._deliver(self._objects[uid], True)
        for item in present.values():
            self._deliver(item, False)
        return revision(listing)

    def _follow(self) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(*FAULTS, ValueError):
                self._watch()
            self._stopped.wait(0.1)

    def _watch(self) -> None:
        with contextlib.closing(self._api.connect(timeout=None)) as connection:
            query = f"{'&' if '?' in self._path else '?'}watch=1&resourceVersion={self._version}"
            connection.request("GET", self._path + query, headers=self._api.headers)
            self._socket = connection.sock
            reply = connection.getresponse()
            while reply.status == 200 and not self._stopped.is_set():
                event = json.loads(reply.readline())
                if event["type"] == "ERROR":
                    self._version = self._list()
                    return
                self._deliver(event["object"], event["type"] == "DELETED")
                self._version = revision(event["object"])
