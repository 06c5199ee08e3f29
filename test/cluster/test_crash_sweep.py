"""Each write of a cycle in turn is the one at which the agent dies, or whose reply it loses."""

import itertools

import pytest

from cluster.checks import appearance, counted, hooks_called, lifecycle, wait_for_verdict
from lab import faults, records, wait_for
from lab.other_tools import lease_of

# Each test takes every third write, so that the sweep spreads over the workers.
SHARES = 3
# Every run waits for a check of the sentinel.
PERIOD = "200ms"

MISHAPS = {
    "killed before": lambda node: faults.instead(node.kill_agent),
    "killed after": lambda node: faults.after(node.kill_agent),
    "reply lost": lambda node: faults.lose_reply,
    "applied but 504": lambda node: faults.apply_but_time_out,
}


def sweep(node, mishap, share, least):
    """Yields once for each run, with the mishap in place, until that lies past the last write."""
    for run, write in enumerate(itertools.count(share, SHARES), start=1):
        rule = node.proxy.inject(MISHAPS[mishap](node), lambda call: call.is_write, write, times=1)
        yield run
        print(f"write {write}: {[(call.method, call.path) for call in rule.hits]}")
        node.proxy.heal()
        if not rule.hits:
            break
    assert write >= least, "a cycle has more writes than that"


def wait_until_as_before(lab, node, before):
    node.wait_for_reason("NotRequired")
    wait_for("the node to be as it was", lambda: appearance(node) == before)
    wait_for(
        "the lock to be clear",
        lambda: not {records.LOCK, records.FAILED_NODES} & set(lab.annotations()),
    )


def install(lab, receiver, values=None, **configuration):
    node = lab.add_node(labels={"pool": "blue"}, proxy=True)
    lab.apps.daemonset("cni", nodes=1)
    hooks = ("pre_drain", "pre_reboot", "verify", "post_reboot", "rollback")
    lab.install(
        values or {},
        period=PERIOD,
        pre_reboot_node_labels=["pool=draining"],
        prefer_no_schedule_taint="example.com/rebooting",
        exclude_from_load_balancers=True,
        **{f"{hook}_hook": f"{receiver.url}/{hook}" for hook in hooks},
        **configuration,
    )
    node.wait_for_reason("NotRequired")
    return node, appearance(node)


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", MISHAPS)
def test_every_run_ends_with_one_reboot_and_a_restored_node(lab, receiver, mishap, share):
    node, before = install(lab, receiver)
    for run in sweep(node, mishap, share, least=12):
        lab.apps.pod("web", node.name)
        node.require_reboot()

        node.wait_until_done(reboots=run)
        wait_until_as_before(lab, node, before)
        assert all(request.was_safe for request in node.requests)
        assert lab.timeline.cordons(node.name) == run and node.verdict == "passed"
        assert receiver.deliveries[-1].path == "/post_reboot"


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", ["killed after", "reply lost"])
def test_every_run_lets_jobs_finish_and_keeps_the_applications_up(lab, availability, mishap, share):
    node = lab.add_node(proxy=True)
    lab.install(
        period=PERIOD,
        drain_wait_selector=["app=job"],
        surge_single_replicas=True,
        drain_timeout="1m",
    )
    spare = lab.add_node()
    for run in sweep(node, mishap, share, least=14):
        spare.cordon(True)
        single = lab.apps.deployment(f"single-{run}", 1, {"lab/start-seconds": "1"}, wait=False)
        lab.apps.deployment(f"pair-{run}", 2, {"lab/start-seconds": "1"})
        wait_for("the single replica", lambda run=run: lab.apps.ready(f"single-{run}"))
        lab.apps.pod("job", node.name)
        spare.cordon(False)
        node.require_reboot()
        node.wait_for_reason("Draining", "--drain-wait-selector")
        assert "deletionTimestamp" not in lab.apps.find_pod("job")["metadata"]
        lab.apps.remove_pod("job")

        node.wait_until_done(reboots=run)
        assert node.requests[-1].was_safe and lab.timeline.cordons(node.name) == run
        assert lab.api.get(single)["metadata"]["generation"] == 2, "it is restarted once"
        assert set(availability.outages()) <= {"job"}


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("broken", ["pod", "verify hook"])
def test_every_failure_is_counted_and_every_recovery_leaves_the_count(lab, receiver, broken, share):
    node, before = install(lab, receiver, daemonset_ready_timeout="1s", verify_timeout="1s")
    node.update_breaks = {"cni"} if broken == "pod" else set()
    for run in sweep(node, "killed after", share, least=12):
        receiver.answer = lambda got: (
            503 if got.path == "/verify" and broken != "pod" else 200,
            b"",
        )
        node.require_reboot()

        node.wait_for_reason("Unhealthy")
        assert node.name in lab.annotations()[records.FAILED_NODES]
        assert node.cordoned == (broken != "pod")
        receiver.answer_with(200)
        node.set_app_ready("cni", True)
        node.wait_until_done(reboots=run)
        wait_until_as_before(lab, node, before)
        assert node.verdict == "recovered"


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", ["killed after", "reply lost"])
def test_every_probation_that_goes_wrong_is_counted_and_every_one_ends(
    lab, receiver, mishap, share
):
    node, before = install(lab, receiver, daemonset_ready_timeout="2s")
    node.require_reboot()
    node.wait_until_done()
    for _ in sweep(node, mishap, share, least=8):
        node.set_app_ready("cni", False)
        node.wait_for_reason("Unhealthy", "/cni-")
        wait_for("the taint", lambda: records.UNHEALTHY in str(node.taints))
        assert counted(lab) == [node.name]
        node.set_app_ready("cni", True)
        wait_for_verdict(node, "recovered")
        wait_until_as_before(lab, node, before)
        assert records.PROBATION in node.labels

    node.proxy.inject(MISHAPS[mishap](node), lambda call: call.is_write, times=1)
    ended = node.history["health"] | {"probationEnds": records.timestamp()}
    node.edit_record(records.HISTORY, health=ended)
    wait_for("its end", lambda: records.PROBATION not in node.labels)


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["killed before", "killed after"])
@pytest.mark.parametrize("share", range(SHARES))
def test_every_rollback_ends_with_its_hook(lab, receiver, mishap, share):
    node, before = install(lab, receiver)
    receiver.answer = lambda got: (409 if got.path == "/pre_reboot" else 200, b"")
    for _ in sweep(node, mishap, share, least=8):
        receiver.deliveries.clear()
        node.require_reboot()

        # An agent that has yet to hear of the last resume still tells of the old back-off.
        wait_for("the refusal", lambda: "pre-reboot" in hooks_called(receiver))
        node.wait_for_reason("BackingOff")
        node.sentinel.unlink()
        wait_until_as_before(lab, node, before)
        assert receiver.deliveries[-1].path == "/rollback" and not node.requests
        assert lab.laptop.rota("resume", node.name).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", ["killed before", "killed after", "reply lost"])
