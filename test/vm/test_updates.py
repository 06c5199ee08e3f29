"""Guests take updates from an archive that the test builds."""

import json

import pytest

from lab import records, stays
from lab.node_object import NodeObject
from lab.packages import digest_of
from vm.archive import APT_SOURCE, DNF_REPOSITORY, Archive
from vm.fleet import NAMESPACE, wait_for
from vm.machines import PATIENCE_SECONDS, guest_image

KIND = "debian-12-updates"
pytestmark = pytest.mark.guest(KIND)

# A check takes a good part of that under emulation.
QUICK = {"updatePeriod": "60s", "canarySoak": "10s"}


@pytest.fixture
def archive(tmp_path):
    served = Archive(tmp_path)
    yield served
    served.close()


@pytest.fixture
def start(start_fleet, archive):
    def with_packages(count, *names):
        """Version 1 of each is installed."""
        for name in names:
            archive.add_deb(name, "1")
        archive.publish_debs()
        fleet = start_fleet(count, archive.port)
        for guest in fleet.guests:
            # The guest is built without dpkg's syncs, which a power cut needs.
            guest.sh(f"""
                sed -i /force-unsafe-io/d /etc/dpkg/dpkg.cfg.d/*
                echo '{APT_SOURCE}' >/etc/apt/sources.list
                rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*proxy*
                apt-get update && apt-get --yes install {" ".join(names)}
                touch /run/driver; sync""")
        return fleet

    return with_packages


def node_of(fleet, guest):
    return NodeObject(fleet.plane.api, guest.name)


def says(fleet, guest, reason, *details):
    print(f"waiting for {guest.name} to say {reason} {details}", flush=True)
    return node_of(fleet, guest).wait_for_reason(reason, *details, timeout=PATIENCE_SECONDS)


def rota(fleet, *args):
    return fleet.kubectl("exec", "ds/rota", "--", "rota", *args)


def version(guest, name):
    return guest.sh(f"dpkg-query --show --showformat='${{Version}} ${{db:Status-Status}}' {name}")


def wait_until_passed(fleet, *lines):
    """Returns each node's account of the cycle."""
    digest, accounts = digest_of(*lines), []
    for guest in fleet.guests:
        node = node_of(fleet, guest)

        def ended(node=node):
            return [c for c in node.past_cycles if c.get("update") == digest and "ended" in c]

        wait_for(f"{guest.name} to be through with {lines[0]}", ended)
        (cycle,) = ended()
        assert cycle["verdict"] == "passed", cycle
        assert not node.cordoned
        accounts.append(cycle)
    wait_for("the lock to be free", lambda: not fleet.holders())
    assert sum(cycle.get("canary", False) for cycle in accounts) == 1
    assert fleet.timeline.most_cordoned() == 1
    return accounts


def print_own_time(fleet, guest):
    """For a node with no pod to evict. The figure is in docs/performance.md."""
    (cordoned, _), (uncordoned, _) = fleet.timeline.changes(guest.name, records.is_cordoned)[-2:]
    lines = guest.sh(
        "journalctl --output=short-unix --unit='rota-update-[0-9]*' _PID=1"
    ).splitlines()
    began, ended = (
        float(next(line for line in reversed(lines) if word in line).split()[0])
        for word in ("Starting", "Finished")
    )
    own = uncordoned - cordoned - (ended - began)
    print(
        f"TIMES {guest.name}: install {ended - began:.1f} s, and {own:.1f} s more under the cordon"
    )


