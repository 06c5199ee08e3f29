"""How runbooks are read and compared. cluster/test_runbooks.py is only as strict as this."""

import pytest

from lab.runbook import Command, File, Heading, read, shows


def steps_of(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    return read(tmp_path / "page.md")


def test_a_page_gives_its_headings_files_and_commands_in_order(tmp_path):
    page = (
        "## Begin\n```yaml\n# a.yaml\nb: c\n```\n```sh\n# On the node:\nuname\n```\n"
        "```console\n$ one \\\n  --flag\n# no heading\n$ two\n```\n"
    )
    assert steps_of(tmp_path, page) == [
        Heading("Begin"),
        File("a.yaml", "# a.yaml\nb: c\n"),
        Command("one \\\n  --flag", "# no heading\n"),
        Command("two", ""),
    ]


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nkubectl rota status\n```",
        "```\nkubectl rota status\n```",
        "```console\nkubectl rota status\n```",
        "```yaml\nhas: no name\n```",
        "1. Run:\n   ```console\n   $ kubectl rota status\n   ```",
        "~~~console\n$ kubectl rota status\n~~~",
    ],
)
def test_a_block_that_would_not_be_run_is_refused(tmp_path, block):
    with pytest.raises(ValueError, match="no test would run"):
        steps_of(tmp_path, block)


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("n1  Held  9d  Sat 2026-03-07 02:00 UTC", "n1 Held 1m5s Tue 2027-01-05 14:10 UTC", True),
        (
            "web-5bc47f875c-pf7ds 2026-03-07T02:00:01Z",
            "web-77bf474c-4bkqw 2027-01-02T17:20:38Z",
            True,
        ),
        ("first\n...\nlast", "first\nlast", True),
        ("first\n...\nlast", "first\na\nb\nlast", True),
        ("held: ...", "held: by somebody", True),
        ("n1 Held", "n1 Paused", False),
        ("worker-1 6.1.0-27-amd64", "worker-1 6.1.0-28-amd64", False),
        ("Total: 2 nodes", "Total: 3 nodes", False),
        ("web-pf7ds", "wiki-pf7ds", False),
        ("first", "first\nmore", False),
        ("held: ...", "held: by somebody\nmore", False),
        ("first\n...\nlast", "last\nfirst", False),
        ("", "an error", False),
    ],
)
def test_only_times_hashes_and_widths_may_differ(shown, printed, same):
    assert shows(shown, printed) == same
