"""What each kind of notification URL puts on the wire."""

import base64
import json
from urllib.parse import quote

import pytest

M = 'Draining "n1" & <é> 100%s'
JSON = {"content-type": "application/json"}
FORM = {"content-type": "application/x-www-form-urlencoded"}
WORKFLOW = "https://prod-1.westus.logic.azure.com/workflows/w?sp=%2Ftriggers%2Frun&sig=a-b_C"
CARD = {
    "type": "message",
    "attachments": [
        {
            "contentType": "application/vnd.microsoft.card.adaptive",
            "content": {
                "type": "AdaptiveCard",
                "version": "1.2",
                "body": [{"type": "TextBlock", "text": M, "wrap": True}],
            },
        }
    ],
}
OLD_CARD = {
    "@type": "MessageCard",
    "@context": "http://schema.org/extensions",
    "markdown": True,
    "summary": M,
    "sections": [{"text": M}],
}
SLACK = {"text": "", "attachments": [{"text": M}]}
TELEGRAM = {"text": M, "disable_web_page_preview": False, "disable_notification": False}
NOTE = {"type": "note", "body": M}
UUID = "4513b7ea-3b91-438f-b7e4-e3e54af9147c"


def post(url, content, **headers):
    return "POST", url, content, {name.replace("_", "-"): value for name, value in headers.items()}


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def json_post(url, content, **headers):
    return post(url, content, **JSON, **headers)