def test_every_maintenance_is_handed_over_drained_and_ends_with_no_trace(
    lab, medik8s, receiver, mishap, share
):
    node, before = install(lab, receiver, {"rbac": {"medik8s": True}})
    for run in sweep(node, mishap, share, least=14):
        lab.apps.pod("web", node.name)
        node.annotate({records.MAINTENANCE: "disk swap"})
        node.wait_for_reason("Maintenance")
        assert node.cordoned and not node.pods() and lab.holders() == [node.name]
        assert lease_of(lab, node)
        if run % 2:
            node.reboot()
        node.annotate({records.MAINTENANCE: None})

        wait_until_as_before(lab, node, before)
        wait_for("the Lease to go", lambda: "leaseDue" not in node.history)
        assert lab.timeline.cordons(node.name) == run and node.verdict == "passed"
        assert receiver.deliveries[-1].path == "/post_reboot"
        assert not node.requests and not lifecycle(node) and not lease_of(lab, node)


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("mishap", ["killed after", "reply lost"])
@pytest.mark.parametrize("ending", ["no reboot", "reboot", "failure"])
def test_every_update_is_installed_once_on_a_drained_node(lab, receiver, ending, mishap, share):
    node, before = install(lab, receiver, update_preset="apt", update_period="2s", canary_soak="0")
    node.packages.on_installed = node.require_reboot if ending == "reboot" else lambda: None
    node.packages.outcome = "failed: the script has failed" if ending == "failure" else "installed"
    for run in sweep(node, mishap, share, least=12):
        lab.apps.pod("web", node.name)
        node.packages.published = {f"tool={run}"}
        if ending == "failure":
            node.wait_for_reason("Unhealthy", "the script has failed", "stays cordoned")
            assert counted(lab) == [node.name] and node.cordoned and not lab.holders()
            node.packages.published = set()
            assert lab.laptop.rota("restore", node.name).returncode == 0

        node.wait_until_updated(run, reboots=run if ending == "reboot" else 0)
        wait_until_as_before(lab, node, before)
        assert lab.timeline.cordons(node.name) == run
        assert node.verdict == ("accepted" if ending == "failure" else "passed")
        assert all(request.was_safe for request in node.requests)
