"""A real Alertmanager, which sends nothing anywhere."""

import http.client
import json
from contextlib import closing
from pathlib import Path

from . import records
from .api import Json
from .servers import LoopbackAddress, Server, program

_PORT = 19093


class Alertmanager:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._address = LoopbackAddress()
        self.url = f"http://{self._address.host}:{_PORT}"
        config = folder / "config.json"
        config.write_text(json.dumps({"route": {"receiver": "no"}, "receivers": [{"name": "no"}]}))
        # Debian's build reads its templates from /usr/share, and the package is only unpacked.
        share = Path(program("prometheus-alertmanager")).resolve().parents[1] / "share"
        with_share = 'mount --bind "$0" /usr/share && exec setpriv --pdeathsig=KILL "$@"'
        self.server = Server(
            [
                *("unshare", "--map-root-user", "--mount", "sh", "-c", with_share, str(share)),
                "prometheus-alertmanager",
                f"--config.file={config}",
                f"--storage.path={folder}",
                f"--web.listen-address={self._address.host}:{_PORT}",
                "--cluster.listen-address=",
            ],
            folder / "alertmanager.log",
        )
        self.start()

    def start(self) -> None:
        self.server.start()
        self.server.wait_until(lambda: self.ask("GET", "/-/ready")[0] == 200)

    def close(self) -> None:
        self.server.stop()
        self._address.release()

    def ask(self, method: str, path: str, body: str | None = None) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection(self._address.host, _PORT, timeout=30)) as client:
            client.request(method, path, body, {"Content-Type": "application/json"})
            reply = client.getresponse()
            return reply.status, reply.read()

    def silences(self, state: str | None = None) -> list[Json]:
        found = json.loads(self.ask("GET", "/api/v2/silences")[1])
        return [silence for silence in found if state in (None, silence["status"]["state"])]

    def mutes(self, **labels: str) -> bool:
        """Fires an alert with these labels, and says whether it is silenced."""
        alert = {"labels": labels, "endsAt": records.timestamp(minutes=5)}
        self.ask("POST", "/api/v2/alerts", json.dumps([alert]))
        alerts = json.loads(self.ask("GET", "/api/v2/alerts")[1])
        return any(found["labels"] == labels and found["status"]["silencedBy"] for found in alerts)
