"""A local endpoint for notifications and hooks."""

import ssl
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from .web import Exchange, WebServer


class Delivery(NamedTuple):
    at: float
    path: str
    headers: dict[str, str]
    text: str


class Receiver:
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.deliveries: list[Delivery] = []
        # Gives the status and the body. A test may replace it, and may block in it.
        self.answer: Callable[[Delivery], tuple[int, bytes]] = lambda _: (200, b"")
        self._closed = threading.Event()
        self._server = WebServer(self._receive, tls)
        self.address = f"{self._server.host}:{self._server.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def answer_with(self, status: int) -> None:
        self.answer = lambda _: (status, b"")

    def never_answer(self) -> None:
        self.answer = lambda _: (self._closed.wait() and 500, b"")

    def texts(self, *parts: str) -> list[str]:
        return [got.text for got in self.deliveries if all(part in got.text for part in parts)]

    def close(self) -> None:
        self._closed.set()
        self._server.close()

    def _receive(self, exchange: Exchange) -> None:
        headers = {name.lower(): value for name, value in exchange.headers.items()}
        text = exchange.body.decode(errors="replace")
        delivery = Delivery(time.time(), exchange.path, headers, text)
        self.deliveries.append(delivery)
        exchange.reply(*self.answer(delivery))
