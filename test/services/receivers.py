"""Stand-ins on loopback for notification services, which no test may contact."""

import base64
import contextlib
import email
import email.policy
import json
import socket
import socketserver
import ssl
import threading
from dataclasses import dataclass, field
from itertools import takewhile
from urllib.parse import parse_qsl

from lab.servers import run
from lab.web import Exchange, WebServer

HOSTS = (
    *("hooks.slack.com", "slack.com", "discord.com", "api.telegram.org", "api.pushover.net"),
    *("api.pushbullet.com", "maker.ifttt.com", "joinjoaomgcd.appspot.com", "chat.googleapis.com"),
    *("outlook.office.com", "*.webhook.office.com", "*.westus.logic.azure.com", "host.example"),
    "other.example",
)


class Certificate:
    """One that signs itself, for the services' hosts and for loopback."""

    def __init__(self, folder):
        self.file, key = folder / "services.crt", folder / "services.key"
        names = ",".join([*(f"DNS:{host}" for host in HOSTS), "IP:127.0.0.1", "IP:127.0.0.2"])
        run(
            *("openssl", "req", "-x509", "-nodes", "-subj", "/CN=services"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", f"subjectAltName={names}", "-keyout", key, "-out", self.file),
        )
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.file, key)


@dataclass
class Seen:
    method: str
    url: str
    headers: dict
    body: bytes

    @property
    def content(self):
        """The body as its type says. What is not JSON after all stays text."""
        kind, text = self.headers.get("content-type"), self.body.decode()
        if kind == "application/x-www-form-urlencoded":
            return dict(parse_qsl(text, strict_parsing=True))
        return json.loads(text) if kind == "application/json" and text[:1] == "{" else text


class Internet(WebServer):
    """A proxy that forwards nothing: it answers for every host itself."""

    def __init__(self, certificate):
        super().__init__(self._receive)
        self.certificate = certificate
        self.url = f"http://{self.host}:{self.port}"
        self.seen = []
        self.released = threading.Event()
        # Gives the status, the body and optionally headers.
        self.answer = lambda seen: (200, {"ok": True, "code": 200})

    def answer_in_turn(self, *answers):
        """The last one repeats."""
        left = list(answers)
        self.answer = lambda seen: left.pop(0) if len(left) > 1 else left[0]

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):
            if request.recv(7, socket.MSG_PEEK | socket.MSG_WAITALL) == b"CONNECT":
                with request.makefile("rb", buffering=0) as head:
                    while head.readline().strip():
                        pass
                request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                request = self.certificate.context.wrap_socket(request, server_side=True)
            super().finish_request(request, client_address)

    def close(self):
        self.released.set()
        super().close()

    def _receive(self, exchange: Exchange):
        headers = {name.lower(): value for name, value in exchange.headers.items()}
        secure = isinstance(exchange.connection, ssl.SSLSocket)
        url = f"https://{headers['host']}{exchange.path}" if secure else exchange.path
        seen = Seen(exchange.command, url, headers, exchange.body)
        self.seen.append(seen)
        status, body, *extra = self.answer(seen)
        exchange.reply(
            status, (body if isinstance(body, str) else json.dumps(body)).encode(), *extra
        )


@dataclass
class Session:
    commands: list = field(default_factory=list)
    login: tuple | None = None
    secure: bool = False
    data: bytes = b""

    @property
    def mail(self):
        return email.message_from_bytes(self.data, policy=email.policy.default)


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.session = Session()
        self.server.sessions.append(self.session)
        with contextlib.suppress(OSError):
            if self.server.tls == "implicit":
                self._secure()
            self._say("220 ready")
            while line := self._hear():
                self.session.commands.append(line)
                verb, *words = line.split()
                if refusals := self.server.refusals.get(verb):
                    self._say(refusals.pop(0))
                else:
                    getattr(self, f"_{verb.lower()}", lambda *_: self._say("250 fine"))(*words)

    def _say(self, *lines):
        self.connection.sendall("".join(f"{line}\r\n" for line in lines).encode())

    def _hear(self):
        return self.rfile.readline().decode().rstrip("\r\n")

    def _ask(self, challenge):
        self._say(f"334 {base64.b64encode(challenge).decode()}")
        return base64.b64decode(self._hear())

    def _secure(self):
        self.connection = self.server.context.wrap_socket(self.connection, server_side=True)
        self.rfile = self.connection.makefile("rb")
        self.session.secure = True

    def _ehlo(self, _name):
        offer = ["250-STARTTLS"] if self.server.tls == "offered" and not self.session.secure else []
        self._say("250-hello", *offer, f"250 AUTH {self.server.mechanisms}")

    def _starttls(self):
        self._say("220 go on")
        self._secure()

    def _auth(self, mechanism, first=None):
        proof = base64.b64decode(first) if first else self._ask(self.server.CHALLENGE)
        if mechanism == "LOGIN":
            proof += b" " + self._ask(b"Password:")
        self.session.login = (mechanism, proof)
        self._say("235 welcome")

    def _data(self):
        self._say("354 go on")
        lines = iter(self.rfile.readline, b".\r\n")
        self.session.data = b"".join(line.removeprefix(b".") for line in takewhile(bool, lines))
        self.server.accepting.wait()
        self._say("250 taken")

    def _quit(self):
        self._say("221 bye")


class MailServer(socketserver.ThreadingTCPServer):
    CHALLENGE = b"<1.2@mail>"
    daemon_threads = True

    def __init__(self, certificate, host="127.0.0.1"):
        super().__init__((host, 0), _Smtp)
        self.context = certificate.context
        self.address = f"{host}:{self.server_address[1]}"
        self.tls = None  # Or "offered", or "implicit".
        self.mechanisms = "CRAM-MD5 LOGIN PLAIN XOAUTH2"
        self.refusals = {}  # From a verb to the replies that its next uses get.
        self.accepting = threading.Event()
        self.accepting.set()
        self.sessions = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.accepting.set()
        self.shutdown()
        self.server_close()
