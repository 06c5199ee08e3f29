"""What can go wrong with a request, for `Proxy.inject`."""

import dataclasses
import json
from collections.abc import Callable

from .proxy import Call, Fault, Proxy
from .web import Exchange

_JSON = {"Content-Type": "application/json"}


def _status(code: int, reason: str) -> dict[str, object]:
    failure = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return {**failure, "code": code, "reason": reason, "message": f"injected: {reason}"}


def hang(proxy: Proxy, exchange: Exchange, call: Call) -> None:
    proxy.healed.wait()
    exchange.hang_up()


def lose_request(proxy: Proxy, exchange: Exchange, call: Call) -> None:
    exchange.hang_up()


def lose_reply(proxy: Proxy, exchange: Exchange, call: Call) -> None:
    """On a reused connection libcurl then sends the request again, without saying so."""
    proxy.apply(call)
    exchange.hang_up()


def apply_but_time_out(proxy: Proxy, exchange: Exchange, call: Call) -> None:
    proxy.apply(call)
    fail(504, "Timeout")(proxy, exchange, call)


def expire_watch(proxy: Proxy, exchange: Exchange, call: Call) -> None:
    """The form of 410 that arrives inside a 200."""
    event = {"type": "ERROR", "object": _status(410, "Expired")}
    exchange.reply(200, json.dumps(event).encode() + b"\n", _JSON)


def answer(status: int, body: bytes) -> Fault:
    return lambda proxy, exchange, call: exchange.reply(status, body, _JSON)


def fail(status: int, reason: str) -> Fault:
    return answer(status, json.dumps(_status(status, reason)).encode())


def not_found(resource: str, name: str) -> Fault:
    """As the API server says that an object does not exist."""
    status = {**_status(404, "NotFound"), "details": {"kind": resource, "name": name}}
    return answer(404, json.dumps(status).encode())


def throttle(seconds: int) -> Fault:
    """As priority and fairness does it, in plain text."""
    headers = {"Retry-After": str(seconds), "Content-Type": "text/plain"}
    body = b"Too many requests, please try again later.\n"
    return lambda proxy, exchange, call: exchange.reply(429, body, headers)


def oversize(mebibytes: int) -> Fault:
    """One JSON value on one line, of a length that is not announced."""

    def fault(proxy: Proxy, exchange: Exchange, call: Call) -> None:
        exchange.begin_stream(_JSON)
        exchange.stream(b'{"metadata":{"name":"')
        for _ in range(mebibytes):
            exchange.stream(b"x" * 2**20)
        exchange.stream(b'"}}\n')
        exchange.stream(b"")

    return fault


def rewrite_path(old: str, new: str) -> Fault:
    """The API server's own answer, about another object."""

    def fault(proxy: Proxy, exchange: Exchange, call: Call) -> None:
        proxy.forward(exchange, dataclasses.replace(call, path=call.path.replace(old, new)))

    return fault


def before(action: Callable[[], object]) -> Fault:
    """Does something while the request is on its way."""

    def fault(proxy: Proxy, exchange: Exchange, call: Call) -> None:
        action()
        proxy.forward(exchange, call)

    return fault


def instead(action: Callable[[], object]) -> Fault:
    """Does something, such as killing the agent, and the request never arrives."""

    def fault(proxy: Proxy, exchange: Exchange, call: Call) -> None:
        action()
        exchange.hang_up()

    return fault


def after(action: Callable[[], object]) -> Fault:
    """Does something once the request has taken effect, ahead of the reply."""

    def fault(proxy: Proxy, exchange: Exchange, call: Call) -> None:
        reply = proxy.apply(call)
        action()
        exchange.reply(*reply)

    return fault
