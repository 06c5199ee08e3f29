import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab.laptop import plugin_of
from lab.servers import run

PAGE = Path(__file__).parents[2] / "docs/flags.md"


def test_help_has_every_flag_and_needs_no_good_setting(rota):
    names = re.findall(r"^--[a-z-]+", rota("config").stdout, re.MULTILINE)
    text = rota("--help", KURED_PERIOD="bad").stdout
    assert re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE) == names
    assert "--period=DURATION (default: 1m)" in text


def test_version(rota):
    assert re.fullmatch(r"rota \d+\.\d+\.\d+\n", rota("--version").stdout)


def test_the_reference_page_is_current(agent, tmp_path):
    copy = shutil.copy(PAGE, tmp_path)
    writer = agent.parent / "test/drivers/flags_page"
    subprocess.run([writer, copy], check=True)
    assert PAGE.read_text() == Path(copy).read_text(), f"run: {writer} {PAGE}"


def verbs(rota):
    return re.findall(r"^  rota ([a-z]+) ", rota("--help").stdout, re.MULTILINE)


def test_each_verb_has_its_own_help_with_an_example(rota):
    assert {"plan", "history", "status", "config"} < set(verbs(rota))
    for verb in verbs(rota):
        text = rota(verb, "--help").stdout
        assert re.search(rf"Example:\n.*rota {verb}\b", text) and "--lock-ttl" not in text
        assert rota("help", verb).stdout == text
    assert "--now" in rota("request", "-l", "a=b", "--help").stdout
    assert "--now" not in rota("hold", "--help").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("hold", "name at least one node"),
        ("hold n1 -l a=b", "not both"),
        ("hold -l=", "needs a value"),
        ("hold -l a=b -l c=d", "once"),
        ("hold n1 --for=2", "no length of time"),
        ("hold n1 --reason=false", "would read as not set"),
        ("hold n1 --reason=until=2020-01-01T00:00:00Z", "use --for"),
        ("hold n1 --reason=" + "x" * 201, "longer than 200"),
        ("request n1 --reason --now", "needs a value"),
        ("request n1 --now=false", "takes no value"),
        ("request n1 --cancel --now", "--cancel goes with none"),
        ("pause a --reason=b", "two reasons"),
        ("status -o csv", "json, wide"),
        ("history --since=yesterday", "2026-01-31"),
        ("approve n1 --now", "no flag --now"),
        ("status --request-timeout=soon", "no length of time"),
        ("status --as", "needs a value"),
        ("status --concurrency=2", "no flag --concurrency"),
        ("plan --now", "no flag --now"),
        ("plan --concurency=2", "did you mean --concurrency"),
        ("plan --concurrency=many", "--concurrency: "),
        ("plan --concurrency", "the value is missing"),
        ("plan --window=someday", "--window: "),
        ("plan --skip-drain false", "--skip-drain=false"),
        ("plan --pool=storage", "cannot be tried"),
    ],
    ids=lambda value: value[:30],
)
def test_a_verb_refuses_what_it_could_misread(rota, words, cause):
    assert cause in rota(*words.split(), status=2).stderr


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["p"], ["plan", "pause"]),
        (["request", "--n"], ["--now", "--namespace"]),
        (["history", "-o", ""], ["json", "csv"]),
        (["hold", "--reason", ""], []),
        (["--context", "a", "p"], ["plan", "pause"]),
        (["status", "--as-g"], ["--as-group"]),
        (["plan", "--concur"], ["--concurrency"]),
    ],
)
def test_completion_for_kubectl(agent, tmp_path, words, offers):
    (tmp_path / "kubectl_complete-rota").symlink_to(plugin_of(agent))
    (tmp_path / "kubectl-rota").symlink_to(plugin_of(agent))
    ask = [shutil.which("kubectl"), "__complete", "rota", *words]
    done = subprocess.run(ask, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == [*offers, ":4"]


def test_the_plugin_knows_every_global_flag_of_kubectl(agent, tmp_path):
    (tmp_path / "kubectl_complete-rota").symlink_to(plugin_of(agent))
    offered = run(tmp_path / "kubectl_complete-rota", "status", "--").split()
    of_kubectl = re.findall(r"^ +(?:-\w, )?(--[\w-]+)=", run("kubectl", "options"), re.MULTILINE)
    assert "--as" in of_kubectl and not set(of_kubectl) - set(offered)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("doctor", "kubectl exec"), ("--node-id=n1", "the verb comes first"), ("", "the verb comes")],
)
def test_the_plugin_does_nothing_to_the_machine_that_it_runs_on(agent, tmp_path, words, cause):
    (tmp_path / "kubectl-rota").symlink_to(plugin_of(agent))
    command = [tmp_path / "kubectl-rota", *words.split()]
    done = subprocess.run(command, env={}, capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr
