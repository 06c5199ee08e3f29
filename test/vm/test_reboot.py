"""The packaged image and chart reboot machines with a real kernel, systemd and kubelet."""

import pytest

from lab import records, stays
from lab.laptop import Laptop
from vm.fleet import ASK_FOR_REBOOT, wait_for


def test_one_guest(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install()
    workload, boot = fleet.run_workload(), guest.boot_id()
    print(fleet.kubectl("exec", "ds/rota", "--", "rota", "doctor"))

    guest.sh("systemd-run --unit=upgrade systemd-inhibit --what=shutdown --who=dpkg sleep infinity")
    wait_for("the inhibitor", lambda: "dpkg" in guest.sh("systemd-inhibit --list"))
    guest.sh(ASK_FOR_REBOOT)
    assert "dpkg" in fleet.wait_for_reason(guest, "Blocked")
    stays("the node is not cordoned", lambda: not records.is_cordoned(guest.node), seconds=12)

    guest.sh("systemctl stop upgrade")
    fleet.check_rebooted(guest, boot)
    assert not workload & fleet.wait_for_workload()
    assert guest.name in fleet.kubectl("exec", "ds/rota", "--", "rota", "status")

    fleet.helm("uninstall", "rota")
    assert "rota" not in fleet.kubectl("get", "daemonsets,jobs", "--output=name")
    assert records.PROBATION not in records.labels(guest.node)


def test_two_guests_go_in_turn(start_fleet):
    fleet = start_fleet(2)
    fleet.install()
    workload = fleet.run_workload()
    boots = {guest: guest.boot_id() for guest in fleet.guests}
    for guest in fleet.guests:
        guest.sh(ASK_FOR_REBOOT)
    for guest, boot in boots.items():
        fleet.check_rebooted(guest, boot)
    assert fleet.timeline.most_cordoned() == 1
    assert not workload & fleet.wait_for_workload()


def test_a_guest_is_taken_out_powered_off_and_on_and_handed_back(start_fleet, agent, tmp_path):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install(lockTtl="2m")
    workload, boot = fleet.run_workload(), guest.boot_id()
    laptop = Laptop(tmp_path, fleet.plane, agent)

    def rota(*args):
        done = laptop.rota(*args)
        print(done.stdout + done.stderr)
        return done

    def succeeds(*args):
        wait_for(args[0], lambda: rota(*args, guest.name, "--wait=30s").returncode == 0)

    succeeds("drain", "--reason=disk swap")
    assert records.is_cordoned(guest.node) and fleet.holders() == [guest.name]
    guest.power_off()
    stays("out", lambda: "Maintenance" in rota("status", guest.name).stdout, seconds=2)
    guest.power_on()
    wait_for("the boot", lambda: guest.node["status"]["nodeInfo"]["bootID"] != boot)
    wait_for("its agent", lambda: guest.sh("pidof rota || true"))
    stays("out", lambda: records.is_cordoned(guest.node) and fleet.holders(), seconds=15)

    succeeds("uncordon")
    fleet.check_rebooted(guest, boot)
    assert not workload & fleet.wait_for_workload()
    assert "passed" in rota("history").stdout


def test_a_daemonset_that_the_reboot_breaks_makes_the_node_unhealthy(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install(daemonsetReadyTimeout="45s")
    guest.sh("touch /run/driver")  # The reboot empties /run.
    fleet.run_daemonset("gpu", ready_while="/run/driver")
    guest.sh(ASK_FOR_REBOOT)
    assert "default/gpu-" in fleet.wait_for_reason(guest, "Unhealthy")
    status = fleet.kubectl("exec", "ds/rota", "--", "rota", "status")
    assert f"Failed:  {guest.name}" in status and f"after: {guest.sh('uname -r')}" in status

    guest.sh("touch /run/driver")
    fleet.wait_for_reason(guest, "NotRequired")


def test_an_update_after_which_new_pods_cannot_start_makes_the_node_unhealthy(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install(daemonsetReadyTimeout="60s")
    guest.sh("touch /run/device")  # The reboot empties /run.
    fleet.run_what_needs("web", "/run/device")
    guest.sh(ASK_FOR_REBOOT)
    assert "default/web-" in fleet.wait_for_reason(guest, "Unhealthy")
    wait_for("the taint", lambda: records.UNHEALTHY in str(guest.node["spec"].get("taints")))

    guest.sh("touch /run/device")
    fleet.wait_for_reason(guest, "NotRequired")


@pytest.mark.parametrize(
    "configuration",
    [
        {"rebootMethod": "command", "rebootSentinelCommand": "test -e /run/reboot-required"},
        {"rebootMethod": "signal"},
    ],
    ids=["command", "signal"],
)
def test_method(start_fleet, configuration):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install(**configuration)
    boot = guest.boot_id()
    guest.sh(ASK_FOR_REBOOT)
    fleet.check_rebooted(guest, boot)


def test_non_root_needs_the_polkit_rule(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    guest.sh("useradd --system --uid 65532 --shell /usr/sbin/nologin rota")
    fleet.apply({"nonRoot": {"enabled": True}})
    assert "polkit" in fleet.wait_for_reason(guest, "CheckFailed")
    boot = guest.boot_id()
    guest.sh(ASK_FOR_REBOOT)
    assert "polkit" in fleet.wait_for_reason(guest, "Blocked")
    assert fleet.timeline.cordons(guest.name) == 0

    guest.sh("cp /usr/share/rota/50-rota.rules /etc/polkit-1/rules.d")
    fleet.check_rebooted(guest, boot)


def test_a_reboot_that_is_scheduled_for_later_keeps_the_slot_until_it_is_cancelled(start_fleet):
    fleet = start_fleet(1)
    (guest,) = fleet.guests
    fleet.install(rebootCommand="shutdown -r +60", rebootTimeout="20s")
    guest.sh(ASK_FOR_REBOOT)
    wait_for("the timeout", lambda: "keeps its slot" in records.condition(guest.node)["message"])
    assert "has scheduled a reboot" in records.condition(guest.node)["message"]
    assert records.is_cordoned(guest.node) and fleet.holders() == [guest.name]

    guest.sh("shutdown -c")
    assert "did not reboot" in fleet.wait_for_reason(guest, "BackingOff")
    assert not records.is_cordoned(guest.node)
