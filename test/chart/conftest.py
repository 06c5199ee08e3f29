import os
import shutil
import subprocess

import pytest

from chart.rendering import helm, parse


@pytest.fixture(scope="session")
def chart(request):
    return request.config.getoption("--chart")


@pytest.fixture(scope="session", params=["helm", "helm3"])
def program(request):
    if request.param == "helm3" and not shutil.which("helm3"):
        pytest.skip("Helm 3 is not on PATH as helm3")
    return request.param


@pytest.fixture(scope="session")
def render(program, chart):
    def render(values=None, *, name="rota", kubernetes="1.34.0", source=chart, apis=()):
        options = ["--namespace=ops", f"--kube-version={kubernetes}"]
        options += [f"--api-versions={api}" for api in apis]
        return parse(helm(program, "template", name, source, *options, values=values))

    return render


@pytest.fixture(scope="session")
def check_config(agent):
    """Has the agent read a release's flags and variables, and returns what it made of them."""

    def check(release):
        done = subprocess.run(
            [agent, "config", *release.args],
            env={**os.environ, **release.env},
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return check
