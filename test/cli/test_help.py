import re
import shutil
import subprocess
from pathlib import Path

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
