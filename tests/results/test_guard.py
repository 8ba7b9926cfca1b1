"""No command's --out replaces a user's file, or writes into a source."""

import numpy as np
import pytest
from audits import audited, clusters, run_command, write_source
from typer.main import get_command

from ghost import GhostError
from ghost.cli import app

# For each command that writes where the user says: its arguments, and a file that it would make.
WRITERS = {
    "audit": ("{source} --out {place}", "audit.csv"),
    "decode": ("{source} --out {place}", "skipped.csv"),
    "apply": ("{audit} --accept-above 0.9 --out {place}", "source.npz"),
    "split": ("{audit} --out {place}", "source.npz"),
    "export": ("{audit} --to cvat --out {place}", "annotations.xml"),
    "import": ("{audit} {decisions} --out {file}", "thesis.docx"),
    "diff": ("{audit} {audit} --out {file}", "thesis.docx"),
    "probabilities": ("{audit} --out {file}", "thesis.docx"),
    "assign": ("{chances} --out {file}", "thesis.docx"),
    "fetch": ("fashion-sample --receipt {file}", "thesis.docx"),
    "features": ("{audit} --receipt {file}", "thesis.docx"),
    "dense": ("{audit} --receipt {file}", "thesis.docx"),
    "train": ("{audit} --receipt {file}", "thesis.docx"),
    "paper relabel": ("{audit} --ghosts all --receipt {file}", "thesis.docx"),
    "paper surfaces": ("{file}", "thesis.png"),
    "paper compare": ("{audit} --out {file}", "thesis.docx"),
    "paper poc": ("{audit} --out {place}", "poc.csv"),
    "paper hungarian": ("{audit} --out {place}", "accuracy.csv"),
    **{
        f"bench {name}": ("--out {place}", f"{name}.csv")
        for name in ("loss", "training", "scale", "detection", "audit", "checks", "review", "ghost")
    },
    "bench annotators": ("--out {place}", "annotators.csv"),
    "bench boxes": ("--out {place}", "boxes.csv"),
    "bench masks": ("--out {place}", "masks.csv"),
    "bench tags": ("--out {place}", "tags.csv"),
}


def commands(group, above=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*above, name))
        else:
            yield " ".join((*above, name)), command


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("guard")
    truth = np.arange(90) % 3
    source, features = write_source(home, np.where(np.arange(90), truth, 1), clusters(truth))
    audited(source, home / "audit", features, seeds=0)
    (home / "decisions.csv").write_text("id,action,label\ntrain/0,drop,\n")
    (home / "chances.csv").write_text("group,a,b\n1,0.9,0.1\n1,0.6,0.4\n")
    named = {name: home / f"{name}.csv" for name in ("decisions", "chances")}
    return named | {"source": source, "audit": home / "audit"}


def test_every_command_that_writes_is_tried():
    writing = {
        name
        for name, command in commands(get_command(app))
        if any(option.name in ("out", "receipt", "file") for option in command.params)
    }
    assert writing == set(WRITERS)


@pytest.mark.parametrize("command", WRITERS)
def test_a_users_file_is_never_replaced(files, tmp_path, command):
    arguments, name = WRITERS[command]
    (tmp_path / name).write_text("mine")
    places = files | {"place": tmp_path, "file": tmp_path / name}
    with pytest.raises(GhostError, match=r"already exists|has its own"):
        run_command(*command.split(), *(word.format(**places) for word in arguments.split()))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize("command", ["probabilities", "diff", "import"])
def test_a_new_file_may_not_lie_in_the_source(tmp_path, command):
    from PIL import Image

    random = np.random.default_rng(0)
    for number in range(12):
        (folder := tmp_path / "photos" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (8, 8), np.uint8)).save(folder / f"{number}.png")
    run_command("decode", tmp_path / "photos", "--out", audit := tmp_path / "audit")
    arguments = [audit] * (1 + (command != "probabilities"))
    with pytest.raises(GhostError, match="lies inside the source"):
        run_command(command, *arguments, "--out", tmp_path / "photos/new.csv")
