"""Text from hooks, annotations, conditions and the lock cannot steer what displays it."""

import json

import pytest

from lab import records, stays, wait_for

CONTROLS = "\x1b\x7f\x9b\u061c\u200f\u2028\u202e\u2066"
TEXT = f"caf\u00e9 {CONTROLS} \u65e5\u672c"
SHOWN = "caf\u00e9 \\u001b\\u007f\\u009b\\u061c\\u200f\\u2028\\u202e\\u2066 \u65e5\u672c"


def assert_escaped(text, times=1):
    assert not set(text) & set(CONTROLS), ascii(text)
    assert text.count(SHOWN) >= times, text


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_hooks_output_is_escaped_wherever_it_goes(lab, receiver, log_format):
    node = lab.add_node(needs_reboot=True)
    (node.host.disk / "text").write_text(TEXT)
    node.host.add_command("hook", "cat /var/lib/text; exit 1")
    lab.install(pre_reboot_hook="hook", notify_url=f"generic+{receiver.url}", log_format=log_format)

    assert_escaped(node.wait_for_reason("BackingOff"))
    assert_escaped(wait_for("the Event", lambda: node.events("RolledBack"))[0]["note"])
    assert_escaped(wait_for("the notification", lambda: receiver.texts("caf"))[0])
    assert_escaped(lab.laptop.rota("status").stdout)
    line = node.wait_for_log("caf")
    assert_escaped(json.loads(line)["msg"] if log_format == "json" else line)
    assert not set(node.log) & set(CONTROLS)


def test_what_others_stored_is_escaped_in_status_and_doctor(lab):
    node = lab.add_node()
    lab.add_node_object("other")
    condition = {"type": "RebootRequired", "status": "True", "reason": "Blocked", "message": TEXT}
    lab.api.patch("/api/v1/nodes/other/status", {"status": {"conditions": [condition]}})
    lab.install()
    lab.annotate({records.PAUSED: TEXT, records.LOCK: json.dumps({"nodeID": TEXT})})
    node.require_reboot()
    assert_escaped(node.wait_for_reason("Paused"))

    assert_escaped(lab.laptop.rota("status").stdout, times=4)
    assert_escaped(node.rota("doctor").stdout, times=2)
    printed = lab.laptop.rota("status", "-o", "json").stdout
    assert_escaped(printed, times=2)
    status = json.loads(printed)
    assert status["paused"] == status["holders"][0]["node"] == TEXT

    version = node.get()["metadata"]["resourceVersion"]
    stays("no rewrites", lambda: node.get()["metadata"]["resourceVersion"] == version)
