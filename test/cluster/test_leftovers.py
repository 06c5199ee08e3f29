"""Processes that a host command leaves running."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from cluster.checks import assert_reboots_safely
from lab import wait_for

LEAVE_TWO = "sleep 3601 & (setsid sleep 3601 &); echo >> /var/lib/runs"


@pytest.fixture
def node(lab):
    node = lab.add_node()
    shutil.copy(shutil.which("setsid"), node.host.disk)
    node.host.add_command("setsid", 'exec /var/lib/setsid "$@"')
    (node.host.disk / "runs").touch()
    return node


def wait_for_runs(node, count):
    runs = node.host.disk / "runs"
    wait_for(f"{count} runs", lambda: len(runs.read_text()) >= count)


def processes(node):
    """The command lines of the node's processes. A zombie's is empty."""
    namespace = os.readlink(f"/proc/{node.host.pid}/ns/pid")
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(folder / "ns/pid") == namespace:
                found.append((folder / "cmdline").read_text().replace("\0", " ").strip())
    return found


def test_a_sentinel_command_leaves_nothing_behind(lab, node):
    node.host.add_command("check", "exit 1")
    lab.install(reboot_sentinel_command="check")
    node.wait_for_reason("NotRequired")
    at_most = len(processes(node))

    node.host.add_command("check", f"{LEAVE_TWO}; exit 1")
    wait_for_runs(node, 4)
    wait_for("them to go", lambda: len(processes(node)) <= at_most, timeout=20)
    wait_for("none to be left", lambda: "sleep 3601" not in processes(node), timeout=20)


def test_a_hook_that_is_repeated_keeps_the_leftovers_of_one_run(lab, node):
    node.host.add_command("hook", f"{LEAVE_TWO}; exit 1")
    node.require_reboot()
    lab.install(post_reboot_hook="hook")
    wait_for_runs(node, 4)
    wait_for("only two", lambda: processes(node).count("sleep 3601") == 2, timeout=20)


def test_a_daemon_that_a_hook_starts_lives_on(lab, node):
    node.host.add_command("start", "sleep 3601 & echo $! > /run/daemon.pid")
    node.host.add_command("check", "sleep 1; kill -0 $(cat /run/daemon.pid)")
    node.require_reboot()
    lab.install(pre_drain_hook="start", pre_reboot_hook="check")
    assert_reboots_safely(node)


def test_the_child_of_a_reboot_command_lives_on(lab, node):
    node.require_reboot()
    lab.install(reboot_method="command", reboot_command="sh -c '(sleep 2; systemctl reboot) &'")
    assert_reboots_safely(node)
