"""`./dev` keeps the tests away from the machine, and the lab keeps agents away from the tests.

No test here looks at the machine. The run's own PID 1, /run and network stand in for it.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from lab import wait_for
from lab.container import METRICS_PORT
from lab.sandbox import Plan, Sandbox, SandboxError

ROOT = Path(__file__).resolve().parents[2]


def isolated(*argv):
    done = subprocess.run([ROOT / "test/tools/isolate.sh", *argv], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_an_isolated_command_has_an_empty_run_folder():
    with tempfile.NamedTemporaryFile(dir="/run"):
        assert isolated("ls", "-A", "/run/", "/var/run/") == (0, "/run/:\n\n/var/run/:\n")


def test_an_isolated_command_sees_no_other_process():
    assert isolated("sh", "-c", "cat /proc/[0-9]*/comm") == (0, "bash\nsh\n")


def test_an_isolated_command_has_a_loopback_of_its_own_and_no_other_network():
    connect = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])))"
    with socket.create_server(("127.0.0.1", 0)) as server:
        status, text = isolated(sys.executable, "-c", connect, str(server.getsockname()[1]))
    assert status == 1 and "Connection refused" in text
    links = isolated("ip", "-oneline", "link", "show", "up")[1].splitlines()
    assert [link.split()[1] for link in links] == ["lo:"]


@pytest.mark.parametrize("module", [["pytest", "test/cli"], ["lab.demo", "none", "none"]])
def test_nothing_starts_without_dev(module):
    env = {name: value for name, value in os.environ.items() if name != "ROTA_ISOLATED"}
    argv = [sys.executable, "-m", *module]
    done = subprocess.run(argv, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode != 0 and "start this through ./dev" in done.stderr


@pytest.mark.parametrize(
    ("shares", "complaint"), [(["pid"], "/proc/self/ns/pid"), (["mnt"], "/proc/self/ns/mnt")]
)
def test_nothing_starts_in_a_namespace_of_the_lab(tmp_path, shares, complaint):
    plan = Plan(["/usr/bin/true"], {}, root=str(tmp_path), shares=shares)
    plan.borrow("/usr", "/lib", "/lib64")
    plan.links["/run"] = "usr"
    # Without privileges, the kernel already refuses to mount the lab's /proc.
    with pytest.raises(SandboxError, match=f"not isolated.*{complaint}|not permitted"):
        Sandbox(plan, subprocess.DEVNULL)


def test_nothing_starts_with_the_run_folder_of_the_lab(tmp_path):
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
