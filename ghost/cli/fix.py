"""The command that writes a corrected data set."""

from pathlib import Path

import typer

app = typer.Typer()


@app.command()
def apply(
    audit: Path = typer.Argument(metavar="DIR", help="The audit's folder."),
    decisions: list[Path] | None = typer.Argument(
        None, metavar="[DECISIONS]...", help="Files with the columns id, action and label."
    ),
    out: Path | None = typer.Option(
        None, metavar="NEW", help="A new folder, or a file of the source's type."
    ),
    merge: list[str] | None = typer.Option(
        None, metavar="FROM=TO", help="Move a whole class into another. May be repeated."
    ),
    accept_above: float | None = typer.Option(
        None, metavar="P", help="Accept each suggestion that is right with a chance of P or more."
    ),
    drop_copies: str | None = typer.Option(
        None,
        metavar="all|leaks",
        help="Keep one of each picture, or drop only val and test copies of training images.",
    ),
    link: str | None = typer.Option(
        None,
        metavar="hard|symbolic",
        help="Link unchanged files, for a set that does not fit twice.",
    ),
    dry_run: bool = typer.Option(False, "--dry-run", help="List the changes, and write nothing."),
) -> None:
    """Write a corrected copy of an audited data set, in the form it came in."""
    from ghost.api.apply import apply as apply_changes

    apply_changes(
        audit,
        decisions,
        out=out,
        merge=merge or (),
        accept_above=accept_above,
        drop_copies=drop_copies,
        link=link,
        dry_run=dry_run,
    )
