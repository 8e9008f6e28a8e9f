"""The manual is run: each page's sh, python and c blocks, in one empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mlptool.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
RUNNERS = {
    "sh": ["sh", "-e"],
    "python": [sys.executable],
    "c": ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-Ibuild", "-c", "-o", "block.o", "-xc"],
}


def blocks(page):
    """In the page's order, except that the data to try comes first: a page opens with the commands that read it."""
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    runnable = [(language, code) for language, code in found if language in RUNNERS]
    return sorted(runnable, key=lambda block: not block[1].startswith("# Data to try"))


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page)])
def test_the_code_of_a_page_runs(name, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(PAGES[name]):
        (tmp_path / "block").write_text(code, encoding="utf-8")
        command = [*RUNNERS[language], "block"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("name", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(name):
    page = ROOT / name
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    assert name == "README.md" or f"({name})" in PAGES["README.md"].read_text(encoding="utf-8")


@pytest.mark.parametrize(("folder", "most"), [("docs", 20_000), ("docs/internals", 16_000)])
def test_the_manual_stays_short(folder, most):
    assert 0 < sum(len(page.read_text(encoding="utf-8").split()) for page in (ROOT / folder).glob("*.md")) <= most


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples_and_json(command):
    text = CliRunner().invoke(main, [command, "--help"]).stdout
    assert f"  mlptool {command}" in text.partition("Examples:")[2]
    assert ("--json" in text) == (command != "draw")


@pytest.mark.parametrize(
    ("words", "offered"), [("mlptool ex", "export"), ("mlptool flash --board microp", "micropython")]
)
def test_shell_completion(words, offered):
    asking = {"_MLPTOOL_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert CliRunner().invoke(main, env=asking, prog_name="mlptool").stdout.split() == [f"plain,{offered}"]


def test_the_version_that_is_shown_heads_the_changelog():
    newest = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[0]
    assert CliRunner().invoke(main, ["--version"]).stdout.split()[-1] == newest


def test_help_imports_nothing_heavy():
    script = "import sys, mlptool.cli.main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    assert not {"numpy", "rich", "PIL"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_labels_in_any_script_survive_a_legacy_console_and_a_pipe(tmp_path):
    rows = "".join(f"{n % 7},{n % 2 * 5 + n % 3},{'猫犬'[n % 2]}\n" for n in range(40))
    (tmp_path / "pets.csv").write_text("a,b,label\n" + rows, encoding="utf-8")
    for words in (["train", "pets.csv", "--epochs", "5"], ["recall", "pets.csv"]):
        command = [sys.executable, "-m", "mlptool", *words]
        output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp437"})
        assert output and b"\x1b" not in output