def test_packages_come_in_turn_and_only_a_kernel_brings_a_reboot(start, archive):
    fleet = start(2, "tool", "held", "pinned", "kubelet", "runtime", "kernel-meta")
    boots = [guest.boot_id() for guest in fleet.guests]
    for guest in fleet.guests:
        guest.sh("""
            echo mine >/etc/tool.conf; apt-mark hold held
            printf 'Package: pinned\\nPin: version 1\\nPin-Priority: 1001\\n' \\
                >/etc/apt/preferences""")
    fleet.install(updatePreset="apt", trialBoot=True, **QUICK)
    (pod, _) = fleet.plane.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods")
    assert not pod["spec"].get("hostPID")
    assert not pod["spec"]["containers"][0]["securityContext"]["privileged"]

    archive.add_deb("library", "1")
    archive.add_deb("tool", "2", Depends="library")
    for name in ("held", "pinned", "kubelet"):
        archive.add_deb(name, "2")
    archive.publish_debs()
    wait_until_passed(fleet, "library=1", "tool=2")
    for guest in fleet.guests:
        print_own_time(fleet, guest)
        assert version(guest, "tool") == "2 installed" and guest.sh("cat /etc/tool.conf") == "mine"
        assert {version(guest, name) for name in ("held", "pinned", "kubelet")} == {"1 installed"}
        assert guest.sh("apt-mark showauto library") == "library"
    assert "library=1, tool=2" in rota(fleet, "history")

    # The script goes on until another agent has started, which has to find the job.
    fleet.run_workload()
    restart_all = """
        old=$(pidof rota)
        systemctl --job-mode=ignore-dependencies restart dbus containerd kubelet
        kill -9 $old || true
        until new=$(pidof rota) && [ "$new" != "$old" ]; do sleep 1; done
        sleep 15"""
    archive.add_deb("runtime", "2", restart_all)
    archive.publish_debs()
    wait_until_passed(fleet, "runtime=2")
    for guest in fleet.guests:
        assert guest.sh("cat /var/lib/runtime.runs").split() == ["1", "2"]
        starts = guest.sh("journalctl --unit='rota-update-[0-9]*' _PID=1 | grep -c Starting")
        assert starts == "2" and fleet.timeline.cordons(guest.name) == 2
    assert [guest.boot_id() for guest in fleet.guests] == boots

    (kernel,) = (guest_image(KIND) / "kernel").iterdir()
    package, kernel_version, _ = kernel.name.split("_")
    archive.add_built_deb(kernel)
    archive.add_deb("kernel-meta", "2", Depends=package)
    archive.publish_debs()
    accounts = wait_until_passed(fleet, "kernel-meta=2", f"{package}={kernel_version}")
    release = package.removeprefix("linux-image-")
    for guest, cycle in zip(fleet.guests, accounts, strict=True):
        assert guest.sh("uname -r") == cycle["kernelAfter"] == release
        assert f"rota.trial={release}" in guest.sh("cat /proc/cmdline")
        assert fleet.timeline.cordons(guest.name) == 3


def test_a_package_that_breaks_pods_or_fails_reaches_one_guest(start, archive):
    fleet = start(2, "driver", "tool")
    fleet.run_daemonset("plugin", ready_while="/run/driver")
    fleet.install(updatePreset="apt", updatePeriod="60s", daemonsetReadyTimeout="40s")

    def wait_for_halt(*causes):
        def with_reason(reason):
            return [guest for guest in fleet.guests if node_of(fleet, guest).reason == reason]

        wait_for("the halt", lambda: with_reason("Halted") and with_reason("Unhealthy"))
        (canary,), (other,) = with_reason("Unhealthy"), with_reason("Halted")
        says(fleet, canary, "Unhealthy", *causes)
        return canary, other

    archive.add_deb("driver", "2", "rm -f /run/driver")
    archive.publish_debs()
    canary, other = wait_for_halt("plugin")
    assert (version(canary, "driver"), version(other, "driver")) == ("2 installed", "1 installed")
    fleet.kubectl("annotate", "ds/rota", f"{records.FAILED_NODES}-")
    says(fleet, other, "Held", digest_of("driver=2"))
    assert fleet.timeline.cordons(other.name) == 0

    archive.withdraw_deb("driver")
    canary.sh("touch /run/driver")
    says(fleet, canary, "NotRequired")
    archive.add_deb("tool", "2", "echo 'the firmware is too old' >&2; exit 1")
    archive.publish_debs()
    boots = [guest.boot_id() for guest in fleet.guests]
    canary, other = wait_for_halt("the firmware is too old", "stays cordoned")
    canary.sh("touch /run/reboot-required")
    stays("it is not rebooted", lambda: node_of(fleet, canary).reason == "Unhealthy", seconds=30)
    assert records.is_cordoned(canary.node) and [guest.boot_id() for guest in fleet.guests] == boots
    assert canary.sh("cat /var/lib/tool.runs").split() == ["1", "2"]
    assert version(other, "tool") == "1 installed"


