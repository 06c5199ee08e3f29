"""Certificates for the lab's TLS servers."""

import ssl
from collections.abc import Iterable
from pathlib import Path

from .servers import run

_NEW_CERTIFICATE = (
    *("openssl", "req", "-x509", "-nodes", "-days", "30"),
    *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
)


class Authority:
    """A fresh CA, and one server certificate for loopback and the given addresses and hosts."""

    def __init__(
        self, folder: Path, addresses: Iterable[str] = (), hosts: Iterable[str] = ()
    ) -> None:
        folder.mkdir(parents=True)
        self.ca = folder / "ca.crt"
        self.certificate = folder / "server.crt"
        self.key = folder / "server.key"
        ca_key = folder / "ca.key"
        names = ",".join(f"IP:{address}" for address in ("127.0.0.1", "::1", *addresses))
        names += "".join(f",DNS:{host}" for host in hosts)
        run(*_NEW_CERTIFICATE, "-subj", "/CN=lab CA", "-keyout", ca_key, "-out", self.ca)
        run(
            *_NEW_CERTIFICATE,
            *("-subj", "/CN=lab server", "-keyout", self.key, "-out", self.certificate),
            *("-CA", self.ca, "-CAkey", ca_key),
            *("-addext", f"subjectAltName={names}"),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
        )

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def client_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca)