# fmt: off
CASES = {
    "slack://bot@T1/B2/c3?color=#f00&ICON=:zap:&title=Hi&thread_ts=1.2": [
        json_post("https://hooks.slack.com/services/T1/B2/c3", {
            "text": "Hi", "username": "bot", "icon_emoji": ":zap:", "thread_ts": "1.2",
            "attachments": [{"text": M, "color": "#f00"}]})],
    "slack://hook:T1-B2-c3@webhook": [
        json_post("https://hooks.slack.com/services/T1/B2/c3", SLACK)],
    "slack://hook:T1-B2-c3@Ops?icon=https://host.example/i.png": [
        json_post("https://hooks.slack.com/services/T1/B2/c3",
                  {**SLACK, "channel": "Ops", "icon_url": "https://host.example/i.png"})],
    "slack://xoxb:1-2-c3@C042?username=rota": [
        json_post("https://slack.com/api/chat.postMessage",
                  {**SLACK, "channel": "C042", "username": "rota"},
                  authorization="Bearer xoxb-1-2-c3")],
    "slack://xoxp-1-2-3-d4@C042": [
        json_post("https://slack.com/api/chat.postMessage", {**SLACK, "channel": "C042"},
                  authorization="Bearer xoxp-1-2-3-d4")],
    "https://hooks.slack.com/services/T1/B2/c3": [
        json_post("https://hooks.slack.com/services/T1/B2/c3", {"text": M})],
    "teams://g@t/a/o?host=x.webhook.office.com&title=Hi&color=f00": [
        json_post("https://x.webhook.office.com/webhookb2/g@t/IncomingWebhook/a/o",
                  {**OLD_CARD, "title": "Hi", "summary": "Hi", "themeColor": "f00"})],
    "teams://g@t:a@o": [
        json_post("https://outlook.office.com/webhook/g@t/IncomingWebhook/a/o", OLD_CARD)],
    "teams+https://x.webhook.office.com/webhookb2/g@t/IncomingWebhook/a/o/V2": [
        json_post("https://x.webhook.office.com/webhookb2/g@t/IncomingWebhook/a/o/V2", OLD_CARD)],
    f"teams://?host={quote(WORKFLOW, safe='')}": [json_post(WORKFLOW, CARD)],
    WORKFLOW.replace(".com/", ".com:443/"): [json_post(WORKFLOW, CARD)],
    "discord://To_ken@123?title=Hi&username=rota&avatar=a.png&color=0xff0000&colorWarn=0x1": [
        json_post("https://discord.com/api/webhooks/123/To_ken", {
            "embeds": [{"title": "Hi", "description": M, "color": 0xFF0000}],
            "username": "rota", "avatar_url": "a.png"})],
    "https://discord.com/api/webhooks/123/To_ken?thread_id=9": [
        json_post("https://discord.com/api/webhooks/123/To_ken?thread_id=9", {"content": M})],
    "telegram://12:Se-cret@telegram?chats=@ops,-100:7": [
        json_post("https://api.telegram.org/bot12:Se-cret/sendMessage",
                  {**TELEGRAM, "chat_id": "@ops"}),
        json_post("https://api.telegram.org/bot12:Se-cret/sendMessage",
                  {**TELEGRAM, "chat_id": "-100", "message_thread_id": 7})],
    "telegram://12:s@telegram?channels=1&title=a<b&preview=No&notification=0": [
        json_post("https://api.telegram.org/bot12:s/sendMessage", {
            "chat_id": "1", "parse_mode": "HTML",
            "text": '<b>a&lt;b</b>\nDraining "n1" &amp; &lt;é&gt; 100%s',
            "disable_web_page_preview": True, "disable_notification": True})],
    "telegram://12:s@telegram?chats=1&parsemode=markdownv2": [
        json_post("https://api.telegram.org/bot12:s/sendMessage",
                  {**TELEGRAM, "chat_id": "1", "parse_mode": "MarkdownV2"})],
    "ntfy://:tk%2F1@host.example/Topic?title=A+b&priority=High&tags=a,b&in=5m&cache=n": [
        post("https://host.example/Topic", M, content_type="text/plain; charset=utf-8",
             authorization=basic(":tk/1"), title="A b", priority="high", tags="a,b", delay="5m",
             cache="no")],
    "ntfy://host.example:81/t?scheme=http&actions=view,A,u;view,B,v": [
        post("http://host.example:81/t", M, content_type="text/plain; charset=utf-8",
             actions="view,A,u;view,B,v")],
    "gotify://host.example/sub/Ab.cd/?title=Hi&priority=5": [
        json_post("https://host.example/sub/message?token=Ab.cd",
                  {"message": M, "title": "Hi", "priority": 5})],
    "gotify://host.example/Abcd?DisableTLS=Yes": [
        json_post("http://host.example/message?token=Abcd", {"message": M, "priority": 0})],
    "mattermost://rota@host.example:8065/tok/ops?icon=zap": [
        json_post("https://host.example:8065/hooks/tok",
                  {"text": M, "username": "rota", "channel": "ops", "icon_emoji": "zap"})],
    "rocketchat://rota@host.example/A/B/ops": [
        json_post("https://host.example/hooks/A/B",
                  {"text": M, "username": "rota", "channel": "#ops"})],
    "rocketchat://host.example/A/B/#ops": [
        json_post("https://host.example/hooks/A/B", {"text": M, "channel": "#ops"})],
    "rocketchat://host.example/A/B/@ann": [
        json_post("https://host.example/hooks/A/B", {"text": M, "channel": "@ann"})],
    "rocketchat://host.example/A/B": [json_post("https://host.example/hooks/A/B", {"text": M})],
    **{f"{scheme}://chat.googleapis.com/v1/spaces/S/messages?key=K&token=T%3D": [
        json_post("https://chat.googleapis.com/v1/spaces/S/messages?key=K&token=T%3D", {"text": M})]
       for scheme in ("googlechat", "hangouts", "https")},
    "pushover://shoutrrr:Tok@UserKey/?devices=a,b&priority=-1&title=Hi": [
        post("https://api.pushover.net/1/messages.json", {
            "token": "Tok", "user": "UserKey", "device": "a,b", "priority": "-1", "title": "Hi",
            "message": M}, **FORM)],
    "opsgenie://host.example/Key": [
        json_post("https://host.example/v2/alerts", {"message": M}, authorization="GenieKey Key")],
    "opsgenie://host.example/jsm/ops/integration/Key": [
        json_post("https://host.example/jsm/ops/integration/v2/alerts", {"message": M},
                  authorization="GenieKey Key")],
    "googlechat://chat.googleapis.com/v1?key=K&token=T&threadKey=a": [
        json_post("https://chat.googleapis.com/v1?key=K&token=T&threadKey=a", {"text": M})],
    "opsgenie://host.example:444/Key?title=Hi&description=More&priority=P3&tags=a,b&details=k:v"
    f"&responders=team:ops,user:ann&visibleto=team:{UUID}": [
        json_post("https://host.example:444/v2/alerts", {
            "message": "Hi", "description": f"{M}\nMore", "priority": "P3", "tags": ["a", "b"],
            "details": {"k": "v"}, "visibleTo": [{"type": "team", "id": UUID}],
            "responders": [{"type": "team", "name": "ops"}, {"type": "user", "username": "ann"}],
        }, authorization="GenieKey Key")],
    "zulip://bot%40host.example:Key@host.example?stream=ops&topic=a+b": [
        post("https://host.example/api/v1/messages",
             {"type": "stream", "to": "ops", "topic": "a b", "content": M},
             **FORM, authorization=basic("bot@host.example:Key"))],
    "pushbullet://o.ToKen/phone/ann@host.example/#ops": [
        json_post("https://api.pushbullet.com/v2/pushes", {**NOTE, **to}, access_token="o.ToKen")
        for to in ({"device_iden": "phone"}, {"email": "ann@host.example"},
                   {"channel_tag": "ops"})],
    "pushbullet://o.ToKen?title=Hi": [
        json_post("https://api.pushbullet.com/v2/pushes", {**NOTE, "title": "Hi"},
                  access_token="o.ToKen")],
    "bark://:Key@host.example/sub/?sound=bell&badge=2": [
        json_post("https://host.example/sub/push",
                  {"device_key": "Key", "body": M, "sound": "bell", "badge": 2})],
    "ifttt://KeY/?events=a,b&value1=x": [
        json_post(f"https://maker.ifttt.com/trigger/{event}/with/key/KeY",
                  {"value1": "x", "value2": M, "value3": ""}) for event in "ab"],
    "ifttt://KeY?events=a&messagevalue=1&titlevalue=3&title=Hi": [
        json_post("https://maker.ifttt.com/trigger/a/with/key/KeY",
                  {"value1": M, "value2": "", "value3": "Hi"})],
    "join://shoutrrr:Key@join/?devices=a,b&title=Hi": [
        post("https://joinjoaomgcd.appspot.com/_ah/api/messaging/v1/sendPush"
             f"?apikey=Key&deviceIds=a%2Cb&text={quote(M, safe='')}&title=Hi", "",
             content_type="text/plain")],
    "generic://ann:p%40ss@host.example/a%2Fb?x=1&x=2&title=Hi&__template=t&Method=m": [
        json_post("https://host.example/a%2Fb?x=1&x=2&template=t&Method=m", M,
                  accept="application/json", authorization=basic("ann:p@ss"))],
    "generic://host.example/h?template=json&messagekey=text&$env=prod&disabletls=yes&method=PUT"
    "&@acceptLanguage=de&@X-API-Key=k&@accept=text/html": [
        ("PUT", "http://host.example/h", {"text": M, "env": "prod"},
         {**JSON, "accept": "text/html", "accept-language": "de", "x-api-key": "k"})],
    "generic+http://host.example/h?template=json&@Content-Type=text/plain": [
        post("http://host.example/h?template=json", M, content_type="text/plain",
             accept="application/json")],
    "generic+https://host.example": [
        json_post("https://host.example/", M, accept="application/json")],
    "logger://": [],
}
# fmt: on


