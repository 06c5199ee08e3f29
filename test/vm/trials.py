"""A guest that boots from its own disk and gets a new kernel, which a test may break."""

import json
import re
import threading
import time
from datetime import datetime

from lab import records
from lab.api import Json
from vm.fleet import ASK_FOR_REBOOT, NAMESPACE, Fleet, wait_for

# Runs /var/lib/under-RELEASE at each boot of that kernel. /run/driver stands for what it offers.
# The new kernel's small initramfs has no driver for the network, so that comes late.
_ON_BOOT = """
cat >/etc/systemd/system/prepare-node.service.d/kernel.conf <<'END'
[Unit]
Wants=sys-subsystem-net-devices-eth0.device
After=sys-subsystem-net-devices-eth0.device
[Service]
ExecStartPre=touch /run/driver
ExecStartPre=-sh /var/lib/under-%v
END
"""
BREAK_POD_NETWORK = "mount -t tmpfs none /usr/lib/cni"
BREAK_DRIVER = "rm /run/driver"

# All that a trial puts on a host.
LEFTOVERS = """
find /etc/kernel /etc/systemd /boot /efi -name '*rota*' -o -name 'custom.cfg*' 2>/dev/null || true
ls -d /var/lib/rota 2>/dev/null || true
ls /sys/firmware/efi/efivars 2>/dev/null | grep -e LoaderEntryDefault -e LoaderEntryOneShot || true
grep -a next_entry=. /boot/grub/grubenv 2>/dev/null || true
systemctl list-units --state=active,failed --plain --no-legend 'rota-trial*'
"""


class TrialHost:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        (self.guest,) = fleet.guests
        self.old = self.guest.sh("uname -r")
        self.new = self.guest.sh("dpkg-deb --field /opt/kernel/*.deb Package").removeprefix(
            "linux-image-"
        )
        self.guest.sh(f"mkdir /etc/systemd/system/prepare-node.service.d; {_ON_BOOT}")
        self.guest.sh("touch /run/driver")
        self._boots: list[tuple[str, float]] = []
        self._closed = threading.Event()
        threading.Thread(target=self._follow_console, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _follow_console(self) -> None:
        while not self._closed.wait(0.5):
            releases = re.findall(r"Linux version (\S+) ", self.guest.console)
            self._boots += [(release, time.time()) for release in releases[len(self._boots) :]]

    @property
    def boots(self) -> list[str]:
        """The kernel of each boot since the first."""
        return [release for release, _ in self._boots[1:]]

    def install_kernel(self, fault: str = "") -> None:
        self.guest.sh("systemd-inhibit --what=shutdown --who=dpkg dpkg --install /opt/kernel/*.deb")
        self.set_fault(fault)

    def set_fault(self, script: str) -> None:
        self.guest.sh(f"echo '{script}' >/var/lib/under-{self.new}; sync")

    def break_initramfs(self) -> None:
        self.guest.sh(f"""
            for file in /boot/initrd.img-{self.new} /efi/*/{self.new}/initrd*; do
                if [ -e $file ]; then truncate --size=100000 $file; fi
            done
            sync""")

    def ask_for_reboot(self) -> None:
        self.guest.sh(ASK_FOR_REBOOT)

    def rota(self, *args: str) -> str:
        return self.fleet.kubectl("exec", "ds/rota", "--", "rota", *args)

    @property
    def history(self) -> Json:
        return json.loads(records.annotations(self.guest.node).get(records.HISTORY, "{}"))

    @property
    def held(self) -> str:
        lock = self.fleet.plane.api.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/rota")
        return records.annotations(lock).get(records.HELD_KERNELS, "")

    def wait_for_verdict(self, verdict: str, kernel: str) -> Json:
        """Until the last cycle has ended so, and the node takes pods on that kernel."""

        def last() -> Json:
            return self.history.get("cycles", [{}])[-1]

        wait_for(f"the verdict {verdict}", lambda: last().get("verdict") == verdict)
        self._judged_at = time.time()
        assert self.guest.sh("uname -r") == kernel == last()["kernelAfter"]
        assert not records.is_cordoned(self.guest.node)
        wait_for("the slot to be free", lambda: not self.fleet.holders())
        return last()

    def wait_for_trial(self, state: str | None) -> None:
        wait_for(
            f"the trial to be {state}", lambda: self.history.get("trial", {}).get("state") == state
        )

    def leftovers(self) -> list[str]:
        return self.guest.sh(LEFTOVERS).splitlines()

    def reboot_by_hand(self) -> str:
        """Returns the kernel that the boot loader picks."""
        before = len(self.boots)
        self.guest.sh("systemd-run --on-active=1 systemctl reboot")
        wait_for("the boot", lambda: len(self.boots) > before)
        return self.boots[-1]

    def _seconds_in_log(self, start: str, end: str, *options: str) -> float:
        lines = self.fleet.kubectl("logs", "ds/rota", "--timestamps", *options).splitlines()
        first, last = (
            datetime.fromisoformat(next(line for line in lines if text in line)[:26])
            for text in (start, end)
        )
        return (last - first).total_seconds()

    def print_times(self, case: str, drained_again: bool = False) -> None:
        """The figures of docs/performance.md."""
        booted = [at for release, at in self._boots if release == self.new][-1]
        own = self._seconds_in_log("with its lock on", "takes pods again")
        if drained_again:
            own += self._seconds_in_log("has failed its", "asking for the reboot", "--previous")
        print(f"TIMES {case}: {self._judged_at - booted:.0f} s, of which rota's own {own:.1f} s")
