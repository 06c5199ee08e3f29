"""Pods of --drain-wait-selector finish on the cordoned node, and the others stay meanwhile."""

import pytest

from cluster.checks import (
    Noon,
    assert_reboots_safely,
    assert_rolls_back,
    evictions,
    start_stuck_drain,
)
from lab import stays, wait_for

SELECTORS = ["app in (backup, report)", "app=render"]


def finish(lab, name):
    path = f"/api/v1/namespaces/{lab.apps.namespace}/pods/{name}"
    lab.api.patch(path, {"metadata": {"annotations": {"lab/phase": "Succeeded"}}})


def start_waiting(lab, **configuration):
    node = lab.add_node(needs_reboot=True)
    lab.apps.pod("backup", node.name)
    lab.apps.pod("web", node.name)
    lab.install(drain_wait_selector=SELECTORS, **configuration)
    node.wait_for_reason("Draining", "backup", "--drain-wait-selector")
    assert node.cordoned
    return node


def test_all_pods_stay_until_every_job_has_finished_however_short_the_drain_timeout(lab):
    node = start_waiting(lab, drain_timeout="2s")
    lab.apps.pod("render", node.name)
    finish(lab, "backup")
    node.wait_for_reason("Draining", "render")
    stays("nothing is evicted", lambda: not evictions(lab), seconds=3)
    finish(lab, "render")
    assert_reboots_safely(node)
    assert not node.events("RolledBack")


def test_a_job_that_takes_too_long_rolls_the_cycle_back(lab):
    node = start_waiting(lab, drain_wait_timeout="4s")
    assert_rolls_back(lab, node, "BackingOff", "--drain-wait-timeout", "backup")
    assert not evictions(lab)


def test_with_force_reboot_it_is_evicted(lab):
    node = start_waiting(lab, drain_wait_timeout="4s", force_reboot=True)
    assert_reboots_safely(node)
    assert sorted(request.name for request in evictions(lab)) == ["backup", "web"]


@pytest.mark.slow
def test_a_window_that_closes_ends_the_wait(lab):
    noon = Noon()
    node = start_waiting(lab, time_zone=noon.zone, end_time=noon.clock(seconds=25))
    assert_rolls_back(lab, node, "OutsideWindow")
    assert not evictions(lab)


@pytest.mark.parametrize("setting", [{"drain_pod_selector": "app=web"}, {"skip_drain": True}])
def test_a_job_that_would_not_be_evicted_is_waited_for_too(lab, setting):
    node = start_waiting(lab, **setting)
    finish(lab, "backup")
    node.wait_until_done()
    assert node.requests[0].pods == ["backup", "web"][: 1 + ("skip_drain" in setting)]


def test_a_job_that_lands_after_the_cordon_is_not_evicted(lab):
    node = lab.add_node()
    lab.install(drain_wait_selector=SELECTORS)
    start_stuck_drain(lab, node)
    lab.apps.pod("report", node.name)
    lab.apps.remove_pod("slow")
    node.wait_for_reason("Draining", "report")
    wait_for("only the first eviction", lambda: [r.name for r in evictions(lab)] == ["slow"])
    finish(lab, "report")
    assert_reboots_safely(node)
