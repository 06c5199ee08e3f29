"""Silences, in a real Alertmanager."""

import json
from contextlib import closing

import pytest

from cluster.checks import assert_reboots_safely, assert_rolls_back, output, start_stuck_drain
from lab import records, stays, wait_for
from lab.receiver import Receiver


def wait_until_ended(node, alertmanager):
    wait_for("the silences to end", lambda: not node.history.get("silenceDue"))
    assert alertmanager.silences() and not alertmanager.silences("active")


def test_the_nodes_alerts_are_muted_from_before_the_cordon_until_it_has_passed(lab, alertmanager):
    node = lab.add_node("n1.example")
    lab.install(alertmanager_url=alertmanager.url, cluster_name="prod")
    start_stuck_drain(lab, node)

    wait_for("both silences", lambda: len(alertmanager.silences("active")) == 2)
    assert alertmanager.mutes(alertname="KubeNodeNotReady", node=node.name)
    assert alertmanager.mutes(alertname="NodeDown", instance=f"{node.name}:9100")
    assert not alertmanager.mutes(alertname="NodeDown", instance="n1-example:9100")
    assert not alertmanager.mutes(alertname="KubeNodeNotReady", node="n2")
    assert not alertmanager.mutes(alertname="RotaNodeNotBack", node=node.name)
    assert {silence["createdBy"] for silence in alertmanager.silences()} == {
        "rota on n1.example in prod"
    }

    node.kill_agent()
    lab.apps.remove_pod("slow")
    assert_reboots_safely(node)
    wait_until_ended(node, alertmanager)
    assert len(alertmanager.silences()) == 2


def test_the_silence_is_recorded_first_and_opened_before_the_cordon(lab, receiver):
    node = lab.add_node()
    seen = []

    def answer(delivery):
        seen.append((node.history.get("silenceDue"), node.cordoned))
        return 200, b"[]"

    receiver.answer = answer
    lab.install(alertmanager_url=receiver.url, silence=["node=%s"], drain_delay="3s")
    start_stuck_drain(lab, node)
    assert seen[:2] == [(True, False), (True, False)]


def test_users_matchers_end_with_a_rollback_and_spare_other_silences(lab, alertmanager):
    node, other = lab.add_nodes(2)
    silences = [
        '{alertname="TargetDown", job=~"kubelet|node-exporter"}',
        "host = %s, severity!=page",
    ]
    lab.install(alertmanager_url=alertmanager.url, silence=silences, concurrency=2)
    lab.apps.guarded_pod("db", other.name)
    other.require_reboot()
    start_stuck_drain(lab, node)

    wait_for("the silences of both", lambda: len(alertmanager.silences("active")) == 4)
    assert alertmanager.mutes(alertname="TargetDown", job="kubelet")
    assert alertmanager.mutes(alertname="Disk", host=node.name)
    assert not alertmanager.mutes(alertname="Disk", host=node.name, severity="page")

    node.label({records.HOLD: "true"})
    assert_rolls_back(lab, node, "Held")
    wait_for("its silences to end", lambda: not node.history.get("silenceDue"))
    assert [silence["createdBy"] for silence in alertmanager.silences("active")] == [
        f"rota on {other.name}"
    ] * 2


@pytest.mark.parametrize("how", ["pod", "verify hook"])
def test_they_end_at_once_for_a_node_that_fails(lab, alertmanager, receiver, how):
    node = lab.add_node()
    lab.apps.daemonset("network", 1)
    node.update_breaks = {"network"}
    receiver.answer_with(500)
    hook = {"verify_hook": receiver.url, "verify_timeout": "2s"} if how == "verify hook" else {}
    lab.install(alertmanager_url=alertmanager.url, daemonset_ready_timeout="2s", **hook)
    node.require_reboot()

    node.wait_for_reason("Unhealthy")
    wait_until_ended(node, alertmanager)


@pytest.mark.slow
def test_they_are_renewed_in_place_and_expire_when_the_node_stays_down(lab, alertmanager):
    node = lab.add_node()
    node.comes_back = False
    lab.install(alertmanager_url=alertmanager.url, silence=["node=%s"], silence_duration="6s")
    start_stuck_drain(lab, node)

    (first,) = wait_for("the silence", lambda: alertmanager.silences("active"))
    (renewed,) = wait_for(
        "a renewal", lambda: [s for s in alertmanager.silences() if s["endsAt"] > first["endsAt"]]
    )
    assert renewed["id"] == first["id"]
    lab.apps.remove_pod("slow")
    node.wait_until_down()
    wait_for("it to expire", lambda: not alertmanager.silences("active"))


