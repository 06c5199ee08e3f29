"""The parts of the binary that touch neither cluster nor host."""

import subprocess

import pytest


@pytest.fixture(scope="session")
def rota(agent):
    def rota(*arguments, status=0, **variables):
        # Anything else would start the agent on this machine.
        assert arguments[0] in ("config", "schedule", "help", "--help", "--version") or (
            arguments[0].isalpha() and (arguments[-1] == "--help" or status == 2)
        )
        done = subprocess.run(
            [agent, *arguments], env=variables, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == status, done.stderr
        return done

    return rota
