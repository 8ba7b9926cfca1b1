"""The commands of a team's review: serving it, sending it out and back, and gating on it."""

from pathlib import Path
from typing import Annotated

import typer

from ghost.cli.options import Folder
from ghost.errors import GhostError

app = typer.Typer()


def _limit(what: str) -> str | None:
    return typer.Option(None, metavar="SHARE", help=f"Of {what}.")


@app.command()
def review(
    folder: Folder,
    decisions: Annotated[
        Path | None, typer.Option(help="The file to keep them in. [default: DIR/decisions.csv]")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Review on this machine: images at full size, each decision saved, and ranking again."""
    from ghost.presentation.server import serve

    serve(folder, decisions, port, browser)


@app.command()
def export(
    folder: Folder,
    to: Annotated[str, typer.Option(metavar="label-studio|cvat|fiftyone", help="The tool.")],
    out: Annotated[Path | None, typer.Option(help="A new folder. [default: DIR/<tool>]")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the worst so many.")] = None,
) -> None:
    """Send the suspects and their images to a labelling tool."""
    from ghost.api.export import export as export_suspects

    export_suspects(folder, to, out, limit)


@app.command("import")
def import_(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(help="Decisions files, or a tool's exports.")],
    out: Annotated[Path, typer.Option(help="A new CSV file.")],
) -> None:
    """Merge reviewers' files and tools' corrections into one decisions file."""
    from ghost.decisions.changes import gather_decisions
    from ghost.decisions.reading import write_decisions
    from ghost.files.csv_out import write_csv
    from ghost.results.extended import extended
    from ghost.results.guard import require_new
    from ghost.results.store import Store

    store, conflicts = Store.open(folder), out.with_name(f"{out.stem}.conflicts.csv")
    for path in (out, conflicts):
        require_new(path, folder)
    decided = gather_decisions(store, files)
    write_decisions(out, extended(store), decided.outcomes, decided.on_proposals)
    print(f"Wrote {len(decided.outcomes) + len(decided.on_proposals):,} decisions to {out}")
    if len(decided.conflicts):
        write_csv(conflicts, decided.conflicts)
        print(f"The conflicts are in {conflicts}")


@app.command()
def check(
    folder: Folder,
    max_wrong: str | None = _limit("labels estimated to be wrong, such as 0.02 or 2%"),
    max_leaks: str | None = _limit("val and test images with a copy in training"),
    max_copies: str | None = _limit("images that are spare copies"),
    max_flaws: str | None = _limit("images with a flaw"),
    max_no_class: str | None = _limit("images that belong to no class"),
    max_missing_boxes: str | None = _limit("objects with no box, to the boxes that there are"),
    max_loose_boxes: str | None = _limit("boxes that fit their objects badly"),
    max_background_boxes: str | None = _limit("boxes that hold no object"),
    max_wrong_masks: str | None = _limit("images with any fault in their masks"),
    split: Annotated[str | None, typer.Option(help="Count this split alone.")] = None,
) -> None:
    """Exit with 0 if an audit is within these limits, and with 1 if not."""
    from ghost.api.gate import check_limits, read_share

    typed = {"wrong": max_wrong, "leaks": max_leaks, "copies": max_copies, "flaws": max_flaws}
    typed |= {"no-class": max_no_class, "missing-boxes": max_missing_boxes}
    typed |= {"loose-boxes": max_loose_boxes, "background-boxes": max_background_boxes}
    typed |= {"wrong-masks": max_wrong_masks}
    limits = {n: read_share(text, f"--max-{n}") for n, text in typed.items() if text is not None}
    if not limits:
        raise GhostError("give at least one limit, such as --max-wrong 0.02")
    outcomes = check_limits(folder, limits, split)
    for outcome in outcomes:
        print(f"{'Pass' if outcome.passed else 'FAIL'}: {outcome.reason}")
    raise typer.Exit(0 if all(outcome.passed for outcome in outcomes) else 1)


@app.command()
def diff(
    a: Annotated[Path, typer.Argument(help="An audit's folder.")],
    b: Annotated[Path, typer.Argument(help="A later one's.")],
    out: Annotated[Path | None, typer.Option(help="A new CSV file, for every change.")] = None,
) -> None:
    """Say which images, labels, boxes, masks and verdicts changed between two audits."""
    from ghost.api.diff import compare
    from ghost.files.csv_out import write_csv
    from ghost.results.guard import require_new

    if out:
        require_new(out, a, b)
    lines, changes = compare(a, b)
    print("\n".join([f"A is {a}, and B is {b}.", *lines]))
    if out:
        write_csv(out, changes)
