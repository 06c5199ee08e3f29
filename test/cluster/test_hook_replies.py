"""What a URL hook answers reaches the operator, and the URL's secrets do not."""

import json
from urllib.parse import unquote

from cluster.checks import assert_rolls_back


def test_the_first_line_of_a_refusal_reaches_the_condition_as_bounded_text(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    receiver.answer = lambda _: (409, b"\r\n2 OSDs are down %s%n \x1b[2J\xff\r\nsecond line")
    lab.install(pre_drain_hook=receiver.url)
    message = node.wait_for_reason("Blocked", "pre-drain", "409")
    assert message.endswith(r"HTTP 409: 2 OSDs are down %s%n \u001b[2J?")

    receiver.answer = lambda _: (503, "très long ".encode() * 5000)
    message = node.wait_for_reason("Blocked", "HTTP 503: très long")
    assert message.endswith("...") and len(message) < 300


def test_a_reply_that_echoes_the_request_gives_no_secret_away(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    logins = set()

    def echo(got):
        logins.add(login := got.headers["authorization"].split()[1])
        return (
            403,
            f"refused {got.path} or {unquote(got.path)} of ann:hunter2 {login} today".encode(),
        )

    receiver.answer = echo
    lab.install(pre_reboot_hook=f"http://ann:hunter%32@{receiver.address}/s3%63ret?key=t0k%2Fen99")
    assert_rolls_back(lab, node, "BackingOff", "HTTP 403: refused (hidden) or", "today")

    told = json.dumps([node.get(), node.events()]) + node.log + node.http("/metrics")[1]
    for secret in ("ann:", "hunter", "s3cret", "63ret", "t0k", "en99", *logins):
        assert secret not in told
