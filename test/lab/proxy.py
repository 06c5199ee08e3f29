"""Stands between one agent and the API server, and makes chosen requests go wrong."""

import contextlib
import dataclasses
import email.utils
import http.client
import socket
import threading
import time
from collections.abc import Callable

from .api import Api
from .pki import Authority
from .web import Exchange, WebServer, cut

_PASSED_UP = ("Authorization", "Accept", "Content-Type", "User-Agent")
_PASSED_DOWN = ("Content-Type", "Retry-After")


@dataclasses.dataclass
class Call:
    method: str
    path: str
    body: bytes
    headers: dict[str, str]
    at: float

    @property
    def is_watch(self) -> bool:
        return "watch=" in self.path

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and "/selfsubject" not in self.path


Match = Callable[[Call], bool]
Fault = Callable[["Proxy", Exchange, Call], None]


@dataclasses.dataclass
class Rule:
    match: Match
    fault: Fault
    skip: int
    times: int | None
    hits: list[Call] = dataclasses.field(default_factory=list)


class Proxy:
    def __init__(self, api: Api, authority: Authority, host: str) -> None:
        self.calls: list[Call] = []
        self.watch_bytes = 0  # Of the events that were passed on.
        self.clock_offset = 0.0  # Seconds by which the API server's clock seems to be ahead.
        self.healed = threading.Event()
        self._api = api
        self._rules: list[Rule] = []
        self._lock = threading.Lock()
        self._watches: set[socket.socket] = set()
        self._watches_flow = threading.Event()
        self._watches_flow.set()
        self.server = WebServer(self._handle, authority.server_context(), host)

    def inject(
        self, fault: Fault, match: Match = lambda _: True, skip: int = 0, times: int | None = None
    ) -> Rule:
        """Lets `skip` matching calls by, then applies the fault `times` times, or until healed."""
        rule = Rule(match, fault, skip, times)
        with self._lock:
            self._rules.append(rule)
        return rule

    def heal(self) -> None:
        with self._lock:
            self._rules.clear()
            self.healed.set()
            self.healed = threading.Event()
        self.thaw_watches()

    def cut_off(self) -> None:
        """Until it is healed, the API server cannot be reached through it."""
        self.inject(lambda proxy, exchange, call: exchange.hang_up())
        self.cut_watches()

    def cut_watches(self) -> None:
        for upstream in list(self._watches):
            cut(upstream)

    def freeze_watches(self) -> None:
        """Watches stay open and say nothing, so that what the agent knows goes stale."""
        self._watches_flow.clear()

    def thaw_watches(self) -> None:
        self._watches_flow.set()

    def close(self) -> None:
        self.heal()
        self.cut_watches()
        self.server.close()

    def apply(self, call: Call) -> tuple[int, bytes, dict[str, str]]:
        """Sends the call to the API server and returns the reply."""
        reply, body = self._api.exchange(call.method, call.path, call.body or None, call.headers)
        return reply.status, body, self._headers(reply)

    def forward(self, exchange: Exchange, call: Call) -> None:
        if call.is_watch:
            self._forward_watch(exchange, call)
        else:
            exchange.reply(*self.apply(call))

    def _forward_watch(self, exchange: Exchange, call: Call) -> None:
        with contextlib.closing(self._api.connect(timeout=None)) as upstream:
            upstream.request(call.method, call.path, headers=call.headers)
            reply = upstream.getresponse()
            if reply.status != 200:
                exchange.reply(reply.status, reply.read(), self._headers(reply))
                return
            self._watches.add(connection := upstream.sock)
            try:
                exchange.begin_stream(self._headers(reply))
                while chunk := reply.read1():
                    self._watches_flow.wait()
                    exchange.stream(chunk)
                    with self._lock:
                        self.watch_bytes += len(chunk)
                exchange.stream(b"")
            finally:
                self._watches.discard(connection)

    def _headers(self, reply: http.client.HTTPResponse) -> dict[str, str]:
        sent = email.utils.parsedate_to_datetime(reply.headers["Date"]).timestamp()
        date = email.utils.formatdate(sent + self.clock_offset, usegmt=True)
        passed = {name: reply.headers[name] for name in _PASSED_DOWN if name in reply.headers}
        return {**passed, "Date": date}

    def _choose(self, call: Call) -> Fault:
        with self._lock:
            self.calls.append(call)
            for rule in self._rules:
                if len(rule.hits) == rule.times or not rule.match(call):
                    continue
                if rule.skip:
                    rule.skip -= 1
                    continue
                rule.hits.append(call)
                return rule.fault
        return Proxy.forward

    def _handle(self, exchange: Exchange) -> None:
        headers = {name: exchange.headers[name] for name in _PASSED_UP if name in exchange.headers}
        call = Call(exchange.command, exchange.path, exchange.body, headers, time.time())
        try:
            self._choose(call)(self, exchange, call)
        except http.client.HTTPException:
            exchange.hang_up()
