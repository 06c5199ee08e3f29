"""The host boots wherever the steps of a trial are cut off. These run the shipped scripts alone."""

import base64
import contextlib
from pathlib import Path

import pytest

from vm.fleet import wait_for
from vm.trials import TrialHost

SCRIPTS = Path(__file__).resolve().parents[2] / "agent/checks/trial_boot"

# Each change ends with `sync --file-system`. This one stops the step for good after so many.
SYNC = """#!/bin/sh
/usr/bin/sync "$@"
[ "$1" = --file-system ] || exit 0
echo >>/run/syncs
[ "$(wc -l </run/syncs)" != "$CUT_AFTER" ] || { touch /run/cut; exec sleep infinity; }
"""


def put(guest, path, text):
    encoded = base64.b64encode(text.encode()).decode()
    guest.sh(f"mkdir -p $(dirname {path}); echo {encoded} | base64 -d >{path}; chmod +x {path}")


@pytest.mark.parametrize(
    "loader",
    [
        pytest.param("grub", marks=pytest.mark.guest("debian-12-grub")),
        pytest.param("sdboot", marks=pytest.mark.guest("debian-12-systemd-boot")),
    ],
)
def test_the_power_is_cut_after_each_step(start_fleet, loader):
    host = TrialHost(start_fleet(1))
    guest, old, new = host.guest, host.old, host.new
    names = ("grub.sh", "systemd_boot.sh", "steps.sh")
    put(guest, "/opt/steps", "".join((SCRIPTS / name).read_text() for name in names))
    put(guest, "/opt/cut/sync", SYNC)
    guest.sh("systemctl mask --now kubelet containerd prepare-node apparmor 2>&1 || true")
    host.install_kernel()
    run = "script=$(cat /opt/steps) sh /opt/steps"
    arm, pin = f"arm {new} 600", f"pin {old} {new}"

    def cut_power():
        """Says what the host has booted then."""
        boots = len(host.boots)
        guest.cut_power()
        wait_for("a kernel", lambda: len(host.boots) > boots)
        wait_for("the boot", lambda: " login:" in guest.console.rpartition("Linux version")[2])
        if "rota.trial" in guest.sh("cat /proc/cmdline"):
            return "trial"
        return {old: "old", new: "new"}[guest.sh("uname -r")]

    def sweep(prepare, step):
        boots = []
        while True:
            guest.sh(f"{run} {prepare}; rm -f /run/syncs /run/cut /run/done")
            cut = f"PATH=/opt/cut:$PATH CUT_AFTER={len(boots) + 1} {run} {step}"
            guest.sh(f"({cut} && touch /run/done) >/run/step.log 2>&1 &")
            wait_for("the cut", lambda: guest.sh("ls /run/cut /run/done 2>/dev/null || true"))
            if guest.sh("ls /run/done 2>/dev/null || true"):
                return boots
            boots.append(cut_power())
            if boots[-1] == "new":
                guest.sh(f"{run} {pin}")
            if boots[-1] != "old":
                assert cut_power() == "old"

    # The package has made the new kernel the default. It is that until the first change of the
    # loader, and again from the last.
    with contextlib.closing(host):
        assert sweep("clear", arm) == ["new", "old", "old", "old", "trial", "trial"]
        assert sweep(arm, pin) == ["trial", "trial", "old", "old"]
        assert sweep(pin, "clear") == ["old", "new", "new"]
        assert host.leftovers() == []
