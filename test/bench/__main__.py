"""Measures rota from outside, beside kubectl drain and, if it is given, beside kured."""

import argparse
import resource
import shutil
import signal
from pathlib import Path

from . import (
    applications,
    drain,
    endurance,
    fleet,
    large_cluster,
    plan,
    report,
    rollout,
    updates,
    whole_rollout,
)
from .harness import QUICK, Contender, Setup, Sizes, say

ROOT = Path(__file__).resolve().parents[2]
SECTIONS = {
    "rollout": rollout.measure,
    "whole-rollout": whole_rollout.measure,
    "drain": drain.measure_full,
    "deployments": applications.measure_deployments,
    "evictions": applications.measure_evictions,
    "availability": applications.measure_availability,
    "updates": updates.measure,
    "large-node": drain.measure_large,
    "fleet": fleet.measure_handoffs,
    "long-queue": large_cluster.measure_queue,
    "large-cluster": large_cluster.measure_listing,
    "plan": plan.measure,
    "idle": endurance.measure_idle,
    "soak": endurance.measure_soak,
}


def parse_options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--quick", action="store_true", help="small sizes, to see that the benchmark works")
    add("--update-docs", action="store_true", help="write the figures into docs/performance.md")
    add("--output", type=path, default=ROOT / "build/bench", help="folder for tables and chart")
    add("--agent", type=path, default=ROOT / "build/image", help="an unpacked image, or a binary")
    add("--chart", type=path, default=ROOT / "charts/rota", help="its chart")
    add("--peer-agent", type=path, help="kured's binary")
    add("--peer-chart", type=path, help="kured's chart")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    if bool(options.peer_agent) != bool(options.peer_chart):
        parser.error("--peer-agent and --peer-chart go together")
    if options.quick and options.update_docs:
        parser.error("the manual takes full-size figures only")
    return options


def main() -> None:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that labs are cleaned up.
    # Hundreds of nodes take thousands of descriptors.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    setup = Setup(
        rota=Contender("rota", options.agent, options.chart),
        peer=options.peer_agent and Contender("kured", options.peer_agent, options.peer_chart),
        sizes=QUICK if options.quick else Sizes(),
        output=options.output,
    )

    def publish(section: str, text: str) -> None:
        print(f"\n{text}", flush=True)
        (options.output / f"{section}.md").write_text(text)
        if options.update_docs:
            report.update(ROOT / "docs/performance.md", section, text)
            if section == "rollout":
                shutil.copy(options.output / "timeline.svg", ROOT / "docs")

    publish("machine", report.machine())
    for section in options.sections or SECTIONS:
        say(f"==> {section}")
        publish(section, SECTIONS[section](setup))


main()
