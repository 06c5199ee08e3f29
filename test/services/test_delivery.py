"""Order, retries, limits and secrets, whatever the service."""

import threading

import pytest

URL = "generic://host.example/hunter2?key=swordfish"


def bodies(internet):
    return [seen.content for seen in internet.seen]


@pytest.mark.parametrize("status", [408, 429, 503])
def test_a_passing_fault_is_retried_before_the_next_message(notify, internet, status):
    internet.answer_in_turn((status, ""), (204, ""))
    assert notify(URL, "one", "two") == ""
    assert bodies(internet) == ["one", "one", "two"]


def test_three_attempts_are_all(notify, internet):
    internet.answer_in_turn(*[(500, "")] * 3, (200, ""))
    log = notify(URL, "one", "two", fails=True)
    assert bodies(internet) == ["one", "one", "one", "two"]
    assert log.count("\n") == 1 and "target 1 (generic): HTTP status 500" in log


@pytest.mark.parametrize(
    "answer",
    [(404, ""), (302, ""), (429, "", {"Retry-After": "60"})],
)
def test_what_will_not_pass_soon_is_not_retried(notify, internet, answer):
    internet.answer_in_turn(answer)
    assert f"HTTP status {answer[0]}" in notify(URL, "one", fails=True)
    assert bodies(internet) == ["one"]


@pytest.mark.parametrize(
    ("url", "body", "cause"),
    [
        ("slack://xoxb:1-2-3@C1", {"ok": False, "error": "channel_not_found"}, "channel_not_found"),
        ("telegram://1:s@telegram?chats=1", "<html>", "refused"),
        ("bark://:k@host.example", {"code": 400, "message": "no such device"}, "no such device"),
        ("matrix://:t@host.example", {"joined_rooms": []}, "in no room"),
    ],
)
def test_a_refusal_inside_a_200_is_a_failure(notify, internet, url, body, cause):
    internet.answer_in_turn((200, body))
    assert cause in notify(url, "one", fails=True)


@pytest.mark.parametrize("body", ["Cannot POST /hunter2", {"error": "bad key: SWORDFISH"}])
def test_a_secret_that_the_service_echoes_is_not_logged(notify, internet, body):
    internet.answer_in_turn((403, body))
    assert notify(URL, "one", fails=True).endswith("(generic): HTTP status 403\n")


def test_a_large_reply_is_no_failure(notify, internet):
    internet.answer_in_turn((200, "x" * 2_000_000))
    notify(URL, "one")
    assert bodies(internet) == ["one"]


def test_one_bad_recipient_does_not_stop_the_others(notify, internet):
    internet.answer_in_turn((400, ""), (200, {"ok": True}))
    notify("telegram://1:s@telegram?chats=1,2", "one", fails=True)
    assert [content["chat_id"] for content in bodies(internet)] == ["1", "2"]


def test_a_slow_target_holds_no_other_up(notify, internet):
    other_is_done = threading.Event()

    def answer(seen):
        if seen.url.endswith("/slow"):
            other_is_done.wait(60)
        elif seen.content == "two":
            other_is_done.set()
        return 200, ""

    internet.answer = answer
    notify(["generic://host.example/slow", "generic://host.example/quick"], "one", "two")
    assert len(internet.seen) == 4
    assert (internet.seen[-1].url, internet.seen[-1].content) == (
        "https://host.example/slow",
        "two",
    )


def test_a_request_that_hangs_is_given_up_and_tried_again(notify, internet):
    internet.answer = lambda _: (len(internet.seen) > 1 or internet.released.wait()) and (200, "")
    notify(URL, "one")
    assert bodies(internet) == ["one", "one"]


def test_a_full_queue_drops_its_oldest(notify, internet):
    messages = [str(number) for number in range(18)]
    assert notify(URL, *messages, fails=True).count("the oldest was dropped") == 2
    assert bodies(internet) == messages[2:]


def test_an_unknown_certificate_is_refused(notify, internet):
    log = notify(URL, "one", fails=True, SSL_CERT_FILE="")
    assert "certificate" in log and "hunter2" not in log and "swordfish" not in log
    assert internet.seen == []


def test_the_proxy_variable_in_capitals_is_for_other_hosts(notify, internet):
    # libcurl resolves *.localhost itself, so even a failure stays on this machine.
    hosts = ["other.localhost", f"127.0.0.1:{internet.port}"]
    urls = [f"generic+http://{host}/path" for host in hosts]
    notify(urls, "one", http_proxy="", no_proxy="", HTTP_PROXY=internet.url)
    assert {seen.url for seen in internet.seen} == {"http://other.localhost/path", "/path"}
