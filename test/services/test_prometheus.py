"""The Prometheus client. The cluster tests show what its answers do to a cycle."""

from contextlib import closing

import pytest

from lab.prometheus import Prometheus

NOTHING = 200, {"status": "success", "data": {"resultType": "vector", "result": []}}


@pytest.fixture
def ask(drive):
    def ask(url, *flags):
        return drive("ask", f"--prometheus-url={url}", *flags).stdout.strip()

    return ask


def test_a_real_prometheus(ask, tmp_path):
    with closing(Prometheus(tmp_path / "prometheus")) as prometheus:
        url = prometheus.url
        assert ask(url) == "no:"
        prometheus.set_alerts(
            firing=[f"Disk{number:03}" for number in range(300)], pending=["Slow"]
        )
        assert ask(url) == "yes: Disk000, Disk001, Disk002, Disk003, Disk004 and more"
        assert ask(url, r"--alert-filter-regexp=^Disk\d+$") == "yes: Slow"
        assert ask(url, "--alert-filter-regexp=Disk", "--alert-firing-only") == "no:"

        slow = 'ALERTS{alertname="Slow",alertstate="pending"}'
        assert ask(url, f"--blocking-query={slow}") == f"yes: {slow}"
        assert ask(url, f"--blocking-query={slow}[1m]") == f"yes: {slow}"
        assert ask(url, "--blocking-query=vector(1 + 1) != 2") == "no:"
        assert ask(url, "--blocking-query=1").startswith(
            "error: the result is not a list of series"
        )
        assert "parse error" in ask(url, "--blocking-query=up{")


@pytest.mark.parametrize("status", [403, 405, 501])
def test_get_follows_a_refused_post_and_both_keep_the_urls_parts(ask, internet, status):
    internet.answer_in_turn((status, ""), NOTHING)
    assert ask("https://ann:pw@host.example/prefix//?tenant=a", "--blocking-query=a+b") == "no:"
    base = "https://host.example/prefix/api/v1/query?tenant=a"
    assert [(seen.method, seen.url, seen.body) for seen in internet.seen] == [
        ("POST", base, b"query=a%2Bb"),
        ("GET", f"{base}&query=a%2Bb", b""),
    ]
    assert {seen.headers["authorization"] for seen in internet.seen} == {"Basic YW5uOnB3"}


@pytest.mark.parametrize("status", [204, 302, 403, 502])
def test_another_status_is_an_error_without_the_page(ask, internet, status):
    internet.answer_in_turn((status, "" if status == 204 else "request 8f3a of ann:pw failed"))
    assert ask("http://host.example") == f"error: HTTP status {status}"


@pytest.mark.parametrize(
    ("token", "cause"),
    [(None, "No such file"), ("\n", "is empty"), ("hunter2\nX-Evil: 1", "line break")],
)
def test_nothing_is_asked_with_a_bad_token_file(ask, internet, tmp_path, token, cause):
    if token:
        (tmp_path / "token").write_text(token)
    answer = ask("http://host.example", f"--prometheus-token-file={tmp_path}/token")
    assert answer.startswith("error") and cause in answer and "hunter2" not in answer
    assert internet.seen == []
