"""Each way of asking whether a reboot is needed answers yes, no or error."""

import os
import re

import pytest

from cluster.checks import assert_gated, assert_reboots_safely
from lab import records, wait_for


def test_the_sentinel_is_checked_at_start(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(period="24h")
    assert_reboots_safely(node)


def test_a_missing_or_unreadable_folder_is_an_error_not_a_no(lab):
    node = lab.add_node()
    folder = node.host.run / "updates"
    mounted_run = {
        "volumes": [{"name": "run", "hostPath": {"path": "/run"}}],
        "volumeMounts": [{"name": "run", "mountPath": "/host", "readOnly": True}],
    }
    lab.install(
        mounted_run, reboot_sentinel="/host/updates/reboot", use_reboot_sentinel_host_path=False
    )
    assert_gated(lab, node, "CheckFailed", "/host/updates")
    assert node.condition["status"] == "Unknown"

    folder.mkdir()
    node.wait_for_reason("NotRequired")
    folder.chmod(0)
    node.wait_for_reason("CheckFailed", "Permission denied")
    folder.chmod(0o755)
    node.wait_for_reason("NotRequired")


@pytest.mark.parametrize("folder", ["/var/run", "/proc/1/root/var/run"])
def test_a_sentinel_that_is_not_mounted_is_read_on_the_host(lab, folder):
    node = lab.add_node()
    lab.install(
        {"hostCommands": True},  # Privileged, with hostPID, as in kured's manifests.
        reboot_sentinel=f"{folder}/reboot-required",
        use_reboot_sentinel_host_path=False,
    )
    node.wait_for_reason("NotRequired")
    node.require_reboot()
    assert_reboots_safely(node)


def test_a_sentinel_that_is_neither_mounted_nor_in_reach_is_an_error(lab):
    node = lab.add_node(needs_reboot=True)
    lab.install(use_reboot_sentinel_host_path=False)
    assert_gated(lab, node, "CheckFailed", "/var/run is not mounted", "hostPID")


def test_a_command_runs_on_the_host_and_is_found_on_its_path(lab):
    node = lab.add_node()
    node.host.add_command("is-stale", '[ "$1" = "two words" ] && [ -e /run/stale ]')
    lab.install(reboot_sentinel_command="is-stale 'two words'")
    node.require_reboot()  # The command replaces the file.
    assert_gated(lab, node, "NotRequired")

    (node.host.run / "stale").touch()
    assert_reboots_safely(node)


@pytest.mark.slow
def test_a_command_that_is_missing_dies_or_hangs_is_an_error(lab):
    node = lab.add_node()
    lab.install(reboot_sentinel_command="is-stale", sentinel_timeout="2s")
    message = assert_gated(lab, node, "CheckFailed", "is-stale")

    for script in ("kill -KILL $$", "sleep 3600"):
        node.host.add_command("is-stale", "exit 1")
        node.wait_for_reason("NotRequired")
        node.host.add_command("is-stale", script)
        assert assert_gated(lab, node, "CheckFailed") != message
        assert node.http("/healthz")[0] == 200


@pytest.mark.parametrize(
    ("preset", "file"),
    [
        ("debian", "reboot-required"),
        ("ubuntu", "reboot-required"),
        ("flatcar", "reboot-required"),
        ("suse", "reboot-needed"),
        ("suse", "reboot-required"),
    ],
)
def test_presets_that_look_for_a_file(lab, preset, file):
    node = lab.add_node()
    lab.install(sentinel_preset=preset)
    node.wait_for_reason("NotRequired")
    (node.host.run / file).touch()
    assert_reboots_safely(node)


def kernel_release(step):
    """The release that runs, with its first number moved by `step`."""
    return re.sub(r"\d+", lambda number: str(int(number[0]) + step), os.uname().release, count=1)


@pytest.mark.parametrize("mounted", [True, False])
def test_the_kernel_preset_waits_for_a_whole_newer_kernel_of_its_flavour(lab, mounted):
    node = lab.add_node()
    host, newer = node.host, kernel_release(+1)
    items = lab.render(
        {"hostCommands": not mounted}, sentinel_preset="kernel", require_approval=True
    )
    if not mounted:
        (pod,) = (item["spec"]["template"]["spec"] for item in items if item["kind"] == "DaemonSet")
        mounts = pod["containers"][0]["volumeMounts"]
        mounts[:] = [mount for mount in mounts if not mount["name"].startswith("kernel")]
    lab.apply(items)
    node.wait_for_reason("CheckFailed", "no kernel of that flavour")

    for release in (f"{newer}-rt", kernel_release(-1), kernel_release(0)):
        host.install_kernel(release)
    (host.modules / newer).mkdir()  # As its headers do.
    assert_gated(lab, node, "NotRequired")

    (host.modules / newer / "modules.dep").touch()
    (host.kernels / f"vmlinuz-{newer}").touch()
    node.wait_for_reason("CheckFailed", newer, "no initramfs")
    host.install_kernel(newer)
    node.wait_for_reason("AwaitingApproval", newer)


@pytest.mark.slow
def test_on_arch_nothing_says_yes_before_the_initramfs_is_built(lab):
    node = lab.add_node()
    image, initramfs = (node.host.kernels / n for n in ("vmlinuz-linux", "initramfs-linux.img"))
    for file in (image, initramfs):
        file.write_text("old")
        os.utime(file, (0, 0))
    modules = node.host.modules / kernel_release(+1)
    modules.mkdir()
    for name, text in (("vmlinuz", "new"), ("pkgbase", "linux\n"), ("modules.dep", "")):
        (modules / name).write_text(text)
    node.require_reboot()
    lab.install(sentinel_preset="kernel", require_approval=True)

    node.wait_for_reason("CheckFailed", "/boot/vmlinuz-linux is older")
    image.write_text("new")
    node.wait_for_reason("CheckFailed", "/boot/initramfs-linux.img is older")
    initramfs.write_text("new")
    node.wait_for_reason("AwaitingApproval", modules.name)


def test_the_kernel_preset_combines_with_the_file_and_with_another_preset(lab):
    by_file, by_command, by_kernel = nodes = lab.add_nodes(3)
    script = "test -e /run/stale || exit 0; echo Reboot is required; exit 1"
    for node in nodes:
        node.host.install_kernel(kernel_release(0))
        node.host.add_command("needs-restarting", script)
    lab.install(sentinel_preset="rhel,kernel", require_approval=True)
    for node in nodes:
        node.wait_for_reason("NotRequired")

    by_file.require_reboot()
    (by_command.host.run / "stale").touch()
    by_kernel.host.install_kernel(kernel_release(+1))
    for node in nodes:
        node.wait_for_reason("AwaitingApproval")

    # A no from the command does not hide that the kernels cannot be read.
    for kernel in by_kernel.host.kernels.iterdir():
        kernel.unlink()
    by_kernel.wait_for_reason("CheckFailed", "no kernel of that flavour")


@pytest.mark.parametrize(
    "configuration",
    [
        {"sentinel_preset": "rhel"},
        {"reboot_sentinel_command": 'sh -c "! needs-restarting --reboothint"'},
    ],
)
def test_the_rhel_preset_reboots_only_when_needs_restarting_says_so(lab, configuration):
    node = lab.add_node()
    lab.install(**configuration)
    assert_gated(lab, node, "CheckFailed", "needs-restarting")

    node.host.add_command("needs-restarting", "echo Reboot should not be necessary.")
    node.wait_for_reason("NotRequired")
    # dnf's own failures exit 1 too.
    node.host.add_command("needs-restarting", "echo 'Error: rpmdb open failed' >&2; exit 1")
    assert_gated(lab, node, "CheckFailed", "needs-restarting")

    (node.host.run / "stale").touch()
    node.host.add_command(
        "needs-restarting",
        """[ -e /run/stale ] || { echo Reboot should not be necessary.; exit 0; }
        echo "Core libraries or services have been updated since boot-up:"
        echo "  * kernel"
        echo
        echo "Reboot is required to fully utilize these updates."
        exit 1""",
    )
    assert_reboots_safely(node)


def test_a_sentinel_that_survives_reboots_stops_at_the_limit(lab):
    looping, other = lab.add_nodes(2)
    looping.sentinel_survives = True
    looping.require_reboot()
    lab.install(max_consecutive_reboots=2)

    looping.wait_for_reason("RebootLoop")
    looping.restart_agent()
    other.require_reboot()
    assert_reboots_safely(other)
    assert (looping.reason, looping.reboots) == ("RebootLoop", 2)
    assert not looping.cordoned and lab.lock() is None
    assert [event["type"] for event in looping.events("RebootLoop")] == ["Warning"]


@pytest.mark.parametrize("remedy", ["sentinel seen clear", "history removed"])
def test_a_reboot_loop_ends(lab, remedy):
    node = lab.add_node(needs_reboot=True)
    node.edit_record(records.HISTORY, consecutiveReboots=3, lastReboot=records.timestamp(hours=-1))
    lab.install()
    assert_gated(lab, node, "RebootLoop")

    if remedy == "history removed":
        node.annotate({records.HISTORY: None})
    else:
        node.sentinel.unlink()
        wait_for("the count to be reset", lambda: not node.history.get("consecutiveReboots"))
        node.require_reboot()
    assert_reboots_safely(node)


def test_a_node_in_a_cycle_says_that_it_waits_for_a_slow_command(lab):
    node = lab.add_node()
    node.host.add_command("check", "test -e /var/lib/asked && sleep 3600; touch /var/lib/asked")
    lab.install(reboot_sentinel_command="check", drain_delay="3s", period="1h")
    node.wait_for_reason("Draining", "once more")
    assert not node.cordoned
