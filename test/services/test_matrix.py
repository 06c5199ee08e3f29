"""matrix:// against a played homeserver."""

import re
from unittest.mock import ANY

import pytest

PREFIX = "https://host.example/_matrix/client/v3/"
TRANSACTION = re.compile(r"(?<=/m\.room\.message/)\w+")
ANN = "matrix://ann:p%20w@host.example"


class Homeserver:
    def __init__(self, internet):
        self.internet, self.token, self.devices = internet, "given", []
        self.send_statuses = []  # For the next messages.
        internet.answer = self.answer

    def answer(self, seen):
        if seen.url.endswith("/login"):
            self.devices.append(seen.content["device_id"])
            self.token = f"token{len(self.devices)}"
            return 200, {"access_token": self.token}
        if seen.headers.get("authorization") != f"Bearer {self.token}":
            return 401, {"errcode": "M_UNKNOWN_TOKEN"}
        if b"then expire" in seen.body:
            self.token = None
        status = self.send_statuses.pop(0) if self.send_statuses and seen.method == "PUT" else 200
        return status, {"room_id": "!a:h", "joined_rooms": ["!a:h", "!b:h"]}

    def calls(self):
        return [
            (seen.method, TRANSACTION.sub("ID", seen.url.removeprefix(PREFIX)), seen.content)
            for seen in self.internet.seen
        ]

    def transactions(self):
        return [each for seen in self.internet.seen for each in TRANSACTION.findall(seen.url)]


@pytest.fixture
def server(internet):
    return Homeserver(internet)


def test_a_token_writes_to_every_joined_room(notify, server):
    notify("matrix://:given@host.example", "one")
    text = {"msgtype": "m.text", "body": "one"}
    assert server.calls() == [
        ("GET", "joined_rooms", ""),
        ("PUT", "rooms/%21a%3Ah/send/m.room.message/ID", text),
        ("PUT", "rooms/%21b%3Ah/send/m.room.message/ID", text),
    ]


def test_it_logs_in_once_and_again_when_its_token_expires(notify, server):
    notify(f"{ANN}?rooms=ops:h", "one", "then expire", "three")
    login = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": "ann"},
        "password": "p w",
        "device_id": ANY,
    }
    assert server.calls()[:2] == [
        ("POST", "login", login),
        ("POST", "join/%23ops%3Ah", {}),
    ]
    puts = [seen for seen in server.internet.seen if seen.method == "PUT"]
    sent = [(seen.headers["authorization"][-6:], seen.content["body"]) for seen in puts]
    assert sent == [("token1", "one"), ("token1", "then expire"), ("token2", "three")]


def test_each_message_and_room_has_its_own_transaction_across_restarts(notify, server):
    for _ in range(2):
        notify(ANN, "same", "same")
    assert len(server.transactions()) == len(set(server.transactions())) == 8


def test_a_retry_keeps_its_transaction(notify, server):
    server.send_statuses = [502]
    notify(ANN, "one")
    failed, retried, other_room = server.transactions()
    assert failed == retried != other_room


def test_a_new_login_keeps_the_transactions_of_its_message(notify, server):
    server.send_statuses = [200, 200, 200, 401]
    notify(ANN, "one", "two")
    before, after = server.transactions()[2:4], server.transactions()[4:]
    assert before == after and server.devices == [server.devices[0]] * 2


def test_each_sender_has_a_device_that_outlives_a_restart(notify, server):
    senders = [
        (ANN, {}),
        (ANN, {"KURED_NODE_ID": "ab"}),
        (ANN, {"KURED_CLUSTER_NAME": "ab"}),
        (ANN, {"KURED_CLUSTER_NAME": "a", "KURED_NODE_ID": "b"}),
        (ANN, {"KURED_CLUSTER_NAME": "a", "KURED_NODE_ID": "c"}),
        (f"{ANN}?rooms=ops:h", {}),
    ]
    for url, variables in senders * 2:
        notify(url, "one", **variables)
    first, second = server.devices[: len(senders)], server.devices[len(senders) :]
    assert first == second and len(set(first)) == len(senders)