def test_a_power_cut_in_the_install_keeps_the_cordon_until_dpkg_is_whole(start, archive):
    fleet = start(1, "slow", "tool")
    (guest,) = fleet.guests
    fleet.install(updatePreset="apt", stallAfter="30s", lockTtl="3m", **QUICK)
    archive.add_deb("slow", "2", "sync; until [ -e /run/go-on ]; do sleep 1; done")
    archive.add_deb("tool", "2", Depends="slow (= 2)")
    archive.publish_debs()
    node = node_of(fleet, guest)
    wait_for("the script", lambda: guest.sh("cat /var/lib/slow.runs").split() == ["1", "2"])
    wait_for("the stall", lambda: node.events("Stalled"))

    old_boot = node.get()["status"]["nodeInfo"]["bootID"]
    archive.is_down = True
    guest.cut_power()
    wait_for("the boot", lambda: node.get()["status"]["nodeInfo"]["bootID"] != old_boot)
    wait_for("the repair", lambda: guest.sh("cat /var/lib/slow.runs").split() == ["1", "2", "2"])
    assert node.cordoned and fleet.holders() == [guest.name]
    assert version(guest, "slow") == "2 half-configured"

    guest.sh("touch /run/go-on")
    wait_until_passed(fleet, "slow=2", "tool=2")
    assert guest.sh("dpkg --audit") == "" and version(guest, "tool") == "2 installed"
    assert fleet.timeline.cordons(guest.name) == 1


def test_a_check_that_fails_drains_nothing_and_says_why(start, archive):
    fleet = start(1, "tool")
    (guest,) = fleet.guests
    fleet.install(updatePreset="apt", updatePeriod="20s", requireApproval=True)
    says(fleet, guest, "NotRequired", "up to date")
    assert "no timer of the host installs" in rota(fleet, "doctor")
    guest.sh("""
        ln -s /bin/true /usr/bin/unattended-upgrade; systemctl enable apt-daily-upgrade.timer
        echo 'APT::Periodic::Unattended-Upgrade "1";' >/etc/apt/apt.conf.d/20auto-upgrades""")
    with pytest.raises(RuntimeError, match=r"turn this off: apt-daily-upgrade\.timer"):
        rota(fleet, "doctor")

    archive.is_down = True
    says(fleet, guest, "CheckFailed", "503")
    hold_lock = """python3 -c 'import fcntl, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX); time.sleep(9999)'"""
    guest.sh(f"systemd-run --unit=locker {hold_lock}")
    archive.add_deb("tool", "2")
    archive.publish_debs()
    archive.is_down = False
    says(fleet, guest, "CheckFailed", "dpkg frontend lock")

    guest.sh("mount -t tmpfs -o size=4k none /var/cache/rota; systemctl stop locker")
    says(fleet, guest, "CheckFailed", "No space left")
    archive.add_deb("huge", "1", **{"Installed-Size": "99000000"})
    archive.add_deb("tool", "3", Depends="huge")
    archive.publish_debs()
    guest.sh("umount --lazy /var/cache/rota")
    says(fleet, guest, "CheckFailed", "the disk is too full: /usr")

    archive.add_deb("tool", "4")
    archive.add_deb("base-files", "99", files={"usr/lib/os-release": "VERSION_CODENAME=trixie\n"})
    archive.publish_debs()
    says(fleet, guest, "CheckFailed", "from bookworm to another release, trixie")

    archive.withdraw_deb("base-files")
    archive.publish_debs()
    says(fleet, guest, "AwaitingApproval", "tool=4")
    assert fleet.timeline.cordons(guest.name) == 0
    told = [message for _, message in fleet.timeline.changes(guest.name, records.condition)]
    first_failure = next(i for i, each in enumerate(told) if each.get("reason") == "CheckFailed")
    assert "up to date" not in json.dumps(told[first_failure:])