def own_headers(seen):
    usual = {"host", "user-agent", "content-length", "proxy-connection"}
    return {k: v for k, v in seen.headers.items() if k not in usual and (k, v) != ("accept", "*/*")}


@pytest.mark.parametrize("url", CASES)
def test_the_requests_of(url, notify, internet):
    notify(url, M)
    sent = [(seen.method, seen.url, seen.content, own_headers(seen)) for seen in internet.seen]
    assert sent == CASES[url]


def test_the_slack_flags(drive, internet):
    url = "https://hooks.slack.com/services/T1/B2/c3"
    flags = [f"--slack-hook-url='{url}'", "--slack-username=rota", "--slack-channel=#ops"]
    drive("notify", *flags, text=M.encode())
    drive("notify", *flags, "--notify-url=logger://", text=b"the notify URL wins")
    assert [(seen.url, seen.content) for seen in internet.seen] == [
        (url, {**SLACK, "username": "rota", "channel": "#ops"})
    ]


def test_discord_takes_ten_lines_and_a_template_of_its_own_json(notify, internet):
    notify("discord://t@1/raw", json.dumps({"content": "mine"}), "\n".join("abcdefghijkl"))
    mine, notice = (seen.content for seen in internet.seen)
    assert mine == {"content": "mine"}
    assert [embed["description"] for embed in notice["embeds"]] == [*"abcdefghi", "j\nk\nl"]


def test_long_and_broken_text_is_cut_between_characters(notify, internet):
    notify(
        ["generic://host.example", "opsgenie://host.example/k"], b"\xff\xff" + "é".encode() * 2000
    )
    alert, whole = sorted(internet.seen, key=lambda seen: seen.url, reverse=True)
    assert whole.content == "??" + "é" * 997 + "..."
    assert alert.content == {"message": "??" + "é" * 62 + "...", "description": whole.content}
