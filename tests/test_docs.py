"""The manual's examples and links. Each example is run as it is printed, on small data."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from audits import ROOT
from manual import python_names, shrink_the_models, write_workspace
from tiny_models import tiny_dinov2
from typer.main import get_command
from typer.testing import CliRunner

from ghost.cli import app
from ghost.results.store import Store

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALL = {"seeds": 1, "epochs": 1, "self_check": False, "cores": 1}
SMALL_FLAGS = {
    "audit": "--seeds=1 --epochs=1 --no-self-check --cores=1",
    "plan": "--epochs=1",
}
# These wait for a person, or need a cluster, a download or a benchmark's data. Ours are parsed.
NOT_RUN = re.compile(
    r"^ghost (review|bench|paper|fetch) |--profile|--thorough|results/bench|--report"
    r"|audit fashion-sample"  # test_packaging.py audits it
)


def shell_examples(page):
    text = page.read_text().replace("\\\n", "")
    lines = re.findall(r"^ +((?:ghost|snakemake) .*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if "[" not in line]  # a synopsis


def python_examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(examples):
    return pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def prepared_workspace(tmp_path_factory):
    home = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        shrink_the_models(patch, tiny_dinov2(home / "backbone"))
        write_workspace(home / "here", SMALL)
        shutil.copytree(home / "here", home / "fresh")
        yield home


@pytest.fixture
def workspace(prepared_workspace, monkeypatch):
    """The files that the examples name. It lies where it was audited, and is put back after."""
    here = prepared_workspace / "here"
    monkeypatch.chdir(here)
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))  # an example clears the cache
    yield here
    shutil.rmtree(here)
    shutil.copytree(prepared_workspace / "fresh", here)


def parse(words):
    command = get_command(app)
    while hasattr(command, "commands") and words:
        command, words = command.commands[words[0]], words[1:]
    command.make_context("ghost", words)


def run(words):
    out = Path(words[words.index("--out") + 1]) if "--out" in words else None
    if out and words[0] not in ("audit", "decode"):  # a page shows several ways to the same name
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    for file in (Path(word) for word in words if word.endswith("/decisions.csv")):
        if not file.exists():  # a reviewer would have saved it
            first = Store.open(file.parent).index["id"][0]
            file.write_text(f"id,action,label\n{first},drop,\n")
    flags = SMALL_FLAGS.get(words[0], "").split()
    result = CliRunner().invoke(app, [*words, *flags], catch_exceptions=False)
    is_a_verdict = words[0] == "check" and result.output.startswith(("Pass", "FAIL"))
    assert result.exit_code == 0 or is_a_verdict, f"ghost {shlex.join(words)}\n{result.output}"


@pytest.mark.slow
@pages_with(shell_examples)
def test_the_shell_examples_run_in_order(page, workspace):
    for name, content in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page.read_text(), re.DOTALL):
        Path(name).write_text(content)
    for program, *words in shell_examples(page):
        is_run = not NOT_RUN.search(shlex.join([program, *words]))
        if program == "snakemake" and is_run:
            command = [sys.executable, "-P", "-m", "snakemake", "-ns", ROOT / "Snakefile", *words]
            planned = subprocess.run(command, capture_output=True, text=True)
            assert planned.returncode == 0, planned.stdout + planned.stderr
        elif program == "ghost":
            (run if is_run else parse)(words)


@pytest.mark.slow
@pages_with(python_examples)
def test_the_python_examples_run_in_order(page, workspace, monkeypatch):
    exec("\n".join(python_examples(page)), python_names(monkeypatch, SMALL))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
