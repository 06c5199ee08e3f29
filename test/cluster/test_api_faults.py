"""The agent neither exits nor breaks a promise when the API server misbehaves."""

import itertools

import pytest

from cluster.checks import (
    appearance,
    assert_never_disturbed,
    assert_reboots_safely,
    is_in_the_lock,
    is_lock_write,
    start_stuck_drain,
)
from lab import faults, records, stays, wait_for


def is_healthy(node):
    return node.http("/healthz")[0] == 200 and node.http("/metrics")[0] == 200


@pytest.fixture
def node(lab):
    node = lab.add_node(proxy=True)
    lab.install()
    node.wait_for_reason("NotRequired")
    return node


@pytest.mark.slow
def test_the_api_server_restarts_in_mid_drain(lab):
    draining, waiting = lab.add_nodes(2)
    lab.install()
    start_stuck_drain(lab, draining)
    waiting.require_reboot()
    waiting.wait_for_reason("WaitingForLock")

    lab.plane.stop_api_server()
    stays("healthy", lambda: is_healthy(draining) and is_healthy(waiting))
    lab.expects_denials = True  # A starting API server has not loaded its RBAC rules.
    lab.plane.start_api_server()
    lab.apps.remove_pod("slow")

    assert_reboots_safely(draining, waiting)
    assert lab.timeline.most_cordoned() == 1


@pytest.mark.slow
def test_a_request_that_hangs_is_given_up_and_repeated(lab, node):
    rule = node.proxy.inject(faults.hang, is_in_the_lock, times=1)
    node.require_reboot()
    wait_for("the request", lambda: rule.hits)

    stays("healthy", lambda: is_healthy(node))
    node.wait_until_done(timeout=120)
    assert_reboots_safely(node)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (faults.hang, "transport"),
        (faults.lose_request, "transport"),
        (faults.fail(500, "InternalError"), "server"),
        (faults.fail(503, "ServiceUnavailable"), "server"),
        (faults.throttle(1), "throttled"),
        (faults.answer(200, b"<html>a captive portal</html>"), None),
        (faults.answer(200, b'{"items":7,"metadata":[]}\n'), None),
    ],
    ids=["hang", "reset", "500", "503", "429", "not JSON", "wrong JSON"],
)
def test_no_reboot_while_every_request_fails(lab, node, fault, kind):
    start_stuck_drain(lab, node)
    rule = node.proxy.inject(fault)
    node.proxy.cut_watches()
    wait_for("a failed request", lambda: rule.hits)
    lab.apps.remove_pod("slow")

    stays("healthy and not rebooting", lambda: is_healthy(node) and not node.requests, seconds=4)
    assert len(rule.hits) < 100, "retries are not paced"
    node.proxy.heal()
    if kind:
        wait_for("the count", lambda: node.metric("rota_api_errors_total", kind=kind))
    assert_reboots_safely(node)
    assert len(node.agent_starts) == 2


@pytest.mark.slow
def test_retry_after_is_honoured(lab, node):
    rule = node.proxy.inject(faults.throttle(3), is_lock_write, times=2)
    node.require_reboot()
    assert_reboots_safely(node)

    tries = [call.at for call in node.proxy.calls if is_lock_write(call)][:3]
    assert len(rule.hits) == 2
    assert all(later - earlier >= 2.9 for earlier, later in itertools.pairwise(tries))


@pytest.mark.parametrize(
    "fault",
    [faults.lose_request, faults.expire_watch, faults.fail(410, "Expired")],
    ids=["dropped", "410 in the stream", "410"],
)
def test_what_happens_while_a_watch_is_broken_is_not_missed(lab, fault):
    holder, waiter = lab.add_node(), lab.add_node(proxy=True)
    lab.install()
    holder.go_down_for_reboot()
    waiter.require_reboot()
    waiter.wait_for_reason("WaitingForLock")
    lab.apps.pod("web", waiter.name)

    waiter.proxy.freeze_watches()
    holder.boot()
    holder.wait_until_done()
    rules = [
        waiter.proxy.inject(
            fault, lambda call, kind=kind: call.is_watch and kind in call.path, times=2
        )
        for kind in ("/nodes", "/daemonsets")
    ]
    waiter.proxy.server.cut_connections()
    waiter.proxy.thaw_watches()

    assert_reboots_safely(waiter)
    assert rules[1].hits


@pytest.mark.slow
def test_each_outage_of_a_watch_is_logged_once_and_so_is_its_end(lab, node):
    for outage in (1, 2):
        rule = node.proxy.inject(faults.fail(500, "InternalError"), lambda call: call.is_watch)
        node.proxy.cut_watches()
        wait_for("two failures", lambda rule=rule: len(rule.hits) >= 2)
        node.proxy.heal()
        wait_for("the end", lambda n=outage: len(node.log_lines("can watch the Node again")) == n)
        assert len(node.log_lines("cannot watch the Node", "injected")) == outage


def test_a_stale_view_of_the_lock_takes_no_slot(lab):
    other, stale = lab.add_node(agent=False), lab.add_node(proxy=True)
    lab.install()

    def take_the_slot_unseen():
        stale.proxy.freeze_watches()
        lab.set_lock(records.kured_entry(other.name))

    stale.proxy.inject(faults.before(take_the_slot_unseen), is_in_the_lock, times=1)
    stale.require_reboot()
    wait_for("the other's slot", lab.holders)

    stays("the first holder keeps the slot", lambda: lab.holders() == [other.name])
    assert_never_disturbed(lab, stale)
    stale.proxy.heal()
    lab.set_lock(None)
    assert_reboots_safely(stale)


@pytest.mark.slow
def test_a_lock_write_that_lands_late_is_released(lab, node):
    before = appearance(node)
    rule = node.proxy.inject(faults.fail(504, "Timeout"), is_in_the_lock)
    node.require_reboot()
    wait_for("the write", lambda: rule.hits)
    node.sentinel.unlink()
    wait_for("the agent to see that", lambda: node.metric("kured_reboot_required") == 0)
    node.proxy.heal()
    stays("no lock", lambda: lab.lock() is None)

    status, _, _ = node.proxy.apply(rule.hits[-1])
    assert status in (200, 409)  # A 409 means that the agent has fenced it off.
    wait_for("the release", lambda: lab.lock() is None, timeout=180)
    assert appearance(node) == before and not node.requests


@pytest.mark.parametrize("resource", ["/nodes", "/daemonsets", "/pods"])
def test_a_reply_of_a_gibibyte_is_refused_in_little_memory(lab, resource):
    node = lab.add_node(needs_reboot=True, proxy=True)
    lab.apps.pod("web", node.name)
    rule = node.proxy.inject(
        faults.oversize(1024), lambda call: call.method == "GET" and resource in call.path
    )
    lab.install()
    wait_for("a second try", lambda: len(rule.hits) >= 2)

    # Most of this allowance is for AddressSanitizer, which holds on to freed memory.
    assert node.memory_mib("VmHWM") < 200 and is_healthy(node)
    assert node.pods() == ["web"] and not node.requests
    node.proxy.heal()
    assert_reboots_safely(node)
