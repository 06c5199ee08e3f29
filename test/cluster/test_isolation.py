"""The lab keeps agents away from the machine that runs the tests."""

import os
import subprocess
from pathlib import Path

import pytest

from lab import wait_for
from lab.container import METRICS_PORT
from lab.sandbox import Plan, Sandbox, SandboxError


@pytest.mark.parametrize(
    ("shares", "complaint"), [(["pid"], "/proc/self/ns/pid"), (["mnt"], "/proc/self/ns/mnt")]
)
def test_nothing_starts_in_a_namespace_of_the_machine(tmp_path, shares, complaint):
    plan = Plan(["/usr/bin/true"], {}, root=str(tmp_path), shares=shares)
    plan.borrow("/usr", "/lib", "/lib64")
    plan.links["/run"] = "usr"
    # Without privileges, the kernel already refuses to mount the machine's /proc.
    with pytest.raises(SandboxError, match=f"not isolated.*{complaint}|not permitted"):
        Sandbox(plan, subprocess.DEVNULL)


def test_nothing_starts_with_the_run_folder_of_the_machine(tmp_path):
    plan = Plan(["/usr/bin/true"], {}, root=str(tmp_path))
    plan.borrow("/usr", "/lib", "/lib64", "/run")
    with pytest.raises(SandboxError, match=r"not isolated.* /run"):
        Sandbox(plan, subprocess.DEVNULL)


def test_an_agent_has_the_namespaces_and_capabilities_of_its_pod(lab):
    node = lab.add_node()
    lab.install()
    process = Path(f"/proc/{node.agent.sandbox.pid}")

    for kind in ("pid", "mnt"):
        others = {os.readlink(f"/proc/{pid}/ns/{kind}") for pid in ("self", node.host.pid)}
        assert os.readlink(process / "ns" / kind) not in others
    assert sorted(os.listdir(process / "root/run")) == ["dbus", "secrets"]
    assert "CapBnd:\t0000000000000000" in (process / "status").read_text()


@pytest.mark.parametrize("variables", [[], [{"name": "KURED_METRICS_HOST", "value": ""}]])
def test_an_agent_outside_a_daemonset_listens_on_loopback_too(lab, variables):
    node = lab.add_node(agent=False)
    items = lab.render({"admissionPolicy": {"create": False}, "extraEnvVars": variables})
    lab.apply(items)
    (template,) = (item["spec"]["template"] for item in items if item["kind"] == "DaemonSet")
    metadata = {"name": "bare", "namespace": lab.namespace}
    spec = {**template["spec"], "nodeName": node.name}
    lab.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    wait_for("the agent to serve", lambda: node.http("/healthz")[0] == 200)
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [local for _, local, _, state, *_ in sockets if state == "0A"]
    ours = [local for local in listening if local.endswith(f":{METRICS_PORT:04X}")]
    assert ours and all(local[6:8] == "7F" for local in ours)


@pytest.mark.parametrize("path", ["/proc/sys/kernel/panic", "/proc/sysrq-trigger"])
def test_a_privileged_program_cannot_steer_the_kernel_of_the_machine(tmp_path, path):
    # It only asks whether it could write.
    plan = Plan(["/usr/bin/test", "-w", path], {}, root=str(tmp_path))
    plan.borrow("/usr", "/lib", "/lib64", "/dev/null")
    plan.links["/run"] = "usr"
    assert Sandbox(plan, subprocess.DEVNULL).wait() == 1
