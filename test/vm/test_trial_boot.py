"""Guests that boot from their own disks try a kernel that was installed as a package."""

import contextlib
import json

import pytest

from lab import records, stays
from vm.fleet import wait_for
from vm.trials import BREAK_DRIVER, BREAK_POD_NETWORK, TrialHost

GRUB = pytest.mark.guest("debian-12-grub")
BOTH_LOADERS = pytest.mark.parametrize(
    "loader",
    [
        pytest.param("grub", marks=GRUB),
        pytest.param("sdboot", marks=pytest.mark.guest("debian-12-systemd-boot")),
    ],
)


@pytest.fixture
def start_host(start_fleet):
    with contextlib.ExitStack() as stack:

        def start(**configuration):
            host = TrialHost(start_fleet(1))
            stack.callback(host.close)
            # The host's timer is twice the timeout, and a boot takes over a minute here.
            host.fleet.install(trialBoot=True, daemonsetReadyTimeout="90s", **configuration)
            return host

        yield start


def check_went_back(host, cause):
    cycle = host.wait_for_verdict("reverted", host.old)
    assert cycle["revertedFrom"] == host.new and cause in cycle["cause"]
    assert host.boots == [host.new, host.old]
    assert host.held.startswith(f"{host.new}:")
    assert not [line for line in host.leftovers() if "timer" in line]
    assert "reverted" in host.rota("history")

    def told():
        events = json.loads(host.fleet.kubectl("get", "events", "-A", "-o", "json"))["items"]
        return [event["message"] for event in events if event["reason"] == "Reverted"]

    wait_for("the Event", told)
    (message,) = told()
    assert all(part in message for part in (host.new, host.old, cause, "is held", "takes pods"))


@BOTH_LOADERS
def test_a_kernel_that_works_stays_and_nothing_is_left(start_host, loader):
    host = start_host()
    assert "can boot a kernel once" in host.rota("doctor")
    host.install_kernel()
    host.ask_for_reboot()
    host.wait_for_verdict("passed", host.new)
    host.print_times(f"{loader}, works")
    assert f"rota.trial={host.new}" in host.guest.sh("cat /proc/cmdline")
    host.wait_for_trial("passed")
    assert host.leftovers() == [] and not host.held

    # This reboot brings no new kernel, so it has no trial.
    host.ask_for_reboot()
    wait_for("the second cycle", lambda: len(host.history["cycles"]) == 2)
    host.wait_for_verdict("passed", host.new)
    assert "rota.trial" not in host.guest.sh("cat /proc/cmdline")
    assert host.boots == [host.new, host.new]


@BOTH_LOADERS
def test_a_broken_initramfs_ends_on_the_old_kernel(start_host, loader):
    host = start_host()
    host.install_kernel()
    host.break_initramfs()
    host.ask_for_reboot()
    check_went_back(host, "reset before the agent had started")
    host.print_times(f"{loader}, panics")
    assert "Kernel panic" in host.guest.console

    # Not even once the hold is lifted, though the sentinel asks.
    host.fleet.kubectl("annotate", "ds/rota", f"{records.HELD_KERNELS}-")
    host.ask_for_reboot()
    assert f"{host.new}, which the node has gone" in host.fleet.wait_for_reason(host.guest, "Held")

    # With no agent to help, the host gives the old kernel up once the bad one has gone.
    host.fleet.helm("uninstall", "rota")
    assert host.leftovers()
    host.guest.sh(f"dpkg --purge linux-image-{host.new}")
    assert host.leftovers() == []


@BOTH_LOADERS
def test_the_timer_ends_a_kernel_on_which_the_agent_never_starts(start_host, loader):
    host = start_host()
    host.install_kernel(BREAK_POD_NETWORK)
    host.ask_for_reboot()
    check_went_back(host, "the host's timer ended the trial")
    host.print_times(f"{loader}, no agent")
    assert host.reboot_by_hand() == host.old


