"""smtp:// against a local server."""

import hmac
from contextlib import closing

import pytest

from lab.waiting import wait_for
from services.receivers import MailServer

ADDRESSES = "from=rota@host.example&to=ops@host.example"


@pytest.fixture
def server(certificate):
    with closing(MailServer(certificate)) as server:
        yield server


def text_of(part):
    return part.get_body(("plain", "html")).get_content().replace("\r\n", "\n")


def test_each_recipient_gets_a_mail(notify, server):
    query = (
        "fromAddress=rota@host.example&fromName=Ro+Ta&toAddresses=a+tag@host.example,b@host.example"
    )
    notify(f"smtp://{server.address}/?{query}&clienthost=n1.example", "Draining n1")
    for session, to in zip(server.sessions, ["a+tag@host.example", "b@host.example"], strict=True):
        envelope = ["MAIL FROM:<rota@host.example>", f"RCPT TO:<{to}>"]
        assert session.commands == ["EHLO n1.example", *envelope, "DATA", "QUIT"]
        mail = session.mail
        assert (mail["From"], mail["To"]) == ("Ro Ta <rota@host.example>", to)
        assert mail["Subject"] == text_of(mail) == "Draining n1"
        assert mail["Date"].datetime and mail["Message-ID"] and not mail.defects


def test_text_stays_text(notify, server):
    message = "ünï =41 \n.\n..\nQUIT\n" + "long " * 300
    options = "subject=Gr%C3%BC%C3%9Fe%0D%0ABcc:+x@host.example" + "é" * 40 + '&fromname=a"b'
    notify(f"smtp://{server.address}/?{ADDRESSES}&{options}&usehtml=yes", message)
    (session,) = server.sessions
    mail = session.mail
    assert mail["Subject"] == "Grüße  Bcc: x@host.example" + "é" * 40 and "Bcc" not in mail
    assert mail["From"].addresses[0].display_name == 'a"b'
    parts = [(part.get_content_type(), text_of(part)) for part in mail.iter_parts()]
    assert parts == [("text/plain", message), ("text/html", message)]
    assert mail.get_content_type() == "multipart/alternative" and b"=0A" not in session.data
    lines = [line for line in session.data.split(b"\r\n") if b"boundary=" not in line]
    assert session.data.isascii() and max(map(len, lines)) <= 78


DIGEST = hmac.new(b"p@ss", MailServer.CHALLENGE, "md5").hexdigest().encode()


@pytest.mark.parametrize(
    ("option", "offered", "login"),
    [
        ("", None, ("PLAIN", b"\0ann\0p@ss")),
        ("", "LOGIN", ("LOGIN", b"ann p@ss")),
        ("auth=CRAMMD5", None, ("CRAM-MD5", b"ann " + DIGEST)),
        ("auth=oauth2", None, ("XOAUTH2", b"user=ann\1auth=Bearer p@ss\1\1")),
        ("auth=None", None, None),
    ],
)
def test_logins(notify, server, option, offered, login):
    server.mechanisms = offered or server.mechanisms
    notify(f"smtp://ann:p%40ss@{server.address}/?{ADDRESSES}&{option}", "one")
    assert [session.login for session in server.sessions] == [login]


@pytest.mark.parametrize(
    ("tls", "option", "secure"),
    [
        ("offered", "", True),
        ("offered", "starttls=no", False),
        ("implicit", "encryption=ImplicitTLS", True),
    ],
)
def test_encryption(notify, server, tls, option, secure):
    server.tls = tls
    notify(f"smtp://{server.address}/?{ADDRESSES}&{option}", "one")
    assert [(session.secure, text_of(session.mail)) for session in server.sessions] == [
        (secure, "one")
    ]


def test_a_password_leaves_localhost_only_under_tls(notify, certificate):
    with closing(MailServer(certificate, "127.0.0.2")) as server:
        url = f"smtp://ann:hunter2@{server.address}/?{ADDRESSES}"
        assert "offers no STARTTLS" in notify(url, "one", fails=True)
        server.tls = "offered"
        assert "certificate" in notify(url, "one", fails=True, SSL_CERT_FILE="")
        assert not any(session.login for session in server.sessions)
        notify(url, "one")
        assert server.sessions[-1].login and server.sessions[-1].secure


@pytest.mark.parametrize(
    ("verb", "code", "sessions"), [("RCPT", 451, 2), ("RCPT", 550, 1), ("AUTH", 535, 1)]
)
def test_only_a_temporary_refusal_is_retried(notify, server, verb, code, sessions):
    server.refusals[verb] = [f"{code} no, hunter2"]
    log = notify(f"smtp://ann:hunter2@{server.address}/?{ADDRESSES}", "one", fails=code >= 500)
    assert len(server.sessions) == sessions
    assert "hunter2" not in log and (code < 500 or f"SMTP status {code}" in log)


def test_a_server_that_sits_on_a_mail_does_not_stop_the_loop(notify, server, internet):
    server.accepting.clear()

    def answer(seen):
        if seen.content == "one":
            wait_for("the mail", lambda: server.sessions and server.sessions[0].data)
        else:
            server.accepting.set()
        return 200, ""

    internet.answer = answer
    notify([f"smtp://{server.address}/?{ADDRESSES}", "generic://host.example"], "one", "two")
    # Had the loop stood still, the first mail would have timed out and been sent again.
    assert [text_of(session.mail) for session in server.sessions] == ["one", "two"]
