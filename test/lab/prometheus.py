"""A real Prometheus whose alerts a test turns on and off. It scrapes itself."""

import http.client
import json
import os
import shutil
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from .servers import LoopbackAddress, Server, run
from .waiting import wait_for

_PORT = 19090


class Prometheus:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._address = LoopbackAddress()
        self.url = f"http://{self._address.host}:{_PORT}"
        self._config = folder / "config.json"
        self._rules = folder / "rules.json"
        self._data = folder / "data"
        self._names: set[str] = set()
        self._agents: list[object] = []
        self._remote_read: list[object] = []
        self.server = Server(
            [
                "prometheus",
                f"--config.file={self._config}",
                f"--storage.tsdb.path={self._data}",
                f"--web.listen-address={self._address.host}:{_PORT}",
            ],
            folder / "prometheus.log",
        )
        self._write_config()
        self.restart(history=True)

    def restart(self, history: bool) -> None:
        """With no alerts. Without `history` it is as after an eviction from an emptyDir."""
        self.server.stop()
        shutil.rmtree(self._data, ignore_errors=True)
        self._write_rules((), ())
        if history:
            self._backfill()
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

    def series(self, query: str) -> list[dict[str, str]]:
        """The labels of each result."""
        reply = json.loads(self.ask("/api/v1/query", urlencode({"query": query}))[1])
        return [found["metric"] for found in reply["data"]["result"]]

    def watch(self, addresses: Sequence[str], rules: object, **labels: str) -> None:
        """Scrapes these agents, and evaluates `rules` in place of the test's alerts."""
        self._agents = [{"targets": addresses, "labels": labels}]
        self._write_config()
        self._rules.write_text(json.dumps(rules))
        os.kill(self.server.pid, signal.SIGHUP)

    @contextmanager
    def between_scrapes(self) -> Iterator[None]:
        """No scrape falls inside the block, however slow the machine is."""
        os.kill(self.server.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.server.pid, signal.SIGCONT)

    def set_alerts(self, firing: Sequence[str] = (), pending: Sequence[str] = ()) -> None:
        """Returns once these are the only active alerts."""
        self._write_rules(firing, pending)
        os.kill(self.server.pid, signal.SIGHUP)
        wanted = {(name, "firing") for name in firing} | {(name, "pending") for name in pending}
        wait_for(f"the alerts to be {wanted}", lambda: self._alerts() == wanted)

    def add_broken_store(self, url: str) -> None:
        """A remote store that fails makes every answer a partial one, with warnings."""
        self._remote_read = [{"url": url, "read_recent": True}]
        self._write_config()
        os.kill(self.server.pid, signal.SIGHUP)
        wait_for("warnings", lambda: b'"warnings"' in self.ask("/api/v1/query?query=ALERTS")[1])

    def _alerts(self) -> set[tuple[str, str]]:
        return {(found["alertname"], found["alertstate"]) for found in self.series("ALERTS")}

    def _backfill(self) -> None:
        """As if it had run for some minutes, which the agent's liveness query asks for."""
        samples = self._data.with_name("history.txt")
        samples.write_text(f'up{{job="history"}} 1 {int(time.time()) - 150}\n# EOF\n')
        run("promtool", "tsdb", "create-blocks-from", "openmetrics", samples, self._data)

    def _write_config(self) -> None:
        itself = [{"targets": [f"{self._address.host}:{_PORT}"]}]
        config = {
            "global": {"evaluation_interval": "500ms"},
            "rule_files": [str(self._rules)],
            "remote_read": self._remote_read,
            "scrape_configs": [
                {"job_name": "prometheus", "scrape_interval": "2s", "static_configs": itself},
                {"job_name": "rota", "scrape_interval": "1s", "static_configs": self._agents},
            ],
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