@BOTH_LOADERS
def test_a_node_that_fails_its_verdict_goes_back_in_spite_of_the_halt(start_host, loader):
    host = start_host(maxFailedNodes=0)
    host.fleet.run_daemonset("gpu", ready_while="/run/driver")
    host.install_kernel(BREAK_DRIVER)
    host.ask_for_reboot()
    check_went_back(host, "default/gpu-")
    host.print_times(f"{loader}, fails", drained_again=True)
    assert [cycle["verdict"] for cycle in host.history["cycles"]] == ["failed", "reverted"]
    assert host.fleet.timeline.cordons(host.guest.name) == 2
    assert "Halted:" in host.rota("status")


@GRUB
def test_a_node_that_fails_on_probation_goes_back(start_host):
    host = start_host()
    host.fleet.run_daemonset("gpu", ready_while="/run/driver")
    host.install_kernel()
    host.ask_for_reboot()
    host.wait_for_verdict("passed", host.new)
    host.wait_for_trial("passed")
    host.guest.sh(BREAK_DRIVER)
    check_went_back(host, "default/gpu-")


@GRUB
@pytest.mark.parametrize("hooks, soak", [("--no-hooks=false", 200), ("--no-hooks", 1)])
def test_a_soak_outlasts_the_timer_and_an_uninstall_leaves_none(start_host, hooks, soak):
    def timer_runs():
        return host.guest.sh("systemctl is-active rota-trial-boot.timer || true") == "active"

    host = start_host(canarySoak="1h")
    host.install_kernel()
    host.ask_for_reboot()
    wait_for("the soak", lambda: "soaks" in records.condition(host.guest.node).get("message", ""))
    stays("the agent restarts the timer", lambda: host.boots == [host.new], seconds=soak)
    assert timer_runs()

    host.fleet.helm("uninstall", "rota", hooks)
    wait_for("the agent to end", lambda: not host.guest.sh("pidof rota || true"))
    assert not timer_runs()
    assert hooks == "--no-hooks" or host.leftovers() == []


@GRUB
def test_a_kernel_is_not_held_for_an_api_server_that_was_away(start_host):
    host = start_host()
    host.install_kernel()
    # For that one boot, the API server's address leads nowhere.
    host.set_fault("iptables -A OUTPUT -d 10.96.0.1 -j DROP; rm $0; sync")
    host.ask_for_reboot()
    wait_for("the way back", lambda: host.boots == [host.new, host.old])
    wait_for("the second trial", lambda: host.boots == [host.new, host.old, host.new])
    host.wait_for_verdict("passed", host.new)
    first = host.history["cycles"][0]
    assert first["verdict"] == "reverted" and "API server" in first["cause"]
    assert not host.held


@GRUB
def test_hosts_that_could_not_go_back_say_so_at_start(start_host):
    host = start_host()
    cases = {
        f"kernel {host.old} is gone": (f"/boot/vmlinuz-{host.old}", "rm $file"),
        "on lvm, so it cannot boot a kernel once": (
            "/usr/sbin/grub-probe",
            "printf '#!/bin/sh\\necho lvm\\n' >$file",
        ),
        "set GRUB_DEFAULT=0": ("/boot/grub/grub.cfg", "sed -i 's/default=\"0\"/default=2/' $file"),
        "neither by systemd-boot nor": ("/boot/grub/grub.cfg", "rm $file"),
    }
    for cause, (file, damage) in cases.items():
        host.guest.sh(f"file={file}; cp -p $file /root/kept; {damage}; ")
        host.fleet.kubectl("delete", "pod", "--selector=app.kubernetes.io/name=rota")
        wait_for(cause, lambda c=cause: c in records.condition(host.guest.node)["message"])
        assert records.condition(host.guest.node)["reason"] == "CheckFailed"
        host.guest.sh(f"cp -p /root/kept {file}")
        host.fleet.wait_for_reason(host.guest, "NotRequired")
    assert host.leftovers() == []
