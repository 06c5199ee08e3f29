"""The manual names only what exists: pages, headings, files, flags, commands and values."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
# Those that the manual names outside a command line of their own program.
FLAGS_OF_OTHERS = {
    *("--force", "--force-replace", "--set", "--values"),  # Helm
    *("--agent", "--quick"),  # ./dev
    *("--bump-revision", "--mark-compacted"),  # etcdutl
    "--download-only",  # bootc
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text())


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text()) if kind == language]


def code(page):
    """Every span of code in the prose, and every line of shell."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    sessions = "".join(blocks(page, "console")).replace("\\\n", "")
    lines += re.findall(r"^\$ (.*)", sessions, re.MULTILINE)
    return re.findall(r"`([^`]+)`", prose(page)) + lines


def sections(page):
    """The prose under each heading, by the heading's anchor."""
    parts = re.split(r"^#+ (.*)", prose(page), flags=re.MULTILINE)[1:]
    names = (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in parts[::2])
    return dict(zip(names, parts[1::2], strict=True))


def anchors(page):
    return set(sections(page))


@pytest.fixture(scope="module")
def help_of_verbs(rota):
    verbs = re.findall(r"^  rota ([a-z]+) ", rota("--help").stdout, re.MULTILINE)
    return {verb: rota(verb, "--help").stdout for verb in verbs}


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert not [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme]


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@each_page
def test_files_exist(page):
    folders = "agent|lib|test|charts|deploy|packaging|docs"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./-]*\w", " ".join(code(page))):
        assert any(ROOT.glob(f"{path}*")), path


def test_the_product_points_to_pages_that_exist():
    for folder in ("agent", "lib", "charts"):
        for file in filter(Path.is_file, (ROOT / folder).rglob("*")):
            for name, anchor in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text()):
                assert anchor in anchors(ROOT / name) | {""}, file


@each_page
def test_flags_exist(page, rota, help_of_verbs):
    known = set(FLAG.findall(rota("--help").stdout + "".join(help_of_verbs.values())))
    named = {flag for span in code(page) if span.startswith("--") for flag in FLAG.findall(span)}
    assert not named - known - FLAGS_OF_OTHERS


@each_page
def test_commands_exist_and_take_their_flags(page, rota, help_of_verbs):
    for line in code(page):
        for verb, rest in re.findall(r"(?:^|kubectl |-- )rota ([a-z]+)\b([^|#;]*)", line):
            assert verb in help_of_verbs, line
            takes_settings = verb in ("config", "schedule", "plan")
            text = help_of_verbs[verb] + (rota("--help").stdout if takes_settings else "")
            assert set(FLAG.findall(rest)) <= set(FLAG.findall(text)), line
        for command in re.findall(r"\./dev ([a-z][\w-]*)", line):
            assert f"command_{command}()" in (ROOT / "dev").read_text(), line


@each_page
def test_the_chart_takes_the_values(page):
    settings = re.findall(r"--set (\S+)", " ".join(code(page)))
    cases = [(f"--set={setting}", "") for setting in settings]
    cases += [("--values=-", text) for text in blocks(page, "yaml") if "apiVersion:" not in text]
    for option, text in cases:
        command = ["helm", "template", ROOT / "charts/rota", option]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def alerts(*options):
    command = ["helm", "template", ROOT / "charts/rota", "--set=alerts.create=true", *options]
    command.append("--show-only=templates/prometheusrule.yaml")
    rendered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (group,) = yaml.safe_load(rendered)["spec"]["groups"]
    return {rule["alert"]: rule["annotations"]["runbook_url"] for rule in group["rules"]}


def test_each_alert_links_to_a_section_of_a_runbook_that_names_it():
    for alert, link in alerts().items():
        name, _, wanted = link.partition("#")
        assert name.startswith("docs/runbooks/"), alert
        assert f"`{alert}`" in sections(ROOT / name)[wanted], alert


@pytest.mark.parametrize("end", ["", "/"])
def test_a_base_address_turns_the_alerts_paths_into_urls(end):
    base = "https://git.example/ops/rota/runbooks"
    urls = {alert: link.replace("docs/runbooks", base) for alert, link in alerts().items()}
    assert alerts(f"--set=alerts.runbookBaseUrl={base}{end}") == urls


@pytest.mark.parametrize("base", ["git.example/rota", "https://git.example/a b", "https://x/?p="])
def test_a_base_address_that_would_give_no_link_is_refused(base):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        alerts(f"--set=alerts.runbookBaseUrl={base}")
    assert "runbookBaseUrl" in refusal.value.stderr