def test_none_outlasts_the_ttl(lab, alertmanager):
    node = lab.add_node()
    lab.install(alertmanager_url=alertmanager.url, silence=["node=%s"], lock_ttl="5m")
    start_stuck_drain(lab, node)
    (silence,) = wait_for("the silence", lambda: alertmanager.silences("active"))
    assert silence["endsAt"][:19] == node.cycle_record["expires"][:19]


def test_an_alertmanager_that_never_answers_gets_a_second_and_stops_no_reboot(lab, receiver):
    node = lab.add_node(needs_reboot=True, proxy=True)
    receiver.never_answer()
    lab.install(alertmanager_url=receiver.url)
    assert_reboots_safely(node)
    assert receiver.deliveries

    def first(part):
        return next(call.at for call in node.proxy.calls if part in call.body)

    assert first(b'"unschedulable":true') - first(b"silenceDue") >= 1


def test_one_that_comes_back_gets_the_silences_and_their_end(lab, alertmanager):
    node = lab.add_node()
    alertmanager.server.stop()
    lab.install(alertmanager_url=alertmanager.url.replace("//", "//bot:hunter2@"))
    start_stuck_drain(lab, node)
    wait_for("the warning", lambda: node.events("SilenceFailed"))
    assert "cannot list its silences" in output(node.rota("doctor"), 1)

    alertmanager.start()
    wait_for("the silences", lambda: len(alertmanager.silences("active")) == 2)
    lab.apps.remove_pod("slow")
    assert_reboots_safely(node)
    wait_until_ended(node, alertmanager)
    stays("one warning", lambda: len(node.events("SilenceFailed")) == 1, seconds=0.5)
    assert "hunter2" not in node.log


def test_the_token_the_authority_and_the_headers(lab):
    node = lab.add_node()
    metadata = {"name": "login", "namespace": lab.namespace}
    data = {"token": "t0ken\n", "ca.crt": lab.plane.ca.read_text()}
    lab.api.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
    values = {
        "volumes": [{"name": "login", "secret": {"secretName": "login"}}],
        "volumeMounts": [{"name": "login", "mountPath": "/login"}],
    }
    with closing(Receiver(lab.plane.authority.server_context())) as receiver:
        receiver.answer = lambda _: (200, b"[]")
        lab.install(
            values,
            alertmanager_url=f"{receiver.url}/prefix/",
            alertmanager_token_file="/login/token",
            alertmanager_ca_file="/login/ca.crt",
            alertmanager_header=["X-Scope-OrgID: platform"],
        )
        start_stuck_drain(lab, node)
        wait_for("a list and two silences", lambda: len(receiver.deliveries) == 3)
    for delivery in receiver.deliveries:
        assert delivery.path.startswith("/prefix/api/v2/silences")
        assert delivery.headers["authorization"] == "Bearer t0ken"
        assert delivery.headers["x-scope-orgid"] == "platform"


def play_grafana(receiver, status, reply):
    """Lists no silence, and answers a new one like this."""
    receiver.answer = lambda got: (status, json.dumps(reply).encode()) if got.text else (200, b"[]")


def test_grafanas_202_is_a_success_and_label_names_may_have_dots_or_quotes(lab, receiver):
    node = lab.add_node()
    play_grafana(receiver, 202, {"silenceID": "1"})
    lab.install(alertmanager_url=receiver.url, silence=['k8s.node.name=%s, "my job"=~"a|b"'])
    node.require_reboot()

    assert_reboots_safely(node)
    matchers = json.loads(receiver.texts("matchers")[0])["matchers"]
    assert [(each["name"], each["value"]) for each in matchers[:2]] == [
        ("k8s.node.name", node.name),
        ("my job", "a|b"),
    ]
    assert not node.events("SilenceFailed")


@pytest.mark.parametrize(
    ("message", "quoted"), [("needs alert.silences:create", True), ("hunter2 is no key", False)]
)
def test_grafanas_error_is_quoted_unless_it_echoes_a_secret(lab, receiver, message, quoted):
    node = lab.add_node()
    play_grafana(receiver, 403, {"message": message, "traceID": ""})
    lab.install(alertmanager_url=receiver.url, alertmanager_header=["X-Key: hunter2"])
    start_stuck_drain(lab, node)

    (event,) = wait_for("the warning", lambda: node.events("SilenceFailed"))
    assert "403" in event["note"] and (message in event["note"]) == quoted
    assert "hunter2" not in node.log