def test_own_commands_get_their_lines_as_text(start):
    fleet = start(1, "tool")
    (guest,) = fleet.guests
    node = node_of(fleet, guest)
    guest.sh("""
        printf '#!/bin/sh\\necho "$@" >/var/lib/words; cat >/var/lib/got\\n' >/usr/local/bin/flash
        echo '[ -e /var/lib/no-effect ] || : >/var/lib/offer' >>/usr/local/bin/flash
        chmod +x /usr/local/bin/flash""")

    def offer(command):
        guest.sh(f"{{ {command}; }} >/var/lib/offer.new; mv /var/lib/offer.new /var/lib/offer")

    commands = {"updateCheckCommand": "cat /var/lib/offer", "updateCommand": "flash '$HOME' 100%n"}
    fleet.apply(updatePeriod="10s", canarySoak="5s", **commands)
    says(fleet, guest, "CheckFailed", "cat: /var/lib/offer: No such file or directory")
    offer("echo 'bios=$(touch /run/owned)'")
    says(fleet, guest, "CheckFailed", "bios=$(touch /run/owned)", "is not name=version")
    offer("echo 'a=1|b=2'")
    says(fleet, guest, "CheckFailed", "a=1?b=2")
    offer("seq -f 'package%g=1' 20000")
    says(fleet, guest, "CheckFailed", "more than 131072 bytes")
    assert fleet.timeline.cordons(guest.name) == 0

    lines = sorted(f"package{number}=1:2.0~rc1" for number in range(1, 601))
    offer("seq -f ' package%g=1:2.0~rc1\r' 600; echo; echo package1=1:2.0~rc1")
    wait_until_passed(fleet, *lines)
    assert guest.sh("cat /var/lib/got").splitlines() == lines
    assert guest.sh("cat /var/lib/words; [ ! -e /run/owned ]") == "$HOME 100%n"
    assert set(lines) <= set(fleet.kubectl("logs", "ds/rota").split())

    guest.sh("""
        touch /var/lib/no-effect
        systemd-run --no-block --unit=rota-update-1 --property=Type=oneshot sleep 9999""")
    offer("echo bios=2")
    wait_for("the rollback", lambda: "an earlier cycle still runs" in json.dumps(node.history))
    assert guest.sh("systemctl stop rota-update-1; cat /var/lib/got").splitlines() == lines
    wait_for("the failure", lambda: node.verdict == "failed")
    assert "still finds what was to be installed: bios=2" in node.history["health"]["cause"]


def test_dnf_upgrades_from_a_repository(start, archive):
    long_name = "a-package-with-a-name-" + "so-" * 15 + "long"
    names = ("distribution", "tool", "glibc", "kubeadm", "excluded", long_name)
    for name in names:
        archive.add_rpm(name, "1", "Provides: system-release" if name == "distribution" else "")
    archive.publish_rpms()
    fleet = start(1, "tool")
    (guest,) = fleet.guests
    guest.sh(f"""
        mkdir -p /etc/yum.repos.d /etc/dnf; echo '{DNF_REPOSITORY}' >/etc/yum.repos.d/lab.repo
        printf '[main]\\nexcludepkgs=excluded-2\\n' >/etc/dnf/dnf.conf
        systemd-run --wait --pipe dnf --assumeyes install {" ".join(names)}
        echo mine >/etc/tool.rpm.conf""")
    archive.is_down = True
    fleet.apply(updatePreset="dnf", updatePeriod="20s", canarySoak="1s")
    says(fleet, guest, "CheckFailed", "Failed to download metadata")

    archive.add_rpm("library", "1", "Obsoletes: tool < 2")
    archive.add_rpm("tool", "2", "Requires: library")
    archive.add_rpm("rival", "1", "Obsoletes: excluded")
    for name in names[3:]:
        archive.add_rpm(name, "2")
    archive.publish_rpms()
    archive.is_down = False
    boot = guest.boot_id()
    wait_until_passed(fleet, "library.noarch=1-1", "tool.noarch=2-1", f"{long_name}.noarch=2-1")
    installed = guest.sh("systemd-run --quiet --wait --pipe rpm --query --all").split()
    assert {"tool-2-1.noarch", "kubeadm-1-1.noarch", "excluded-1-1.noarch"} <= set(installed)
    assert guest.sh("cat /etc/tool.rpm.conf") == "mine" and guest.boot_id() == boot

    archive.add_rpm("glibc", "2")
    archive.publish_rpms()
    wait_until_passed(fleet, "glibc.noarch=2-1")
    assert guest.boot_id() != boot

    archive.add_rpm("distribution", "2", "Provides: system-release")
    archive.publish_rpms()
    says(fleet, guest, "CheckFailed", "from 1 to another release, 2")
    archive.add_rpm("tool", "3", "Obsoletes: excluded")
    archive.publish_rpms()
    says(fleet, guest, "CheckFailed", "the upgrade would remove or downgrade excluded.noarch")
