"""Three nodes under a disruption budget reboot in turn, seen through `rota status --watch`."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from . import ControlPlane, Lab, wait_for


def say(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def show(lab: Lab) -> None:
    say("Adding three nodes, and nine replicas of which one may be down at a time")
    nodes = lab.add_nodes(3)
    lab.apps.deployment("web", 9, annotations={"lab/stop-seconds": "1"})
    lab.apps.budget("web", maxUnavailable=1)
    say("helm install rota")
    lab.helm("install", "rota", lab.chart, f"--values={lab.values_file()}")
    for node in nodes:
        node.boot_seconds = 3
        node.wait_for_reason("NotRequired")

    say("A kernel update lands on every node. This is `kubectl rota status --watch`:")
    time.sleep(2)  # For the reader, as are the pauses below.
    view = lab.laptop.spawn("status", "--watch", output=sys.stdout.buffer)
    try:
        time.sleep(2)
        for node in nodes:
            (node.host.run / "reboot-required.pkgs").write_text("linux-image-amd64\n")
            node.require_reboot()
        for node in nodes:
            node.wait_until_done(timeout=300)
        wait_for("every replica", lambda: lab.apps.ready("web") == 9)
        time.sleep(2)
        if not view.running:
            raise SystemExit("`rota status --watch` ended early")
    finally:
        view.kill()

    say(f"The log of {nodes[0].name}")
    print(nodes[0].log, end="")
    say("What the API server and the hosts saw")
    for node in sorted(nodes, key=lambda node: node.requests[0].at):
        request = node.requests[0]
        state = "cordoned" if node.cordoned else "schedulable"
        print(
            f"{node.name}: rebooted by {request.method} with {len(request.pods)} replicas left "
            f"on it; now {state}"
        )
    print(f"Most nodes cordoned at once: {lab.timeline.most_cordoned()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("chart", type=Path)
    options = parser.parse_args()
    say("Starting etcd, the API server, the controller manager and the scheduler")
    with (
        tempfile.TemporaryDirectory(prefix="rota-") as folder,
        ControlPlane(Path(folder)) as plane,
        Lab(plane, options.agent.resolve(), options.chart.resolve()) as lab,
    ):
        show(lab)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
