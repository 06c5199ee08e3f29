"""What an operator has written, and rota does not understand, never permits a reboot."""

import pytest

from cluster.checks import assert_gated, assert_reboots_safely, counted
from lab import records, wait_for


@pytest.mark.slow
def test_only_a_clear_yes_approves(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(require_approval=True)
    for value in ("denied", "", "true until=tomorrow"):
        node.annotate({records.APPROVED: value})
        assert_gated(lab, node, "AwaitingApproval", f'does not count, because "{value}"')

    both = {"labels": {records.APPROVED: "false"}, "annotations": {records.APPROVED: "true"}}
    node.patch({"metadata": both})
    assert_gated(lab, node, "AwaitingApproval", "disagree")
    node.label({records.APPROVED: "Yes"})
    assert_reboots_safely(node)


@pytest.mark.parametrize(
    ("label", "annotation", "cause"),
    [(None, "flaw urgent-until=friday", "does not end in"), ("true", "false", "disagree")],
)
def test_a_request_that_is_in_doubt_asks_for_nothing(lab, label, annotation, cause):
    node = lab.add_node()
    keys = {"labels": {records.REQUESTED: label}, "annotations": {records.REQUESTED: annotation}}
    node.patch({"metadata": keys})
    lab.install()
    assert_gated(lab, node, "NotRequired", records.REQUESTED, cause)


def test_a_hold_whose_end_cannot_be_read_has_none(lab):
    node = lab.add_node(needs_reboot=True)
    node.annotate({records.HOLD: "disk swap until=1999"})
    lab.install()
    assert_gated(lab, node, "Held", "for good, since its end cannot be read")


@pytest.mark.slow
def test_only_a_clear_yes_excuses_a_node_that_is_down(lab):
    down, other = lab.add_nodes(2)
    lab.install(lock_ttl="15s", max_failed_nodes=0)
    down.annotate({records.EXCUSED: "maybe"})
    down.go_down_for_reboot()
    other.require_reboot()

    other.wait_for_reason("Halted", '"maybe" is not a clear yes')
    wait_for("it to be counted", lambda: counted(lab) == [down.name])
    assert not other.requests
