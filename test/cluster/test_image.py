"""The image's own program and libraries in a pod. Other tests use the machine's libcurl."""

import base64
from contextlib import closing
from pathlib import Path

import pytest

from cluster.checks import assert_reboots_safely
from lab import wait_for
from lab.pki import Authority
from lab.servers import run
from services.receivers import Certificate, Internet, MailServer

ROOT = Path(__file__).resolve().parents[2]
ADDRESSES = "from=rota@host.example&to=ops@host.example"

pytestmark = pytest.mark.xdist_group("packaging")  # So that one worker builds the image.


@pytest.fixture
def agent(image_root):
    return image_root


@pytest.fixture
def certificate(tmp_path):
    return Certificate(tmp_path)


def install(lab, urls, trusted=None, **variables):
    """`trusted` replaces the image's authorities. Returns the node, once its agent is at work."""
    node = lab.add_node()
    values = {}
    if trusted:
        secret = {
            "metadata": {"name": "trusted", "namespace": lab.namespace},
            "stringData": {"ca-certificates.crt": trusted.file.read_text()},
        }
        lab.api.create({"apiVersion": "v1", "kind": "Secret", **secret})
        values["volumes"] = [{"name": "trusted", "secret": {"secretName": "trusted"}}]
        values["volumeMounts"] = [{"name": "trusted", "mountPath": "/etc/ssl/certs"}]
    values["extraEnvVars"] = [{"name": name, "value": value} for name, value in variables.items()]
    lab.install(values, notify_url=urls)
    node.wait_for_reason("NotRequired")
    return node


def notify(node):
    done = node.rota("doctor", "--notify")
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_a_cycle_runs_on_nothing_but_the_images_files(lab, image_root):
    node = lab.add_node(needs_reboot=True)
    lab.install()
    assert_reboots_safely(node)
    node.wait_until_serving()
    assert "rota_" in node.http("/metrics")[1]

    maps = Path(f"/proc/{node.agent.sandbox.pid}/maps").read_text().splitlines()
    code = {int(line.split()[4]) for line in maps if " r-xp " in line and "/" in line}
    assert code and code <= {path.lstat().st_ino for path in image_root.rglob("*")}


def test_the_api_server_is_believed_only_with_the_clusters_authority(lab, tmp_path):
    node = install(lab, [])
    files = node.agent.files
    node.stop_agent()
    files.trust(Authority(tmp_path / "other").ca)
    node.start_agent()
    node.wait_for_log("certificate")
    assert node.http("/readyz")[0] != 200

    files.trust(lab.plane.ca)
    node.wait_until_serving()


def test_a_notification_goes_over_tls_through_a_proxy(lab, certificate):
    with closing(Internet(certificate)) as internet:
        proxy = {"HTTPS_PROXY": internet.url, "NO_PROXY": "127.0.0.0/8"}
        node = install(lab, "generic://ann:p%40ss@host.example/hook", certificate, **proxy)
        notify(node)
    (seen,) = internet.seen
    assert seen.url == "https://host.example/hook" and node.name in seen.content
    assert seen.headers["authorization"] == "Basic " + base64.b64encode(b"ann:p@ss").decode()


def test_mail_goes_over_tls_with_each_login(lab, certificate):
    with closing(MailServer(certificate)) as plain, closing(MailServer(certificate)) as implicit:
        plain.tls, implicit.tls = "offered", "implicit"
        implicit.mechanisms = "LOGIN"
        options = [
            (plain, "auth=Plain"),
            (plain, "auth=CRAMMD5"),
            (plain, "auth=OAuth2"),
            (implicit, "encryption=ImplicitTLS"),
        ]
        urls = [
            f"smtp://ann:secret@{server.address}/?{ADDRESSES}&usehtml=yes&{option}"
            for server, option in options
        ]
        node = install(lab, urls, certificate)
        notify(node)
    assert sorted(each.login[0] for each in plain.sessions) == ["CRAM-MD5", "PLAIN", "XOAUTH2"]
    assert [each.login[0] for each in implicit.sessions] == ["LOGIN"]
    for session in plain.sessions + implicit.sessions:
        assert session.secure and node.name in session.mail.get_body(["html"]).get_content()


@pytest.mark.slow
def test_servers_with_an_unknown_certificate_get_nothing(lab, certificate):
    with closing(Internet(certificate)) as internet, closing(MailServer(certificate)) as mail:
        mail.tls = "offered"
        urls = ["generic://host.example", f"smtp://ann:secret@{mail.address}/?{ADDRESSES}"]
        node = install(lab, urls, HTTPS_PROXY=internet.url, NO_PROXY="127.0.0.0/8")
        node.require_reboot()
        for service in ("generic", "smtp"):
            node.wait_for_log(service, "certificate")
    assert mail.sessions and not any(each.login or each.data for each in mail.sessions)
    assert not internet.seen


@pytest.mark.slow
def test_the_released_plugin_needs_none_of_the_machines_libraries(lab, tmp_path):
    node = install(lab, [])
    lab.laptop.remove_libraries()
    assert "error while loading shared libraries" in lab.laptop.rota("status").stderr

    # As krew installs it: unpacked in one folder, and linked from another.
    run(
        ROOT / "packaging/plugin.sh", ROOT / "build/plugin/kubectl-rota", tmp_path / "plugin.tar.gz"
    )
    run("tar", "-xf", tmp_path / "plugin.tar.gz", f"--one-top-level={tmp_path}/bin/the store")
    (tmp_path / "bin/kubectl-rota").symlink_to("the store/kubectl-rota")
    lab.laptop.install_plugin(tmp_path / "bin")

    assert node.name in lab.laptop.rota("status").stdout
    assert "the verb comes first" in lab.laptop.rota("--node-id=n1").stderr
    assert lab.laptop.rota("pause", "two words").returncode == 0
    wait_for("the pause", lambda: "two words" in str(lab.annotations()))
