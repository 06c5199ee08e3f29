"""The agent's clients, run through test/drivers against local servers. They need no cluster."""

import subprocess
from contextlib import closing

import pytest

from services.receivers import Certificate, Internet

PATIENCE_SECONDS = 120


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def internet(certificate):
    with closing(Internet(certificate)) as internet:
        yield internet


@pytest.fixture
def drive(agent, internet, certificate):
    """Runs a driver whose every web request, unless it is for loopback, ends at `internet`."""

    def drive(name, *flags, text=b"", **variables):
        environment = {
            "http_proxy": internet.url,
            "HTTPS_PROXY": internet.url,
            "no_proxy": "127.0.0.0/8",
            "SSL_CERT_FILE": str(certificate.file),
            **variables,
        }
        done = subprocess.run(
            [agent.parent / "test/drivers" / name, *flags],
            input=text,
            env=environment,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    return drive


@pytest.fixture
def notify(drive):
    """Gives the log. `fails` says whether a message is expected to be lost."""

    def notify(urls, *messages, fails=False, **variables):
        flags = [f"--notify-url={url}" for url in ([urls] if isinstance(urls, str) else urls)]
        text = b"\0".join(each if isinstance(each, bytes) else each.encode() for each in messages)
        done = drive("notify", *flags, text=text, **variables)
        assert done.returncode == int(fails), done.stderr
        return done.stderr

    return notify
