"""Notifications follow redirects, and credentials stay with the server that they are for."""

import pytest

URL = "generic://ann:hunter2@host.example/old?method=PUT&@X-API-Key=swordfish"
ABROAD = {
    "https://other.example/new": "to another host",
    "https://host.example:444/new": "to another host",
    "http://host.example/new": "from https to http",
}
OK = (200, {"ok": True, "code": 200})


def to(location, status=307):
    return status, "", {"Location": location}


def credentials(seen):
    return {"authorization", "x-api-key", "access-token"} & set(seen.headers)


@pytest.mark.parametrize("status", [301, 302, 303])
def test_these_become_a_get_with_no_body(notify, internet, status):
    internet.answer_in_turn(to("/new", status), to("newer"), OK)
    assert notify(URL, "one") == ""
    assert [(seen.method, seen.url, seen.body) for seen in internet.seen[1:]] == [
        ("GET", "https://host.example/new", b""),
        ("GET", "https://host.example/newer", b""),
    ]
    assert "content-type" not in internet.seen[1].headers


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("option", ["", "&disabletls=yes"])
def test_these_repeat_the_whole_request_on_the_same_host(notify, internet, status, option):
    internet.answer_in_turn(to("https://HOST.example:443/new", status), OK)
    notify(URL + option, "one")
    first, second = internet.seen
    assert (second.method, second.body) == ("PUT", b"one") and second.url.endswith("/new")
    for name in ("authorization", "x-api-key", "content-type"):
        assert second.headers[name] == first.headers[name]


def test_ten_are_followed_and_no_more(notify, internet):
    internet.answer_in_turn(*[to("/again")] * 10, OK, to("/again"))
    assert notify(URL, "one", "two", fails=True).count("more than 10 redirects") == 1
    assert [seen.body for seen in internet.seen] == [b"one"] * 11 + [b"two"] * 11


@pytest.mark.parametrize("location", ["ftp://127.0.0.1:1/hunter2", "file:///hunter2", "x:hunter2"])
def test_only_the_web_is_followed(notify, internet, location):
    internet.answer_in_turn(to(location))
    log = notify(URL, "one", fails=True)
    assert "no http or https URL" in log and "hunter2" not in log and len(internet.seen) == 1


@pytest.mark.parametrize("location", ABROAD)
@pytest.mark.parametrize(
    "url",
    [
        URL,
        "ntfy://ann:hunter2@host.example/topic",
        "opsgenie://host.example/hunter2",
        "pushbullet://hunter2",
        "teams://?host=https://ann:hunter2@host.example/old",
    ],
)
def test_credentials_stay_behind_for_good(notify, internet, url, location):
    internet.answer_in_turn(to(location), to("/next"), to("https://host.example/back"), OK)
    notify(url, "one")
    first, *rest = internet.seen
    assert credentials(first) and [credentials(seen) for seen in rest] == [set()] * 3
    for seen in rest:
        assert (seen.body, seen.content) == (first.body, first.content)


def test_a_topic_that_has_moved_keeps_its_options(notify, internet):
    internet.answer_in_turn(to("https://other.example/topic"), OK)
    notify("ntfy://host.example/topic?title=Hi", "one")
    assert internet.seen[1].headers["title"] == "Hi"


SECRET_BODIES = [
    "pushover://:hunter2@user",
    "bark://:hunter2@host.example",
    "matrix://ann:hunter2@host.example",
    "generic://host.example?template=json&$key=hunter2",
]


@pytest.mark.parametrize("location", ABROAD)
@pytest.mark.parametrize("url", SECRET_BODIES)
def test_a_body_with_a_secret_fails_instead(notify, internet, url, location):
    internet.answer_in_turn(to("/moved"), to(location))
    log = notify(url, "one", fails=True)
    assert "a secret in the body" in log and "hunter2" not in log
    assert ABROAD[location] in log
    assert [b"hunter2" in seen.body for seen in internet.seen] == [True, True]


def test_a_secret_body_that_is_dropped_stops_nothing(notify, internet):
    internet.answer_in_turn(to("https://other.example/", 303), to("/next"), OK)
    notify("pushover://:hunter2@user", "one")
    assert [seen.body for seen in internet.seen[1:]] == [b"", b""]


@pytest.mark.parametrize("url", ["matrix://:hunter2@host.example", "matrix://ann:pw@host.example"])
def test_a_matrix_token_does_not_move_to_another_host(notify, internet, url):
    def answer(seen):
        if seen.url.endswith("/login"):
            return 200, {"access_token": "hunter2"}
        return to("https://other.example/") if "host." in seen.url else (401, "")

    internet.answer = answer
    assert "hunter2" not in notify(url, "one", fails=True)
    abroad = [seen for seen in internet.seen if "other." in seen.url]
    assert abroad and not any(credentials(seen) for seen in abroad)


@pytest.mark.parametrize(
    "url",
    [
        "gotify://host.example/hunter2",
        "mattermost://host.example/hunter2",
    ],
)
def test_a_token_in_the_address_does_not_move_to_another_host(notify, internet, url):
    internet.answer = lambda seen: to(seen.url.replace("host.", "other."), 301)
    log = notify(url, "one", fails=True)
    assert "a secret in the URL" in log and "hunter2" not in log
    assert {seen.headers["host"] for seen in internet.seen} == {"host.example"}


def test_a_refusal_abroad_is_explained_and_not_quoted(notify, internet):
    internet.answer_in_turn(to("https://other.example/signed"), (401, "no key for signed"))
    log = notify(URL, "one", fails=True)
    assert log.endswith("after a redirect that no credentials may follow: HTTP status 401\n")


def test_a_secret_in_the_new_host_is_not_logged(notify, internet):
    internet.answer_in_turn(to("https://hunter2.example/"))  # The certificate lacks this name.
    log = notify(URL, "one", fails=True)
    assert "after a redirect" in log and "hunter2" not in log


def test_a_retry_starts_at_the_first_address(notify, internet):
    internet.answer_in_turn(to("https://other.example/", 302), (503, ""), OK)
    notify(URL, "one")
    assert len(internet.seen) == 3 and internet.seen[2] == internet.seen[0]
