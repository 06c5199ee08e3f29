"""Storage and databases that were healthy must be healthy again before the next node goes."""

import pytest

from cluster.checks import assert_all_pass, assert_waits, line_up, output, unpause
from lab import stays
from lab.operators import CNPG, LONGHORN, ROOK, Operator

KAFKA = "kafkas.example.com/v1"


def condition(status):
    return {
        "conditions": [{"type": "Other", "status": "False"}, {"type": "Ready", "status": status}]
    }


STATES = {
    LONGHORN: ({"robustness": "healthy"}, {"robustness": "degraded"}, "degraded"),
    ROOK: ({"ceph": {"health": "HEALTH_OK"}}, {"ceph": {"health": "HEALTH_WARN"}}, "HEALTH_WARN"),
    CNPG: (condition("True"), condition("False"), "Ready=False"),
    KAFKA: ({"synced": True}, {"synced": False}, "synced=false"),
}


def operator(lab, resource):
    return Operator(lab.api, lab.apps.namespace, resource)


@pytest.mark.slow
@pytest.mark.parametrize("resource", STATES)
def test_the_next_node_waits_until_what_was_healthy_has_healed(lab, resource):
    healthy, unhealthy, shown = STATES[resource]
    first, second = nodes = lab.add_nodes(2)
    first.comes_back = False
    own = ["kafkas.example.com:.status.synced=true"] if resource == KAFKA else []
    line_up(lab, nodes, daemonset_ready_timeout="1s", health_check=own)
    played = operator(lab, resource)  # After the agents have started.
    played.report("data", healthy)
    played.report("broken", unhealthy)
    unpause(lab)
    first.wait_until_down()
    played.report("data", unhealthy)
    first.boot()

    assert "broken" not in first.wait_for_reason("Cooling", f"{lab.apps.namespace}/data", shown)
    assert_waits(lab, second, "WaitingForLock")
    played.report("data", healthy)
    assert_all_pass(lab, *nodes)


def test_a_volume_that_is_detached_deleted_or_new_holds_up_nobody(lab):
    node = lab.add_node()
    longhorn = operator(lab, LONGHORN)
    for name in ("job", "gone", "lost"):
        longhorn.report(name, {"robustness": "healthy", "state": "attached"})
    lab.install(drain_delay="1s")
    node.go_down_for_reboot()
    longhorn.report("job", {"robustness": "unknown", "state": "detached"})
    longhorn.report("lost", {"robustness": "faulted", "state": "detached"})
    longhorn.report("new", {"robustness": "degraded", "state": "attached"})
    longhorn.delete("gone")
    node.boot()

    assert node.wait_for_reason("Cooling", "/lost", "faulted").count("volumes.longhorn.io") == 1
    longhorn.delete("lost")
    assert_all_pass(lab, node)


def test_the_baseline_is_from_before_the_pre_drain_hook(lab, receiver):
    node = lab.add_node(needs_reboot=True)
    rook = operator(lab, ROOK)
    healthy, warning, _ = STATES[ROOK]
    rook.report("ceph", healthy)
    receiver.answer = lambda _: rook.report("ceph", warning) or (200, b"")
    lab.install(pre_drain_hook=receiver.url)
    node.wait_for_reason("Cooling", "HEALTH_WARN")


def test_off_removes_the_built_in_checks(lab):
    node = lab.add_node()
    longhorn = operator(lab, LONGHORN)
    longhorn.report("data", {"robustness": "healthy"})
    lab.install(health_check=False)
    node.go_down_for_reboot()
    longhorn.report("data", {"robustness": "degraded"})
    node.boot()
    assert_all_pass(lab, node)


def install_without_the_right(lab):
    items = lab.render()
    for role in (item for item in items if item["kind"] == "ClusterRole"):
        role["rules"] = [rule for rule in role["rules"] if rule["apiGroups"] != ["longhorn.io"]]
    lab.apply(items)


def test_a_right_to_what_is_not_installed_is_not_needed(lab):
    node = lab.add_node(needs_reboot=True)
    install_without_the_right(lab)
    assert_all_pass(lab, node)
    assert "none of their resources is installed" in output(node.rota("doctor"))


def test_a_resource_that_exists_and_cannot_be_read_blocks_and_is_named(lab):
    lab.expects_denials = True
    node = lab.add_node(needs_reboot=True)
    operator(lab, LONGHORN)
    install_without_the_right(lab)
    node.wait_for_reason("Blocked", "volumes.longhorn.io", "forbidden")
    stays("untouched", lambda: not node.cordoned and not node.requests)
    assert "volumes.longhorn.io" in output(node.rota("doctor"), status=1)


def test_a_singular_name_is_not_taken_for_a_resource_that_is_not_installed(lab):
    node = lab.add_node(needs_reboot=True)
    operator(lab, KAFKA)
    lab.install(health_check=["kafka.example.com:status.synced=true"])
    node.wait_for_reason("Blocked", "plural", "kafkas.example.com")
