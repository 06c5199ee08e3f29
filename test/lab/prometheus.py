"""A real Prometheus whose alerts a test turns on and off."""

import http.client
import json
import os
import signal
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .servers import LoopbackAddress, Server
from .waiting import wait_for

_PORT = 19090


class Prometheus:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._address = LoopbackAddress()
        self.url = f"http://{self._address.host}:{_PORT}"
        self._config = folder / "config.json"
        self._rules = folder / "rules.json"
        self._names: set[str] = set()
        self.server = Server(
            [
                "prometheus",
                f"--config.file={self._config}",
                f"--storage.tsdb.path={folder}/data",
                f"--web.listen-address={self._address.host}:{_PORT}",
            ],
            folder / "prometheus.log",
        )
        self._write_config([])
        self._write_rules((), ())
        self.start()

    def start(self) -> None:
        self.server.start()
        self.server.wait_until(lambda: self.ask("/-/ready")[0] == 200)

    def close(self) -> None:
        self.server.stop()
        self._address.release()

    def ask(self, path: str, form: str | None = None) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection(self._address.host, _PORT, timeout=30)) as client:
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            client.request("POST" if form else "GET", path, form, headers)
            reply = client.getresponse()
            return reply.status, reply.read()

    def set_alerts(self, firing: Sequence[str] = (), pending: Sequence[str] = ()) -> None:
        """Returns once these are the only active alerts."""
        self._write_rules(firing, pending)
        os.kill(self.server.pid, signal.SIGHUP)
        wanted = {(name, "firing") for name in firing} | {(name, "pending") for name in pending}
        wait_for(f"the alerts to be {wanted}", lambda: self._alerts() == wanted)

    def add_broken_store(self, url: str) -> None:
        """A remote store that fails makes every answer a partial one, with warnings."""
        self._write_config([{"url": url, "read_recent": True}])
        os.kill(self.server.pid, signal.SIGHUP)
        wait_for("warnings", lambda: b'"warnings"' in self.ask("/api/v1/query?query=ALERTS")[1])

    def _alerts(self) -> set[tuple[str, str]]:
        samples = json.loads(self.ask("/api/v1/query?query=ALERTS")[1])["data"]["result"]
        return {(found["metric"]["alertname"], found["metric"]["alertstate"]) for found in samples}

    def _write_config(self, remote_read: Sequence[object]) -> None:
        config = {
            "global": {"evaluation_interval": "500ms"},
            "rule_files": [str(self._rules)],
            "remote_read": remote_read,
        }
        self._config.write_text(json.dumps(config))

    def _write_rules(self, firing: Sequence[str], pending: Sequence[str]) -> None:
        # An alert that is turned off keeps its rule, so that Prometheus marks its series stale.
        active = {*firing, *pending}
        self._names |= active
        rules = [
            {
                "alert": name,
                "expr": f"vector({int(name in active)}) > 0",
                "for": "1h" if name in pending else "0s",
            }
            for name in sorted(self._names)
        ]
        self._rules.write_text(json.dumps({"groups": [{"name": "lab", "rules": rules}]}))
