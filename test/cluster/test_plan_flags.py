"""`rota plan` with the agent's flags: it tries a change, and deploys nothing."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from cluster.checks import Noon, install_idle, line_up, output, plan
from lab import wait_for


def changes(planned):
    return {
        (change["flag"], change["pool"]): (change["from"], change["to"])
        for change in planned["changedSettings"]
    }


def starts(planned):
    return [datetime.fromisoformat(node["start"]) for node in planned["nodes"]]


def kinds(planned):
    return [obstacle["kind"] for node in planned["nodes"] for obstacle in node["obstacles"]]


def test_it_plans_with_the_flags_and_says_what_they_change(lab):
    lab.add_nodes(3)
    install_idle(lab, time_zone="Asia/Tokyo", reboot_days=["mo"], start_time="9:00")
    before = output(lab.laptop.rota("config"))
    assert len(set(starts(plan(lab, "--all")))) == 3 and not changes(plan(lab, "--all"))

    flags = ("--all", "--concurrency=3", "--window", "sat 02:00-08:00")
    planned = plan(lab, *flags)
    (start,) = set(starts(planned))
    local = start.astimezone(ZoneInfo("Asia/Tokyo"))
    assert local.strftime("%a") == "Sat" and 2 <= local.hour < 8
    assert changes(planned) == {
        ("concurrency", None): (["1"], ["3"]),
        ("window", None): ([], ["sat 02:00-08:00"]),
        ("reboot-days", None): (["mo"], ["su", "mo", "tu", "we", "th", "fr", "sa"]),
        ("start-time", None): (["9:00"], ["0:00"]),
    }
    text = output(lab.laptop.rota("plan", *flags))
    assert "  --concurrency: from 1 to 3\n" in text
    assert '  --window: from unset to "sat 02:00-08:00"\n' in text
    assert "from 9:00 to 0:00, since it cannot be used with --window" in text
    assert changes(plan(lab, "--start-time=")) == {("start-time", None): (["9:00"], ["0:00"])}
    assert "already run with" in output(lab.laptop.rota("plan", "--time-zone=Asia/Tokyo"))
    assert output(lab.laptop.rota("config")) == before


def test_a_flag_replaces_every_running_value_and_an_empty_one_removes_them(lab):
    lab.add_node()
    noon = Noon()
    install_idle(lab, time_zone=noon.zone, window=["15:30-17:00", "19:00-20:00"])

    def hour(*flags):
        return starts(plan(lab, "--all", *flags))[0].astimezone(ZoneInfo(noon.zone)).hour

    assert (hour(), hour("--window=21:00-22:00"), hour("--start-time=18:00")) == (15, 21, 18)
    assert hour("--window=22:00-23:00", "--window=20:00-21:00") == 20
    assert hour("--window=") in (12, 13)


def test_every_pool_gets_the_flags(lab):
    lab.add_node()
    lab.add_node(labels={"role": "storage"})
    storage = {
        "name": "storage",
        "nodeSelector": {"role": "storage"},
        "configuration": {"canarySoak": "1h"},
    }
    install_idle(lab, {"pools": [storage]})

    planned = plan(lab, "--all", "--update-preset=apt")
    assert changes(planned) == {
        ("update-preset", "default"): (["off"], ["apt"]),
        ("update-preset", "storage"): (["off"], ["apt"]),
        ("canary-soak", "default"): (["0"], ["2m"]),
    }
    assert [node["canary"] for node in planned["nodes"]] == [True, True]
    refused = lab.laptop.rota("plan", "--lock-ttl=30m")
    assert refused.returncode == 1 and not refused.stdout
    assert "the pool storage would refuse these settings: --lock-ttl" in refused.stderr


@pytest.mark.parametrize(
    ("running", "flag", "kind"),
    [
        ({"require_approval": True}, "--require-approval=false", "approval"),
        ({"blocking_pod_selector": ["app=backup"]}, "--blocking-pod-selector=", "pod"),
    ],
)
def test_what_the_running_settings_block_does_not_block_the_plan(lab, running, flag, kind):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("backup", node.name, app="backup")
    lab.install(**running)
    wait_for("a blocked ticket", lambda: node.ticket and node.ticket.get("blocked"))

    assert kind in kinds(plan(lab, status=1))
    assert kind in kinds(plan(lab, "--concurrency=2", status=1))
    assert plan(lab, flag)["nodes"][0]["canFinish"]


def test_what_only_the_agent_finds_still_blocks(lab):
    node = lab.add_node(needs_reboot=True)
    node.bus.inhibitors = [("shutdown", "backup", "copying", "block", 0, 1)]
    lab.install()
    wait_for("a blocked ticket", lambda: node.ticket and node.ticket.get("blocked"))
    assert kinds(plan(lab, "--concurrency=2", status=1)) == ["agent"]


def test_a_filter_is_tried_against_the_alerts(lab, prometheus):
    node = lab.add_node(needs_reboot=True)
    prometheus.set_alerts(firing=["DiskFull"])
    lab.install(prometheus_url=prometheus.url)
    node.wait_for_reason("Blocked", "DiskFull")

    assert "alert" in kinds(plan(lab, "--alert-filter-regexp=^Other", status=1))
    assert not kinds(plan(lab, "--alert-filter-regexp=^Disk"))


def test_the_drain_follows_the_flags(lab):
    node = lab.add_node()
    lab.apps.guarded_pod("db", node.name)
    line_up(lab, [node])

    assert not plan(lab, status=1)["nodes"][0]["canFinish"]
    assert plan(lab, "--skip-drain", node.name)["nodes"][0]["pods"] == []


def test_no_secret_is_shown_or_sent_elsewhere(lab, prometheus, receiver):
    node = lab.add_node(needs_reboot=True)
    lab.install(
        {"extraEnvVars": [{"name": "KURED_PERIOD", "value": "2s"}]},
        **Noon().closed(),
        prometheus_url=prometheus.url,
        prometheus_header=["X-Key: s3cret"],
    )
    node.wait_for_reason("OutsideWindow")

    flags = (f"--prometheus-url={receiver.url}", "--notify-url=ntfy://s3cret.test/a", "--period=1h")
    text = output(node.rota("plan", *flags))
    assert "--notify-url: from unset to ntfy://(hidden)" in text and "s3cret" not in text
    assert "from 2s to 1h; the agents have it from KURED_PERIOD" in text
    assert not receiver.deliveries
