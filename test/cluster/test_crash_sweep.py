"""Each write of a cycle in turn is the one at which the agent dies, or whose reply it loses."""

import itertools

import pytest

from cluster.checks import appearance
from lab import faults, wait_for

# Each test takes every third write, so that the sweep spreads over the workers.
SHARES = 3

MISHAPS = {
    "killed before": lambda node: faults.instead(node.kill_agent),
    "killed after": lambda node: faults.after(node.kill_agent),
    "reply lost": lambda node: faults.lose_reply,
    "applied but 504": lambda node: faults.apply_but_time_out,
}


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", MISHAPS)
def test_every_run_ends_with_one_reboot_and_a_restored_node(lab, mishap, share):
    node = lab.add_node(labels={"pool": "blue"}, proxy=True)
    lab.install(
        pre_reboot_node_labels=["pool=draining"],
        prefer_no_schedule_taint="example.com/rebooting",
        exclude_from_load_balancers=True,
    )
    node.wait_for_reason("NotRequired")
    before = appearance(node)

    for run, write in enumerate(itertools.count(share, SHARES), start=1):
        lab.apps.pod("web", node.name)
        rule = node.proxy.inject(MISHAPS[mishap](node), lambda call: call.is_write, write, times=1)
        node.require_reboot()

        node.wait_until_done(reboots=run)
        node.wait_for_reason("NotRequired")
        wait_for("the node to be as it was", lambda: appearance(node) == before)
        print(f"write {write}: {[(call.method, call.path) for call in rule.hits]}")
        assert all(request.was_safe for request in node.requests)
        assert lab.lock() is None and lab.timeline.cordons(node.name) == run
        node.proxy.heal()
        if not rule.hits:
            break

    assert write >= 8, "a cycle has more writes than that"
