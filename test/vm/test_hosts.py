"""Hosts that differ from Debian 12: in their security modules, their bus and their systemd."""

import pytest

from lab import records, stays
from vm.fleet import ASK_FOR_REBOOT, wait_for

AGENT_LABEL = "cat /proc/$(pidof rota)/attr/current"


@pytest.mark.guest("debian-13-apparmor")
def test_apparmor_that_keeps_confined_pods_off_the_bus(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.apply({"containerSecurityContext": {"appArmorProfile": {"type": "RuntimeDefault"}}})
    message = fleet.wait_for_reason(guest, "CheckFailed")
    assert "Unconfined" in message
    assert guest.sh(AGENT_LABEL) == "cri-containerd.apparmor.d (enforce)"

    fleet.install()
    boot = guest.boot_id()
    guest.sh(ASK_FOR_REBOOT)
    fleet.check_rebooted(guest, boot)


@pytest.mark.guest("debian-13")
def test_a_new_kernel_is_booted_once_and_hooks_are_root(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    guest.sh("cd /var/lib; echo secret >own; chown daemon own; chmod 600 own")
    fleet.install(
        sentinelPreset="kernel",
        rebootSentinel="/run/never",  # The kernel's package writes the usual file.
        rebootMethod="command",
        preRebootHook="sh -ec 'cd /var/lib; runuser -u daemon -- id -un >hook; cat own >>hook'",
    )
    boot, old = guest.boot_id(), guest.sh("uname -r")

    # Left to itself, `systemctl reboot` would now start the old kernel again.
    guest.sh("kexec --kexec-file-syscall --load /vmlinuz --initrd=/initrd.img --reuse-cmdline")
    assert guest.sh("cat /sys/kernel/kexec_loaded") == "1"
    guest.sh("dpkg --install /opt/kernel/linux-base_*.deb")  # The others pre-depend on it.
    guest.sh("systemd-inhibit --what=shutdown --who=dpkg dpkg --install /opt/kernel/*.deb")
    fleet.check_rebooted(guest, boot)

    assert old != guest.sh("uname -r") == guest.sh("readlink /vmlinuz").partition("vmlinuz-")[2]
    assert guest.sh("cat /var/lib/hook").split() == ["daemon", "secret"]
    stays("no second cycle", lambda: not records.is_in_cycle(guest.node), seconds=12)


@pytest.mark.guest("debian-13")
def test_selinux_and_dbus_broker(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    boot = guest.boot_id()
    guest.sh("""
        setfiles -F -e /run /etc/selinux/default/contexts/files/file_contexts /
        sed -i '/^linux/s/$/ security=selinux/' /boot/grub/grub.cfg
        sed -i '/^sandbox_image/a enable_selinux = true' /etc/containerd/config.toml
        systemd-run sh -c 'sleep 2; systemctl reboot'
    """)
    wait_for("SELinux", lambda: guest.node["status"]["nodeInfo"]["bootID"] != boot)
    fleet.install()
    assert guest.sh("pidof dbus-broker")
    assert ":spc_t:" in guest.sh(AGENT_LABEL)

    # The policy is enforced from here to the reboot.
    boot = guest.boot_id()
    guest.sh(f"systemd-run sh -ec 'setenforce 1; getenforce >/var/lib/mode; {ASK_FOR_REBOOT}'")
    fleet.check_rebooted(guest, boot)
    assert guest.sh("cat /var/lib/mode") == "Enforcing"
