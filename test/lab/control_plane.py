"""Real etcd, API server, controller manager and scheduler, on loopback."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from . import audit
from .api import Api
from .pki import Authority
from .servers import LoopbackAddress, Server, require_isolation, run

_CONTROLLERS = (
    "daemonset,deployment,replicaset,statefulset,job,disruption,"
    "serviceaccount,garbagecollector,nodelifecycle"
)


class ControlPlane:
    """`names` are further IP addresses for the certificate; `api_flags` go to the API server."""

    port = 16443

    def __init__(
        self, folder: Path, names: Sequence[str] = (), api_flags: Sequence[str] = ()
    ) -> None:
        require_isolation()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._address = LoopbackAddress()
        self.host = self._address.host
        self.authority = Authority(folder / "pki", [self.host, *names])
        self.ca = self.authority.ca
        self.kubeconfig = folder / "kubeconfig"
        self.audit_log = folder / "audit.log"
        self.token = secrets.token_hex(16)
        self.api = Api(self.host, self.port, self.authority.client_context(), self.token)
        self._write_files()

        client = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        self._etcd = self._server("etcd", self._etcd_flags())
        self.api_server = self._server("kube-apiserver", [*self._api_flags(), *api_flags])
        self._scheduler = self._server("kube-scheduler", client)
        self._controllers = self._server(
            "kube-controller-manager",
            [
                *client,
                f"--controllers={_CONTROLLERS}",
                # Played kubelets send no heartbeats: a test says when a node is not Ready.
                "--node-monitor-grace-period=1000h",
                "--node-startup-grace-period=1000h",
                "--node-monitor-period=1s",
            ],
        )

    def __enter__(self) -> "ControlPlane":
        try:
            self._etcd.start()
            self.start_api_server()
            self._start_clients()
            self._controllers.wait_until(
                lambda: self.api.find("/api/v1/namespaces/default/serviceaccounts/default")
            )
        except BaseException:
            self.__exit__()
            raise
        self.version: str = self.api.get("/version")["gitVersion"]
        return self

    def __exit__(self, *_: object) -> None:
        for server in (self._scheduler, self._controllers, self.api_server, self._etcd):
            server.stop()
        self._address.release()

    def stop_api_server(self) -> None:
        self.api_server.stop()

    def start_api_server(self) -> None:
        self.api_server.start()
        self.api_server.wait_until(lambda: self.api.send("GET", "/readyz")[0] == 200)
        # After an outage they would back off for up to a minute.
        if self._controllers.running:
            self._start_clients()

    def kubectl(self, *args: str | Path, stdin: str | None = None) -> str:
        cache = f"--cache-dir={self.folder}/kubectl"
        return run("kubectl", f"--kubeconfig={self.kubeconfig}", cache, *args, stdin=stdin)

    def helm(self, *args: str | Path) -> str:
        return run("helm", f"--kubeconfig={self.kubeconfig}", *args)

    def _start_clients(self) -> None:
        for server in (self._controllers, self._scheduler):
            server.stop()
            server.start()

    def stop_controllers(self) -> None:
        """For good. Objects then stay as they are made."""
        self._scheduler.stop()
        self._controllers.stop()

    def _server(self, name: str, flags: Sequence[str]) -> Server:
        return Server([name, *flags], self.folder / f"{name}.log")

    def _etcd_flags(self) -> list[str]:
        clients, peers = f"http://{self.host}:12379", f"http://{self.host}:12380"
        return [
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
        ]

    def _api_flags(self) -> list[str]:
        return [
            f"--etcd-servers=http://{self.host}:12379",
            f"--bind-address={self.host}",
            f"--advertise-address={self.host}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.authority.certificate}",
            f"--tls-private-key-file={self.authority.key}",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--allow-privileged",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.folder}/accounts.key",
            f"--service-account-signing-key-file={self.folder}/accounts.key",
            f"--audit-policy-file={self.folder}/audit-policy.json",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxsize=100000",
        ]

    def _write_files(self) -> None:
        run("openssl", "genrsa", "-out", self.folder / "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (self.folder / "audit-policy.json").write_text(json.dumps(audit.POLICY))
        cluster = {
            "server": f"https://{self.host}:{self.port}",
            "certificate-authority": str(self.ca),
        }
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        }
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(json.dumps(kubeconfig))
