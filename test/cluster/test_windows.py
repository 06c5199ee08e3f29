"""Windows and freezes on a running agent. The calendar's arithmetic has unit tests."""

import pytest

from cluster.checks import Noon, assert_gated, assert_reboots_safely, assert_rolls_back
from lab import wait_for


@pytest.fixture
def noon():
    return Noon()


@pytest.mark.slow
def test_the_agent_wakes_when_the_window_opens_not_at_the_next_period(lab, noon):
    node = lab.add_node(needs_reboot=True)
    opening = noon.after(seconds=20)
    lab.install(period="24h", time_zone=noon.zone, start_time=f"{opening:%H:%M:%S}")

    node.wait_for_reason("OutsideWindow", f"{opening:%H:%M}")
    assert_reboots_safely(node)
    assert node.requests[0].at >= opening.timestamp()


@pytest.mark.slow
def test_a_window_that_closes_cancels_the_cycle(lab, noon):
    node = lab.add_node(needs_reboot=True)
    lab.apps.slow_pod("slow", node.name)
    taint = "example.com/rebooting"
    lab.install(
        time_zone=noon.zone, end_time=noon.clock(seconds=20), prefer_no_schedule_taint=taint
    )
    lab.apps.wait_for_eviction("slow")

    assert_rolls_back(lab, node, "OutsideWindow")
    assert "nextTry" not in node.history
    wait_for("the taint to go", lambda: not node.taints)


def test_another_day_of_the_week_is_outside(lab, noon):
    node = lab.add_node(needs_reboot=True)
    tomorrow = noon.after(days=1)
    lab.install(time_zone=noon.zone, reboot_days=[f"{tomorrow:%a}"])
    assert_gated(lab, node, "OutsideWindow", f"{tomorrow:%Y-%m-%d}")


def test_any_of_several_windows_lets_it_go_and_one_runs_in_from_yesterday(lab, noon):
    node = lab.add_node(needs_reboot=True)
    windows = [f"{noon.after(days=2):%a} 01:00-02:00", f"{noon.after(days=-1):%a} 22:00-15:00"]
    lab.install(time_zone=noon.zone, window=windows)
    assert_reboots_safely(node)


@pytest.mark.parametrize("is_today", [True, False])
def test_a_window_on_the_nth_weekday_of_the_month(lab, noon, is_today):
    node = lab.add_node(needs_reboot=True)
    week = (noon.after().day - 1) // 7
    ordinal = ["1st", "2nd", "3rd", "4th", "5th"][week if is_today else (week + 1) % 4]
    lab.install(time_zone=noon.zone, window=[f"{ordinal} {noon.after():%a} 09:00-17:00"])
    if is_today:
        assert_reboots_safely(node)
    else:
        assert_gated(lab, node, "OutsideWindow")


def test_a_freeze_closes_an_open_window(lab, noon):
    node = lab.add_node(needs_reboot=True)
    freeze = f"{noon.after(days=-1):%Y-%m-%d}..{noon.after(days=2):%Y-%m-%d}"
    lab.install(time_zone=noon.zone, freeze=[freeze])
    assert_gated(lab, node, "OutsideWindow", f"{noon.after(days=3):%Y-%m-%d}")
