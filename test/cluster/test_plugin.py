"""The plugin on a laptop: it takes kubectl's flags, uses its login, and leaves nothing running."""

import json
import os
import pty
import socket
import subprocess
from pathlib import Path

import pytest

from cluster.checks import output
from lab import records, wait_for
from lab.laptop import plugin_of
from lab.servers import program

LOGIN = """#!/bin/sh
printf 'Enter your token: ' >&2
read -r token
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
         "status": {"token": "%s"}}' "$token"
"""


@pytest.fixture
def node(lab):
    node = lab.add_node()
    lab.install()
    node.wait_for_reason("NotRequired")
    return node


def edit_kubeconfig(lab, **added):
    config = json.loads(lab.laptop.kubeconfig.read_text())
    for key, value in added.items():
        config[key] = [*config[key], value] if isinstance(value, dict) else value
    lab.laptop.kubeconfig.write_text(json.dumps(config))


@pytest.fixture
def start(lab, agent, tmp_path):
    """Starts the plugin outside the laptop's namespaces, whose end would end its children too."""
    plugin = tmp_path / "kubectl-rota"
    plugin.symlink_to(plugin_of(agent))
    env = {
        "KUBECTL_PATH": program("kubectl"),
        "KUBECONFIG": str(lab.laptop.kubeconfig),
        "HOME": str(lab.laptop.home),  # Without one, kubectl keeps its cache in the checkout.
        "TMPDIR": str(lab.laptop.home),
    }
    started = []

    def start(*args, **streams):
        started.append(subprocess.Popen([plugin, *args], env=env, **streams))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_it_acts_as_another_user_and_group(lab, node):
    refused = lab.laptop.rota("pause", "--as=jo")
    assert refused.returncode == 1 and 'User "jo" cannot' in refused.stderr
    assert records.PAUSED not in lab.annotations()

    output(lab.laptop.rota("pause", "--as", "jo", "--as-group=a", "--as-group", "system:masters"))
    assert records.PAUSED in lab.annotations()


def test_it_takes_a_cluster_and_a_user_before_the_verb_or_after(lab, node):
    nowhere = {"name": "nowhere", "cluster": {"server": "https://127.0.0.1:1"}}
    astray = {"name": "astray", "context": {"cluster": "nowhere", "user": "stranger"}}
    stranger = {"name": "stranger", "user": {"token": "unknown"}}
    edit_kubeconfig(
        lab, clusters=nowhere, contexts=astray, users=stranger, **{"current-context": "astray"}
    )

    unreachable = lab.laptop.rota("status")
    assert unreachable.returncode == 1 and "connection refused" in unreachable.stderr
    assert "could not log in or reach the API server" in unreachable.stderr
    assert "Unauthorized" in lab.laptop.rota("status", "--cluster=lab").stderr
    assert node.name in output(lab.laptop.rota("status", "--cluster=lab", "--user=admin"))
    assert node.name in output(lab.laptop.rota("--cluster", "lab", "--user=admin", "status"))
    assert "--period=" in output(lab.laptop.rota("config", "--cluster=lab", "--user", "admin"))
    completed = lab.laptop.sh("kubectl __complete rota --cluster lab hold --user=admin ''")
    assert output(completed).split() == [node.name, ":4"]


def test_it_needs_no_kubeconfig(lab, node):
    server = json.loads(lab.laptop.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    lab.laptop.kubeconfig.unlink()
    status = ("status", "-s", server, "--token", lab.plane.token, "-v=0")

    assert "certificate" in lab.laptop.rota(*status, "--insecure-skip-tls-verify=false").stderr
    assert node.name in output(lab.laptop.rota(*status, "--insecure-skip-tls-verify"))


@pytest.mark.parametrize("limit", ["1", "500ms"])
def test_a_request_timeout_ends_the_wait_for_a_silent_server(lab, limit):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"--server=http://127.0.0.1:{silent.getsockname()[1]}"
        done = lab.laptop.rota("status", server, "--request-timeout", limit)
    assert done.returncode == 1 and "Timeout was reached" in done.stderr


def test_a_request_timeout_ends_no_watch(lab, node):
    with lab.laptop.watching("status", "--watch", "--request-timeout=3s") as screen:
        wait_for("the table", lambda: node.name in screen.read_text())
        output(lab.laptop.rota("hold", node.name, "--for=5s", "--reason=briefly"))
        node.require_reboot()
        node.wait_until_done()
        assert "Timeout" not in screen.read_text()


def test_it_runs_the_kubectl_that_started_it(lab, node):
    plugin = "/usr/bin/kubectl-rota status"
    assert node.name in output(lab.laptop.sh(f"PATH=/none KUBECTL_PATH=/usr/bin/kubectl {plugin}"))
    missing = lab.laptop.sh(f"KUBECTL_PATH=/none/kubectl {plugin}")
    assert missing.returncode == 1 and "cannot run /none/kubectl" in missing.stderr
    assert not list(lab.laptop.home.glob("rota-*"))


def test_a_credential_plugin_prompts_on_the_terminal(lab, node, start, tmp_path):
    login = tmp_path / "login"
    login.write_text(LOGIN)
    login.chmod(0o755)
    asks = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": str(login),
        "interactiveMode": "Always",
    }
    edit_kubeconfig(lab, users={"name": "person", "user": {"exec": asks}})
    person, terminal = pty.openpty()
    os.set_blocking(person, False)
    with open(person, "r+b", buffering=0) as keyboard, open(terminal, "r+b", buffering=0) as tty:
        plugin = start("status", "--user=person", stdin=tty, stderr=tty, stdout=subprocess.PIPE)
        screen = bytearray()

        def prompted():
            screen.extend(keyboard.read() or b"")
            return b"Enter your token: " in screen

        wait_for("the prompt", prompted)
        keyboard.write(f"{lab.plane.token}\n".encode())
        table = plugin.communicate(timeout=60)[0].decode()
    assert plugin.returncode == 0 and node.name in table


def runs_proxy_in(folder):
    found = subprocess.run(
        ["grep", "-lsa", f"{folder}/rota-", *Path("/proc").glob("[0-9]*/cmdline")],
        stdout=subprocess.PIPE,
    )
    return bool(found.stdout)


@pytest.mark.parametrize(("end", "status"), [("kill", -9), ("terminate", 0)])
def test_no_proxy_outlives_it(lab, node, start, end, status):
    plugin = start("status", "--watch", stdout=subprocess.PIPE)
    with plugin.stdout:
        assert plugin.stdout.readline() and runs_proxy_in(lab.laptop.home)
        getattr(plugin, end)()
        assert plugin.wait() == status
    wait_for("the socket's folder to go", lambda: not list(lab.laptop.home.glob("rota-*")))
    assert not runs_proxy_in(lab.laptop.home)
