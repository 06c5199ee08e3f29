"""--cluster-name reaches every message, and stays text there."""

import json
from contextlib import closing
from urllib.parse import unquote

import pytest

from services.receivers import MailServer
from services.test_requests import CASES

ODD = r'é_*<b>&"\.%s'


@pytest.fixture
def sent(notify, internet):
    def sent(url, message="one", name="prod"):
        notify(url, message, KURED_CLUSTER_NAME=name)
        return internet.seen[-1]

    return sent


@pytest.mark.parametrize("url", [url for url in CASES if CASES[url] and "parsemode" not in url])
def test_every_service_gets_the_prefix(sent, internet, url):
    sent(url)
    for seen in internet.seen:
        assert "[prod] one" in unquote(seen.url + seen.body.decode())


def test_matrix_gets_the_prefix(sent, internet):
    internet.answer_in_turn((200, {"joined_rooms": ["!a:h"]}))
    assert sent("matrix://:t@host.example", name=ODD).content["body"] == f"[{ODD}] one"


def test_the_json_template_has_a_field_for_it(sent):
    url = "generic://host.example?template=json"
    assert sent(url, name=ODD).content == {"message": f"[{ODD}] one", "cluster": ODD}
    assert sent(f"{url}&$cluster=mine").content == {"message": "[prod] one", "cluster": "mine"}


@pytest.mark.parametrize("url", ["generic://host.example", "ntfy://host.example/topic"])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ({"text": "one", "id": 2**62 + 1}, {"text": f"[{ODD}] one", "id": 2**62 + 1}),
        ({"node": "n1"}, {"node": "n1", "cluster": ODD}),
        ({"cluster": 7}, {"cluster": 7, "rota_cluster": ODD}),
        ([{}, {"message": "one"}], [{"cluster": ODD}, {"message": f"[{ODD}] one"}]),
        ({"text": "x" * 1985}, {"text": f"[{ODD}] " + "x" * 1985}),
    ],
)
def test_a_body_of_json_stays_json(sent, url, template, expected):
    assert json.loads(sent(url, json.dumps(template), ODD).body) == expected


def test_json_is_untouched_without_a_name(notify, internet):
    notify(["generic://host.example", "discord://t@1/raw"], '{ "text": 1.0 }')
    assert [seen.body for seen in internet.seen] == [b'{ "text": 1.0 }'] * 2


def test_discord_shows_it_beside_its_own_json(sent):
    url = "discord://t@1/raw"
    assert sent(url, '{"content":"one"}').content == {"content": "[prod] one"}
    assert sent(url, '{"embeds":[]}').content == {"embeds": [], "content": "[prod] "}


def test_a_form_gets_a_field(sent):
    url = "generic://host.example?contenttype=application/x-www-form-urlencoded"
    assert sent(url, "text=one", ODD).content == {"text": "one", "cluster": ODD}


@pytest.mark.parametrize(
    ("url", "text"),
    [
        ("telegram://1:s@telegram?chats=1", f"[{ODD}] <i>"),
        ("telegram://1:s@telegram?chats=1&parsemode=HTML", r'[é_*&lt;b&gt;&amp;"\.%s] <i>'),
        (
            "telegram://1:s@telegram?chats=1&title=T",
            '<b>T</b>\n[é_*&lt;b&gt;&amp;"\\.%s] &lt;i&gt;',
        ),
        ("telegram://1:s@telegram?chats=1&parsemode=Markdown", r'\[é\_\*<b>&"\.%s] <i>'),
        ("telegram://1:s@telegram?chats=1&parsemode=MarkdownV2", r'\[é\_\*<b\>&"\\\.%s\] <i>'),
        ("https://hooks.slack.com/services/A/B/C", r'[é_*&lt;b&gt;&amp;"\.%s] <i>'),
        ("mattermost://host.example/token", r'[é\_\*\<b\>&"\\.%s] <i>'),
    ],
)
def test_the_name_is_escaped_and_the_template_is_not(sent, url, text):
    assert sent(url, "<i>", ODD).content["text"] == text


def test_the_prefix_counts_towards_the_size_limit(sent):
    content = sent("https://discord.com/api/webhooks/1/t", "x" * 2000).content["content"]
    assert content == "[prod] " + "x" * 1990 + "..."


def test_a_mail_has_it_in_its_subject_and_both_parts(notify, certificate):
    with closing(MailServer(certificate)) as server:
        url = f"smtp://{server.address}/?from=a@host.example&to=b@host.example&usehtml=yes"
        notify(url, "<i>", KURED_CLUSTER_NAME=ODD)
        mail = server.sessions[0].mail
    text, html = (part.get_content().strip() for part in mail.iter_parts())
    assert mail["Subject"] == text == f"[{ODD}] <i>"
    assert html == r'[é_*&lt;b&gt;&amp;"\.%s] <i>'
